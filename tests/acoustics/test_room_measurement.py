import math

import numpy as np
import pytest
import soundfile

from benchmarks.rooms import aachen, pyrato_figures
from lombard.acoustics.room.identification import Method, identify_files
from lombard.acoustics.room.inverse import compensate, inverse_filter
from lombard.acoustics.room.measurement import broadband_figures, checked_figures, measure_response
from lombard.acoustics.room.response import Response, read_responses
from lombard.acoustics.room.synthesis import extract_parameters, synthesise_responses
from lombard.acoustics.rooms import read_rooms
from lombard.errors import InputError
from lombard.report.room import summarise_room

RATE = 16000


def decay(time, floor=-math.inf, seconds=2.0, seed=0):
    """Noise that falls 60 dB in `time`, after a delay, over steady noise at `floor` dB."""
    room, steady = np.random.default_rng(seed).standard_normal((2, round(seconds * RATE)))
    room *= 10 ** (-3 * np.arange(len(room)) / RATE / time)
    return Response(np.pad(room, (300, 0))[: len(room)] + steady * 10 ** (floor / 20), RATE)


@pytest.mark.parametrize("floor", [-math.inf, -70, -50])
@pytest.mark.parametrize("time", [0.25, 0.6, 1.2])
def test_a_planted_decay_is_measured_with_or_without_a_floor(time, floor):
    measured = measure_response(decay(time, floor))
    figures, late = measured.broadband, 10 ** (-6 * 0.05 / time)
    assert (figures.t20, figures.t30) == pytest.approx((time, time), rel=0.05)
    assert figures.edt == pytest.approx(time, rel=0.1)
    assert figures.c50 == pytest.approx(10 * math.log10((1 - late) / late), abs=0.7)
    assert figures.d50 == pytest.approx(1 - late, abs=0.03)
    assert measured.octaves[4000].t30 == pytest.approx(time, rel=0.08)
    assert 8000 not in measured.octaves


def test_each_octave_has_its_own_time():
    spectra = (np.fft.rfft(decay(time, seed=seed).samples) for seed, time in enumerate((1.0, 0.4)))
    low = np.fft.rfftfreq(2 * RATE, 1 / RATE) < 1000
    octaves = measure_response(Response(np.fft.irfft(np.where(low, *spectra)), RATE)).octaves
    assert (octaves[500].t30, octaves[4000].t30) == pytest.approx((1.0, 0.4), rel=0.1)


def test_a_planted_direct_path_gives_its_drr():
    tail = decay(0.5).samples[300:]
    samples = np.concatenate([np.zeros(99), [2.0], np.zeros(60), tail / np.linalg.norm(tail)])
    assert broadband_figures(Response(samples, RATE)).drr == pytest.approx(6.02, abs=0.05)


def test_a_shallow_decay_has_no_t30_and_says_why():
    measured = measure_response(decay(0.5, floor=-40))
    assert measured.broadband.t20 == pytest.approx(0.5, rel=0.05)
    assert measured.broadband.t30 is None
    assert "for T30" in measured.notes[0]


@pytest.mark.parametrize(
    "samples",
    [
        decay(1.0, seconds=0.2).samples,
        decay(0.5, floor=-20).samples,
        np.eye(1, RATE, 50)[0],
        np.ones(1),
        np.random.default_rng(0).standard_normal(RATE),
    ],
    ids=["truncated", "noisy", "impulse", "one sample", "noise"],
)
def test_what_has_no_measurable_decay_gets_no_number(samples):
    with pytest.raises(InputError, match="too short a decay"):
        measure_response(Response(samples, RATE))


def test_silent_and_clipped_responses_are_refused():
    with pytest.raises(InputError, match="silent"):
        Response(np.zeros(RATE), RATE)
    with pytest.raises(InputError, match="clipped"):
        measure_response(Response(decay(0.5).samples.clip(-1, 1), RATE))


def test_a_file_that_is_not_sofa_is_named(tmp_path):
    (tmp_path / "room.sofa").write_text("not HDF5")
    with pytest.raises(InputError, match=r"room\.sofa as SOFA"):
        read_responses(tmp_path / "room.sofa")
    soundfile.write(tmp_path / "room.wav", decay(0.3).samples / 9, RATE)
    with pytest.raises(InputError, match="channels 0 to 0, not 1"):
        read_responses(tmp_path / "room.wav", channel=1)


@pytest.mark.parametrize("method", Method)
def test_the_real_sweep_gives_its_authors_times(real_data, method):
    sweep = real_data / "rooms/sweep"
    found = identify_files(sweep / "played.wav", sweep / "recorded.wav", method)
    times = [measure_response(each.response).broadband.t30 for each in found]
    assert times == pytest.approx([0.342, 0.338], rel=0.05)


def test_the_surrey_office_has_its_published_figures(real_data):
    path = real_data / "rooms/surrey/room_a.sofa"
    everywhere = summarise_room([measure_response(each) for each in read_responses(path, None)])
    assert everywhere["t30_mid"] == pytest.approx(0.32, rel=0.2)
    ahead = measure_response(read_responses(path, position=18)[0]).broadband
    assert (ahead.c50, ahead.drr) == pytest.approx((16.5, 6.09), abs=0.5)


def test_the_aachen_rooms_agree_with_pyrato(real_data):
    responses = aachen(real_data)
    assert len(responses) == 17
    for response in responses:
        ours, theirs = broadband_figures(response), pyrato_figures(response)
        for name in ("t20", "t30", "edt"):
            assert getattr(ours, name) == pytest.approx(theirs[name], rel=0.05), response.name
        assert ours.c50 == pytest.approx(theirs["c50"], abs=0.5)
        assert ours.d50 == pytest.approx(theirs["d50"], abs=0.01)


@pytest.mark.parametrize("rate", [11000, 48000])
def test_imitations_match_their_source_and_differ(real_data, rate):
    for response in aachen(real_data)[::2]:
        source = measure_response(response.at_rate(rate))
        first, second = synthesise_responses(extract_parameters(response.at_rate(rate)), 2)
        for each in (measure_response(first), measure_response(second)):
            assert each.broadband.t30 == pytest.approx(source.broadband.t30, rel=0.1)
            assert each.broadband.c50 == pytest.approx(source.broadband.c50, abs=1)
            assert each.broadband.drr == pytest.approx(source.broadband.drr, abs=1)
        tails = (each.samples[rate // 100 :] for each in (first, second))
        assert abs(np.corrcoef(*tails)[0, 1]) < 0.5


def test_more_imitations_only_append_and_a_seed_changes_them():
    parameters = extract_parameters(decay(0.3))
    one, more, other = (synthesise_responses(parameters, *how) for how in ((1,), (3,), (1, 1)))
    assert np.array_equal(one[0].samples, more[0].samples)
    assert not np.array_equal(one[0].samples, other[0].samples)


# A resonance, and an echo that is not of minimum phase, after a delay.
DEVICE = np.pad(
    np.convolve(0.6 ** np.arange(40) * np.cos(0.9 * np.arange(40)), [0.6, 0, 1]), (70, 0)
)


def test_the_inverse_filter_undoes_a_planted_device():
    room = decay(0.3, seconds=0.4)
    coloured = Response(np.convolve(room.samples, DEVICE), RATE)
    restored = compensate(coloured, Response(DEVICE, RATE)).samples
    start = int(np.correlate(restored, room.samples).argmax())
    error = restored[start:][: len(room.samples)] - room.samples
    assert 10 * np.log10(error.var() / room.samples.var()) < -30


def test_the_inverse_filter_does_not_boost_what_the_device_never_passed():
    lowpass = np.sinc(np.arange(-64, 65) / 2) / 2 * np.hanning(129)
    gains = np.abs(np.fft.rfft(inverse_filter(Response(lowpass, RATE)).samples, RATE))
    assert gains[100:3500] == pytest.approx(1, abs=0.01)
    assert gains.max() < 25
    assert gains[5000:].max() < 0.5


FADES = {
    "half": np.concatenate([np.ones(RATE), np.hanning(2 * RATE)[RATE:]]),
    "quarter": np.concatenate([np.ones(RATE * 3 // 2), np.hanning(RATE)[RATE // 2 :]]),
    "throughout": np.linspace(1, 0, 2 * RATE),
    "dither": np.where(np.arange(2 * RATE) < RATE, 1, 1e-3),
}


@pytest.mark.parametrize("fade", FADES)
@pytest.mark.parametrize("floor", [-55, -48, -40])
@pytest.mark.parametrize("time", [0.15, 0.5])
def test_a_faded_floor_is_not_taken_for_decay(time, floor, fade):
    figures = measure_response(Response(decay(time, floor).samples * FADES[fade], RATE)).broadband
    assert figures.t20 == pytest.approx(time, rel=0.08)
    assert figures.t30 == (None if floor == -40 else pytest.approx(time, rel=0.08))


def test_a_long_decay_after_strong_early_sound_is_no_floor():
    samples = 0.02 * decay(2.5, seconds=4).samples + decay(0.1, seconds=4, seed=1).samples
    assert broadband_figures(Response(samples, RATE)).decay_range > 60


def test_what_cannot_be_measured_is_not_imitated():
    with pytest.raises(InputError, match="too short a decay"):
        extract_parameters(decay(0.65, seconds=0.19))


def test_a_sweep_or_a_word_is_not_taken_for_a_room(real_data):
    with pytest.raises(InputError, match="room identify"):
        read_rooms(real_data / "rooms/sweep/recorded.wav")
    words, refused = sorted((real_data / "arabic_digits").glob("*/*_1.flac")), 0
    for word in words:
        try:
            checked_figures(*read_responses(word))
        except InputError:
            refused += 1
    assert refused > 0.8 * len(words)
