"""Reading, resampling and writing sound files."""

import functools
import glob
import math
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import numpy as np
import soundfile
import torch
import torchaudio
from torch import Tensor

from lombard.errors import InputError
from lombard.files import atomic_write
from lombard.units import Seconds

CONTAINER_SUFFIXES = frozenset({".avi", ".m4a", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"})
AUDIO_SUFFIXES = CONTAINER_SUFFIXES | {
    *(".aif", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".sph", ".w64"),
    ".wav",
}

# A file, a folder, a pattern such as `rooms/[1-3].wav`, or a list of those.
Sources = Path | str | Sequence[Path | str]

# Times in tables are rounded, so a stretch may end this far past the end of its file.
_END_TOLERANCE: Seconds = 0.01
# Unrelated channels lose 3 dB a doubling when averaged; 10 dB more means opposite polarities.
_CANCELLED_POWER = 0.1
# A writer that streams to a pipe cannot go back for the size, and leaves one at least this large.
_UNKNOWN_SIZE = 0x7F000000
_MP3_FRAME = 1152

# A Kaiser-windowed sinc, flat to 90% of the lower Nyquist frequency.
_ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA = 64, 0.96, 12.0
_LARGEST_KERNEL = 2**21


@dataclass(frozen=True)
class AudioInfo:
    sampling_rate: int
    num_samples: int
    num_channels: int

    @property
    def duration(self) -> Seconds:
        return self.num_samples / self.sampling_rate


class ByteOrder(Enum):
    little = "little"
    big = "big"


@dataclass(frozen=True)
class Headerless:
    """How to read a file of bare 16-bit mono samples."""

    sampling_rate: int
    byte_order: ByteOrder


def audio_info(path: Path | str, headerless: Headerless | None = None) -> AudioInfo:
    """Describe a sound file from its header, or a video's sound track by decoding it."""
    path = Path(path)
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        samples, rate = _decode_container(path)
        return AudioInfo(rate, *samples.shape)
    with _open(path, headerless) as file:
        return AudioInfo(file.samplerate, file.frames, file.channels)


def read_audio(
    path: Path | str,
    sampling_rate: int,
    *,
    start: Seconds = 0.0,
    duration: Seconds | None = None,
    channels: int | Sequence[int] | None = None,
    headerless: Headerless | None = None,
) -> Tensor:
    """Return a stretch of a file as a float32 mono waveform (T,) at `sampling_rate`.

    The mean of `channels`, counted from 0, is taken; by default, of all of them.
    """
    path = Path(path)
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        samples, rate = _decode_container(path)
        first, last = _stretch(path, AudioInfo(rate, *samples.shape), start, duration)
        samples = samples[first:last]
    else:
        with _open(path, headerless) as file:
            rate = file.samplerate
            info = AudioInfo(rate, file.frames, file.channels)
            first, last = _stretch(path, info, start, duration)
            if first:
                file.seek(first)
            samples = file.read(last - first, dtype="float32", always_2d=True)
            # An MP3 with no index has only an estimate of its length.
            slack = _MP3_FRAME if file.format == "MP3" else 0
        if len(samples) < max(1, last - first - slack):
            raise _damaged(path, "it is shorter than its header says")
    if not np.isfinite(samples).all():
        raise _damaged(path, "some samples are NaN or infinite")
    return resample(torch.from_numpy(_to_mono(path, samples, channels)), rate, sampling_rate)


def audio_files(sources: Sources, suffixes: Set[str] = AUDIO_SUFFIXES) -> list[Path]:
    """The sound files that `sources` name, each once. Those of a folder are in order of name."""
    names = [sources] if isinstance(sources, Path | str) else sources
    paths = [path for name in names for path in _matches(Path(name).expanduser())]
    return list(dict.fromkeys(file for path in paths for file in _files_under(path, suffixes)))


def _matches(path: Path) -> list[Path]:
    """A name that exists is never a pattern, whatever brackets it has."""
    found = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(name) for name in found] or [path]


def _files_under(path: Path, suffixes: Set[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"), key=lambda file: file.parts)
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(
            f"{path} holds no sound files ({' '.join(sorted(suffixes))}). Check the path."
        )
    return files


def resample(waveforms: Tensor, from_rate: int, to_rate: int) -> Tensor:
    """Resample (..., T) to (..., ceil(T * to_rate / from_rate)) with no delay."""
    if min(from_rate, to_rate) <= 0:
        raise InputError(f"Cannot resample from {from_rate} to {to_rate} Hz: use positive rates.")
    if from_rate == to_rate:
        return waveforms
    common = math.gcd(from_rate, to_rate)
    down, up = from_rate // common, to_rate // common
    if down * up <= _LARGEST_KERNEL:
        return _resampler(down, up, waveforms.dtype, waveforms.device)(waveforms)
    # torchaudio's kernel has down x up entries: gigabytes at a rate such as 48,828 Hz.
    from scipy.signal import firwin, resample_poly

    cutoff = _ROLLOFF / max(down, up)
    taps = firwin(2 * round(_ZERO_CROSSINGS / cutoff) + 1, cutoff, window=("kaiser", _KAISER_BETA))
    resampled = resample_poly(waveforms.cpu().numpy(), up, down, axis=-1, window=taps)
    return torch.from_numpy(resampled).to(waveforms)


def write_audio(
    path: Path | str, waveform: Tensor, sampling_rate: int, sixteen_bits: bool = False
) -> None:
    """Write a waveform (T,), or (T, channels): by default as floats, so that nothing clips."""
    path = Path(path)
    kind = path.suffix[1:].upper()
    if not soundfile.check_format(kind, "FLOAT"):
        raise InputError(f"{path} cannot hold float samples. Give it the suffix .wav.")
    try:
        with atomic_write(path) as temporary:
            samples = waveform.detach().float().cpu().numpy()
            subtype = "PCM_16" if sixteen_bits else "FLOAT"
            soundfile.write(temporary, samples, sampling_rate, subtype=subtype, format=kind)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(f"Cannot write {path} ({error}). Choose another place.") from error


@functools.lru_cache(maxsize=8)
def _resampler(down: int, up: int, dtype: torch.dtype, device: torch.device) -> torch.nn.Module:
    return torchaudio.transforms.Resample(
        down, up, "sinc_interp_kaiser", _ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA, dtype=torch.float64
    ).to(device, dtype)


@contextmanager
def _open(path: Path, headerless: Headerless | None) -> Iterator[soundfile.SoundFile]:
    _require_file(path)
    layout: tuple = ()
    if headerless is not None and path.suffix.lower() not in AUDIO_SUFFIXES:
        layout = (headerless.sampling_rate, 1, "PCM_16", headerless.byte_order.name.upper(), "RAW")
    try:
        with soundfile.SoundFile(path, "r", *layout) as file:
            # libsndfile reads what is left of a truncated file, and tells only its log.
            log = file.extra_info
            sizes = re.findall(r"(?:data|SSND) *: (\d+) \(should be (\d+)\)", log)
            if "lacks an end-of-stream" in log or any(
                int(found) < int(promised) < _UNKNOWN_SIZE for promised, found in sizes
            ):
                raise _damaged(path, "it is truncated")
            if file.frames == 0:
                raise _damaged(path, "it holds no samples")
            yield file
    except soundfile.LibsndfileError as error:
        raise _damaged(path, error.error_string.rstrip(".") or "it does not decode") from error
    except TypeError as error:  # soundfile's answer to a .raw file
        raise _damaged(path, "it has no header") from error


def _decode_container(path: Path) -> tuple[np.ndarray, int]:
    """The first sound track as (samples, channels), and its sampling rate."""
    import av

    _require_file(path)
    to_float = av.AudioResampler(format="fltp")
    try:
        with av.open(str(path.resolve())) as container:
            if not container.streams.audio:
                raise InputError(f"{path} has no sound track. Give the audio file in its place.")
            frames = []
            for packet in container.demux(audio=0):
                if packet.is_corrupt:
                    raise _damaged(path, "its sound track is corrupt or truncated")
                for frame in packet.decode():
                    frames += to_float.resample(frame)
    except (av.FFmpegError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from error
    if not frames:
        raise _damaged(path, "it holds no samples")
    return np.concatenate([frame.to_ndarray() for frame in frames], axis=1).T, frames[0].sample_rate


def _stretch(
    path: Path, info: AudioInfo, start: Seconds, duration: Seconds | None
) -> tuple[int, int]:
    end = info.duration if duration is None else start + duration
    if 0 <= start < end <= info.duration + _END_TOLERANCE:
        first = round(start * info.sampling_rate)
        last = info.num_samples
        if duration is not None:
            last = min(last, first + round(duration * info.sampling_rate))
        if first < last:
            return first, last
    raise InputError(
        f"{path} lasts {info.duration:.3f} s, so it has no stretch from {start:.3f} to "
        f"{end:.3f} s. Correct the times, which are in seconds, or replace the file."
    )


def _to_mono(path: Path, samples: np.ndarray, channels: int | Sequence[int] | None) -> np.ndarray:
    if channels is not None:
        chosen = [channels] if isinstance(channels, int) else list(channels)
        if not chosen or not all(0 <= channel < samples.shape[1] for channel in chosen):
            raise InputError(
                f"{path} has channels 0 to {samples.shape[1] - 1}, not {chosen}. Choose among them."
            )
        samples = samples[:, chosen]
    by_channel = np.ascontiguousarray(samples.T)
    if len(by_channel) == 1:
        return by_channel[0]
    mono = by_channel.mean(axis=0)
    if mono.var() < _CANCELLED_POWER * by_channel.var(axis=1).mean() / len(by_channel):
        raise InputError(
            f"The channels of {path} cancel when averaged: one has inverted polarity. "
            "Choose one channel, or save the file as mono."
        )
    return mono


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"Cannot read {path} as audio: {cause}. Replace it with a whole WAV or FLAC file, "
        "or leave it out."
    )
