import numpy as np
import pytest
import soundfile
import torch
from torch.nn.utils.rnn import pad_sequence
from torchaudio.compliance import kaldi

from benchmarks.kaldi.programs import Workshop, kaldi_installed
from lombard.acoustics.audio import read_audio
from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.front_end import FrontEnd
from lombard.features.mfcc import Mfcc
from lombard.study.configuration import load_settings

SIZES = {"mfcc_11k": (36, 11000, 110), "mfcc_39": (39, 16000, 256), "mfcc_25": (25, 16000, 160)}


def front_end(name):
    return load_settings(["+experiment=baseline", f"front_end={name}"]).front_end


def noise(length):
    return 0.05 * torch.randn(length, generator=torch.manual_seed(length))


def alone(mfcc, waveform):
    return mfcc(waveform[None], torch.tensor([len(waveform)], device=waveform.device))[0][0]


@pytest.mark.parametrize("name", SIZES)
def test_the_papers_front_ends_have_their_sizes(name):
    chosen = front_end(name)
    frames = chosen.layout.projection()(chosen(noise(8000)[None], torch.tensor([8000])))
    assert (frames.dimension, chosen.sampling_rate, chosen.analysis.hop) == SIZES[name]
    assert FrontEnd.from_json(chosen.to_json()) == chosen


def test_the_25_values_are_cepstra_their_slopes_and_the_slope_of_the_energy():
    ramp = torch.arange(20.0)[:, None] * torch.arange(1.0, 14)
    read = front_end("mfcc_25").layout.projection()(Frames.of([ramp])).values[10]
    assert read.tolist() == pytest.approx([*range(10, 130, 10), *range(1, 14)], abs=1e-4)


@pytest.mark.parametrize("name", SIZES)
def test_they_agree_with_torchaudios_port_of_kaldi(name, device):
    mfcc, waveform = front_end(name).mfcc, noise(9001)
    expected = kaldi.mfcc(
        32768 * waveform[None],
        frame_length=1000 * mfcc.frame_length,
        frame_shift=1000 * mfcc.frame_shift,
        sample_frequency=mfcc.sampling_rate,
        num_mel_bins=24,
        snip_edges=False,
        use_energy=True,
        window_type="hamming",
    )
    found = alone(mfcc, waveform.to(device)).cpu()
    torch.testing.assert_close(found, expected.roll(-1, 1), atol=2e-3, rtol=0)


@pytest.mark.slow
@pytest.mark.skipif(not kaldi_installed(), reason="no Kaldi: run .ci/install-kaldi")
def test_they_agree_with_kaldi_on_real_speech(real_data, tmp_path):
    waveform = read_audio(min((real_data / "grid/audio/s1").iterdir()), 16000)
    soundfile.write(tmp_path / "a.wav", (32768 * waveform).short().numpy(), 16000)
    shop = Workshop(tmp_path)
    shop.write("wav.scp", ["a a.wav"])
    shop.run(
        "compute-mfcc-feats --dither=0 --snip-edges=false --window-type=hamming --num-mel-bins=24 "
        "scp:wav.scp ark,t:a.txt"
    )
    expected = np.array((tmp_path / "a.txt").read_text().split()[2:-1], float).reshape(-1, 13)
    assert alone(Mfcc(), waveform).numpy() == pytest.approx(np.roll(expected, -1, 1), abs=0.01)


def test_a_batch_equals_its_utterances_alone_whatever_the_padding():
    waveforms = [noise(length) for length in (4000, 1234, 90, 10)]
    padded = pad_sequence(waveforms, batch_first=True, padding_value=0.7)
    frames, counts = Mfcc()(padded, torch.tensor([len(each) for each in waveforms]))
    assert counts.tolist() == [25, 8, 1, 0]
    for own, count, waveform in zip(frames, counts, waveforms, strict=True):
        torch.testing.assert_close(own[:count], alone(Mfcc(), waveform), atol=1e-4, rtol=0)
        assert not own[count:].any()


def test_digital_silence_gives_finite_frames():
    assert alone(Mfcc(), torch.zeros(2000)).isfinite().all()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("front_end.mfcc.sampling_rate=11025", "whole number of samples"),
        ("front_end.mfcc.filters=128", "narrower"),
        ("front_end.ratemap.channels=20", "the front end is the mfcc"),
    ],
)
def test_impossible_settings_are_refused(override, message):
    with pytest.raises(InputError, match=message):
        load_settings(["+experiment=baseline", "front_end=mfcc_25", override])
