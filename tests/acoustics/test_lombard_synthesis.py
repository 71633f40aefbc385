from dataclasses import astuple, replace

import numpy as np
import pytest
import torch

from benchmarks.synthesis import TOLERANCES, measured_change, spoken_sentences
from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.effort.profile import DEFAULT_PROFILE, Change, read_profile
from lombard.acoustics.effort.voices import RaisedVoices
from lombard.acoustics.levels import REFERENCE_RMS, Level, rms
from lombard.acoustics.noise import Partition
from lombard.acoustics.scene import Scene
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.voice import make_voice
from lombard.errors import InputError


def batch_of(*waveforms):
    lengths = torch.tensor([len(each) for each in waveforms])
    padded = torch.nn.utils.rnn.pad_sequence(list(waveforms), batch_first=True)
    spans = torch.stack([0 * lengths, lengths], 1)
    return SpeechBatch(
        padded, lengths, tuple("abc"[: len(lengths)]), spans, torch.ones(len(lengths)), 16000
    )


def raised(batch, change):
    voices = RaisedVoices(dict.fromkeys(batch.utterances, change))
    return Scene(Level.normalised, voices=voices)(batch, Partition.TRAIN)


@pytest.fixture(scope="module")
def speech():
    said = synthesise(["lay", "green", "soon"], make_voice(0, 1), False, np.random.default_rng(0))
    return torch.from_numpy(said.waveform)


def test_a_vanishing_change_leaves_the_sound(speech):
    out = raised(batch_of(speech), Change(pitch=1e-9, f1=1e-9)).waveforms[0]
    assert torch.allclose(out, speech * REFERENCE_RMS / speech.square().mean().sqrt(), atol=1e-3)


def test_the_gain_is_exact_and_a_batch_changes_nothing(speech, device):
    others = torch.randn(300), torch.sin(torch.arange(40_000) / 20)
    together = raised(batch_of(speech, *others).to(device), DEFAULT_PROFILE.mean)
    alone = raised(batch_of(speech), DEFAULT_PROFILE.mean).waveforms[0]
    assert together.lengths[0] == len(alone) > len(speech)
    assert torch.allclose(together.waveforms[0, : len(alone)].cpu(), alone, atol=1e-5)
    levels = 20 * (rms(together.waveforms, together.lengths) / REFERENCE_RMS).log10()
    assert levels.tolist() == pytest.approx([6.5] * 3, abs=0.01)


def test_changes_grow_with_the_noise_and_vary_by_speaker():
    def gains(level, seed=0):
        return np.array([DEFAULT_PROFILE.change(f"s{n}", level, seed).gain for n in range(1000)])

    assert (gains(80).mean(), gains(80).std()) == pytest.approx((6.5, 2), abs=0.2)
    assert gains(62.5) == pytest.approx(gains(80) / 2)
    assert not gains(45).any() and (gains(80) != gains(80, 1)).mean() > 0.9


def test_a_profile_is_read_back_or_refused(tmp_path):
    path, own = tmp_path / "profile.json", replace(DEFAULT_PROFILE, noise_level=70.0)
    own.write(path)
    assert read_profile(path) == own
    text = path.read_text()
    for old, new, message in (
        ("pitch", "pich", "not a Lombard"),
        ("2.5", "250", "mean.pitch"),
        (": 1,", ": 2,", "Upgrade"),
    ):
        path.write_text(text.replace(old, new, 1))
        with pytest.raises(InputError, match=message):
            read_profile(path)


@pytest.mark.slow
def test_what_is_asked_of_real_speech_is_measured_afterwards(real_data):
    found = measured_change(*spoken_sentences(30), DEFAULT_PROFILE.mean)
    assert (
        np.abs(np.subtract(astuple(found), astuple(DEFAULT_PROFILE.mean))) <= astuple(TOLERANCES)
    ).all(), found
