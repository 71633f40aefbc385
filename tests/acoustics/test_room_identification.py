import numpy as np
import pytest
import torch
from scipy.linalg import solve_toeplitz
from scipy.signal import resample_poly, welch

from benchmarks.rooms import RATE, SPEECH_BAND, TAPS, first_taps, misfit, record, speech
from lombard.acoustics.room.estimators import time_correlation
from lombard.acoustics.room.excitation import Excitation, make_excitation
from lombard.acoustics.room.identification import Method, identify_response
from lombard.acoustics.room.response import read_responses
from lombard.errors import InputError

PINK = make_excitation(Excitation.pink, RATE, seconds=5)
ROOM = np.random.default_rng(1).standard_normal(800) * np.logspace(-1, -3, 800)
ROOM[:20], ROOM[20] = 0, -1


@pytest.fixture(scope="module")
def office(real_data):
    return first_taps(read_responses(real_data / "rooms/aachen/office/3.wav")[0])


def test_an_mls_has_a_two_valued_autocorrelation():
    sequence = 2 * make_excitation(Excitation.mls, RATE, seconds=0.2, repeats=1)
    correlation = np.fft.irfft(np.abs(np.fft.rfft(sequence)) ** 2, len(sequence))
    assert correlation == pytest.approx([4095] + [-1] * 4094)


@pytest.mark.parametrize("kind", [Excitation.pink, Excitation.sweep])
def test_pink_noise_and_the_sweep_lose_3_db_an_octave(kind):
    frequencies, power = welch(make_excitation(kind, RATE), RATE, nperseg=1024)
    slope = np.polyfit(np.log2(frequencies[10:400]), 10 * np.log10(power[10:400]), 1)[0]
    assert slope == pytest.approx(-3.01, abs=0.1)


def test_the_stretched_pulse_is_the_papers():
    signal = make_excitation(Excitation.tsp, 32000)
    period = signal[:131072]
    assert np.array_equal(signal, np.tile(period, 9))
    spectrum = np.abs(np.fft.rfft(period))
    assert spectrum == pytest.approx(spectrum[0])
    pitches = np.abs(np.fft.rfft(period[40000:90000].reshape(50, -1))).argmax(1)
    assert (np.diff(pitches) > 0).all()


def test_time_correlation_solves_the_normal_equations():
    played, recorded = PINK, record(PINK, ROOM, 0)[: len(PINK)]
    own, cross = ([played[: len(x) - k] @ x[k:] for k in range(200)] for x in (played, recorded))
    expected = solve_toeplitz(own, cross)
    assert time_correlation(played, recorded, 200) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("delay", [5000, -3000])
@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("kind", Excitation)
def test_a_real_response_is_recovered_from_each_excitation(office, kind, method, delay):
    played = make_excitation(kind, RATE)
    found = identify_response(played, record(played, office, delay), RATE, RATE, method, TAPS + 64)
    assert misfit(found, office, delay) < -20


@pytest.mark.parametrize("method", Method)
def test_a_real_response_is_recovered_from_speech(real_data, office, method):
    close = torch.cat(speech(real_data, 7)).numpy()
    # Both microphones start and stop in mid-speech.
    far = record(close, office, 0)[20000:300000]
    found = identify_response(close[21000:310000], far, RATE, RATE, method, TAPS + 64)
    assert misfit(found, office, 1000, SPEECH_BAND) < -20


@pytest.mark.parametrize(("played_rate", "recorded_rate"), [(48000, RATE), (RATE, 44100)])
def test_the_rates_may_differ(played_rate, recorded_rate):
    played, recorded = (
        resample_poly(signal, rate, RATE, window=("kaiser", 10))
        for signal, rate in ((PINK, played_rate), (record(PINK, ROOM, 700), recorded_rate))
    )
    found = identify_response(played, recorded, played_rate, recorded_rate, taps=1000)
    assert found.response.sampling_rate == RATE
    found_delay = found.delay * RATE
    shift = np.exp(-2j * np.pi * np.arange(100, 6000) * (found_delay - 700) / RATE)
    ours, true = (np.fft.rfft(x, RATE)[100:6000] for x in (found.response.samples, ROOM))
    assert np.linalg.norm(ours * shift - true) < 0.05 * np.linalg.norm(true)


def test_averaging_eight_pulses_gains_9_db_over_one():
    def error(repeats):
        played = make_excitation(Excitation.tsp, RATE, 0.5, repeats)
        heard = np.convolve(played, ROOM)
        heard += 0.05 * np.random.default_rng(0).standard_normal(len(heard))
        return misfit(identify_response(played, heard, RATE, RATE, taps=1000), ROOM, 0)

    assert error(2) - error(9) == pytest.approx(9, abs=1)


@pytest.mark.parametrize(
    ("recorded", "message"),
    [
        (np.zeros(5 * RATE), "silent"),
        (record(PINK, ROOM, 0)[:500], "shorter than"),
        (record(PINK, ROOM, 0).clip(-0.3, 0.3), "clipped"),
        (record(make_excitation(Excitation.pink, RATE, 5, seed=1), ROOM, 0), "cannot be found"),
        (make_excitation(Excitation.sweep, RATE), "cannot be found"),
    ],
)
@pytest.mark.parametrize("method", Method)
def test_a_bad_recording_gets_a_message(recorded, message, method):
    with pytest.raises(InputError, match=message):
        identify_response(PINK, recorded, RATE, RATE, method)


def test_more_taps_than_a_period_are_refused():
    played = make_excitation(Excitation.mls, RATE, seconds=0.2)
    with pytest.raises(InputError, match="to 4095"):
        identify_response(played, record(played, ROOM, 0), RATE, RATE, taps=5000)


@pytest.mark.parametrize("part", [slice(None, 7 * RATE), slice(4 * RATE, None)])
def test_a_part_of_a_sweep_is_refused(part):
    played = make_excitation(Excitation.sweep, RATE)
    with pytest.raises(InputError, match="Hz were played"):
        identify_response(played, record(played, ROOM, 0)[part], RATE, RATE)


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("seconds", [0.1, 0.25, 0.5, 1.0])
def test_the_taps_may_fill_a_period(seconds, method):
    played = make_excitation(Excitation.mls, RATE, seconds)
    found = identify_response(played, record(played, ROOM, 300), RATE, RATE, method)
    assert misfit(found, ROOM, 300) < -20
