import av
import numpy as np
import pytest
import soundfile
import torch

from lombard.acoustics import tracks
from lombard.acoustics.audio import audio_info, limited_info, read_audio, write_audio
from lombard.acoustics.sound_files import audio_files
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


def long_track(path, codec, rate, seconds=30):
    """Noise, with digital silence from 14 to 20 s, in which all packets are alike."""
    sound = np.random.default_rng(0).normal(0, 0.1, (1, seconds * rate)).astype(np.float32)
    sound[:, 14 * rate : 20 * rate] = 0
    with av.open(str(path), "w") as container:
        # Noise substitution would give each decoding other samples.
        options = {"aac_pns": "0"} if codec == "aac" else {}
        stream = container.add_stream(codec, rate, options, layout="mono")
        for second, part in enumerate(np.split(sound, seconds, axis=1)):
            frame = av.AudioFrame.from_ndarray(part, "fltp", "mono")
            frame.sample_rate, frame.pts = rate, second * rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp4", "aac", 44100),
        ("a.mkv", "flac", 16000),
        ("a.mkv", "aac", 44100),
        ("a.webm", "libopus", 48000),
        ("a.mpg", "mp2", 44100),
        ("a.avi", "libmp3lame", 44100),
        ("a.mov", "pcm_s16le", 16000),
    ],
)
def test_a_stretch_of_a_long_track_is_that_of_the_whole(tmp_path, name, codec, rate):
    path = long_track(tmp_path / name, codec, rate)
    whole = read_audio(path, rate)
    assert len(whole) == audio_info(path).num_samples
    for start in (0.0, 3.3, 5.01, 12.345, 19.5, 20.2, 28.0):
        expected = whole[round(start * rate) :][: 2 * rate]
        found = read_audio(path, rate, start=start, duration=2)
        np.testing.assert_allclose(found, expected, atol=2e-3, err_msg=f"from {start} s")
    for start in (30.2, 31.5, 31.55, 40):
        with pytest.raises(InputError, match=r"lasts 30\.\d+ s, so it has no stretch"):
            read_audio(path, rate, start=start, duration=2)


def test_a_late_stretch_is_decoded_by_itself_and_a_long_film_not_at_all(tmp_path, monkeypatch):
    path, packets, decode = long_track(tmp_path / "a.mp4", "aac", 16000), [], tracks._decoded
    monkeypatch.setattr(tracks, "_decoded", lambda c: (packets.append(p) or p for p in decode(c)))
    with pytest.raises(InputError, match="lasts 30 s, and the limit is 10 s"):
        limited_info(path, 10, "")
    assert not packets
    audio_info(path)
    whole = len(packets)
    read_audio(path, 16000, start=26, duration=1)
    assert len(packets) - whole < whole / 8


def test_a_folder_of_sounds_includes_linked_folders(tmp_path):
    for name in ("noise/a.wav", "noise/.hidden/c.wav", "elsewhere/b.wav"):
        write_audio(tmp_path / name, torch.ones(10), 16000)
    (tmp_path / "noise" / "more").symlink_to(tmp_path / "elsewhere")
    assert [path.name for path in audio_files(tmp_path / "noise")] == ["a.wav", "b.wav"]
