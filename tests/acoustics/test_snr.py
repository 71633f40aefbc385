import math

import numpy as np
import pytest
import torch

from benchmarks.rooms import SNRS, blind_errors, speech
from lombard.acoustics.audio import read_audio
from lombard.acoustics.snr import SnrStatistics, estimate_snr, segmental_snr
from lombard.acoustics.weighting import a_weighted_frames, a_weighted_power, a_weighting
from lombard.errors import InputError

RATE = 16000
# From the table of IEC 61672.
A_WEIGHTS = {63.096: -26.2, 125.89: -16.1, 501.19: -3.2, 1000: 0.0, 3981.1: 1.0, 7943.3: -1.1}


def tone(frequency, seconds=1.0):
    return math.sqrt(2) * torch.sin(2 * math.pi * frequency / RATE * torch.arange(seconds * RATE))


def test_the_weights_are_the_standards():
    gains = a_weighting(torch.tensor(list(A_WEIGHTS)))
    assert (10 * gains.log10()).tolist() == pytest.approx(list(A_WEIGHTS.values()), abs=0.06)


@pytest.mark.parametrize("frequency", [501.19, 1000, 3981.1])
def test_a_tone_has_its_weighted_power(frequency, device):
    lengths, expected = torch.tensor([RATE], device=device), 10 ** (A_WEIGHTS[frequency] / 10)
    powers, _ = a_weighted_frames(tone(frequency)[None].to(device), lengths, RATE)
    assert powers[0].tolist() == pytest.approx([expected] * powers.shape[1], rel=0.02)
    assert a_weighted_power(tone(frequency), RATE) == pytest.approx(expected, rel=0.02)


def test_segmental_snr_averages_decibels_over_speech_alone():
    """Two equal stretches at 20 and 10 dB, then a pause, then loud padding."""
    spoken = torch.cat([gain * tone(1000, 4) for gain in (10, math.sqrt(10), 0.01, 99)])
    hum = tone(501.19, 16) * 10 ** (3.2 / 20)
    found = segmental_snr(spoken[None], hum[None], torch.tensor([12 * RATE]), RATE)
    assert float(found) == pytest.approx(15, abs=0.1)


@pytest.mark.parametrize("count", [2, 7, 500])
def test_any_number_of_utterances_gets_exactly_the_statistics(count):
    names = [f"u{n}" for n in range(count)]
    snrs = SnrStatistics(12, 4).share_out(names, "a")
    assert (np.mean([*snrs.values()]), np.std([*snrs.values()])) == pytest.approx((12, 4))
    assert snrs == SnrStatistics(12, 4).share_out(names[::-1], "a")
    assert count == 2 or snrs != SnrStatistics(12, 4).share_out(names, "b")


@pytest.mark.parametrize("name", ["street_cars.flac", "boiler.wav", "babble.ogg"])
def test_the_blind_estimate_is_within_2_db_on_real_speech(real_data, name):
    clips, noise = speech(real_data, 40), read_audio(real_data / "noise" / name, RATE)
    for snr in SNRS:
        errors = blind_errors(clips, noise, snr)
        assert abs(errors.mean()) < 2
        assert name != "boiler.wav" or np.quantile(np.abs(errors), 0.9) < 2


def test_padding_with_zeros_does_not_pass_for_a_quiet_room():
    noise = torch.randn(2 * RATE, generator=torch.manual_seed(0))
    noisy = noise + torch.nn.functional.pad(4 * tone(1000), (RATE // 2, RATE // 2))
    padded = torch.nn.functional.pad(noisy, (0, 2 * RATE))
    assert estimate_snr(padded, RATE) == pytest.approx(estimate_snr(noisy, RATE), abs=0.1)


@pytest.mark.parametrize(
    ("waveform", "message"),
    [
        (torch.zeros(RATE), "silent"),
        (tone(1000, 0.1), "less than"),
        (torch.randn(3 * RATE, generator=torch.manual_seed(0)), "No speech"),
        ((30 * tone(200) * torch.linspace(0, 1, RATE) ** 4).clamp(-1, 1), "clipped"),
    ],
)
def test_what_has_no_snr_gets_no_number(waveform, message):
    with pytest.raises(InputError, match=message):
        estimate_snr(waveform, RATE)
