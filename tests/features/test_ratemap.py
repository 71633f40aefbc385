"""The ratemap against its definition, written out in SciPy."""

import math

import numpy as np
import pytest
import torch

from benchmarks.full_rate_ratemap import full_rate_ratemap
from lombard.acoustics.audio import read_audio
from lombard.errors import InputError
from lombard.features.ratemap import ENVELOPE_FLOOR, Ratemap


def decibels_from_the_definition(ratemap, waveform, device):
    (frames,), _ = ratemap(waveform[None].to(device), torch.tensor([len(waveform)], device=device))
    difference = frames.cpu().numpy() - full_rate_ratemap(ratemap, waveform.numpy())
    return 20 / math.log(10) * np.sqrt(np.mean(difference**2))


def noise(samples):
    return 0.05 * torch.randn(samples, generator=torch.Generator().manual_seed(0))


def test_real_speech(device, real_data):
    waveform = read_audio(real_data / "arabic_digits/01/seven_1.flac", 16000)
    assert decibels_from_the_definition(Ratemap(), waveform, device) < 0.1


@pytest.mark.parametrize(
    "ratemap",
    [
        Ratemap(),
        Ratemap(smoothing=0.0),
        Ratemap(8000, 20, 50, 3500, 0.02),
        Ratemap(48000, 70, 80, 16000, 0.005, 0.02),
    ],
)
def test_noise_under_other_settings(device, ratemap):
    assert decibels_from_the_definition(ratemap, noise(2 * ratemap.sampling_rate), device) < 0.1


def test_briefly_enough_for_an_interpreter_but_across_two_stretches(device):
    ratemap = Ratemap(2000, 5, 400, 700, 0.002, 0.0005)
    assert decibels_from_the_definition(ratemap, noise(320), device) < 0.1


def test_a_tone_gives_its_amplitude_in_its_own_channel(device):
    ratemap = Ratemap()
    centres = torch.from_numpy(ratemap.centre_frequencies)
    assert centres[[0, -1]].tolist() == pytest.approx([100, 7000])
    tones = 0.2 * torch.sin(2 * math.pi * centres[:, None] * torch.arange(16000) / 16000)
    frames, _ = ratemap(tones.to(device), torch.full((32,), 16000, device=device))
    assert frames[:, 50].argmax(1).tolist() == list(range(32))
    assert frames[:, 50].diagonal().exp().tolist() == pytest.approx([0.2] * 32, rel=2e-3)


def test_padding_is_ignored_and_silence_is_finite(device):
    waveforms = torch.stack([noise(8000), torch.zeros(8000)]).to(device)
    alone, _ = Ratemap()(waveforms[:1, :4000], torch.tensor([4000], device=device))
    waveforms[0, 4000:] = math.nan
    frames, lengths = Ratemap()(waveforms, torch.tensor([4000, 8000], device=device))
    assert lengths.tolist() == [25, 50]
    torch.testing.assert_close(frames[0, :25], alone[0], atol=1e-3, rtol=0)
    assert (frames[0, 25:] == 0).all()
    assert frames[1].exp().cpu().numpy() == pytest.approx(ENVELOPE_FLOOR, rel=1e-4)


@pytest.mark.parametrize(
    "setting", [{"channels": 1}, {"high_frequency": 8000}, {"frame_shift": 0.01003}]
)
def test_impossible_settings_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Ratemap(**setting)
