import av
import numpy as np
import pytest
import soundfile
import torch

from lombard.acoustics.audio import read_audio, write_audio
from lombard.errors import InputError


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "channels"),
    [
        ("a.wav", 16000, "PCM_16", 1),
        ("a.WAV", 44100, "PCM_24", 2),
        ("a.flac", 8000, "PCM_16", 1),
        ("a.aiff", 48828, "FLOAT", 3),
    ],
)
def test_any_rate_and_format_gives_the_same_sound(tmp_path, name, rate, subtype, channels):
    soundfile.write(tmp_path / name, np.stack([tone(rate)] * channels, axis=1), rate, subtype)
    found = read_audio(tmp_path / name, 16000)
    np.testing.assert_allclose(found[500:-500], tone(16000)[500:-500], atol=2e-4)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("音 1.ogg", None), ("音 1.mp3", None), ("音 1.mkv", "flac"), ("音 1.mp4", "aac")],
)
def test_lossy_sound_and_a_video_s_track_keep_their_time_and_level(tmp_path, name, codec):
    stereo = np.stack([tone(44100)] * 2)
    if codec is None:
        soundfile.write(tmp_path / name, stereo.T, 44100)
    else:
        with av.open(str(tmp_path / name), "w") as container:
            stream = container.add_stream(codec, 44100, layout="stereo")
            frame = av.AudioFrame.from_ndarray(stereo.astype(np.float32), "fltp", "stereo")
            frame.sample_rate, frame.pts = 44100, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    found = read_audio(tmp_path / name, 16000)
    np.testing.assert_allclose(found[2000:14000], tone(16000)[2000:14000], atol=0.05)


def test_loud_mixtures_are_written_without_clipping(tmp_path):
    loud = torch.from_numpy(8 * tone(16000)).float()
    write_audio(tmp_path / "loud.wav", loud, 16000)
    assert read_audio(tmp_path / "loud.wav", 16000).equal(loud)


@pytest.mark.parametrize("kept", [0, 30, 44, 10_000])
def test_a_truncated_file_is_refused(tmp_path, kept):
    soundfile.write(path := tmp_path / "cut.wav", tone(16000), 16000)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.wav"):
        read_audio(path, 16000)


def test_channels_that_cancel_are_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([tone(16000), -tone(16000)], axis=1), 16000)
    with pytest.raises(InputError, match="inverted polarity"):
        read_audio(tmp_path / "a.wav", 16000)
