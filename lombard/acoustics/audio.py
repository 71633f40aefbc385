"""Reading and writing sound files."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile
import torch
from torch import Tensor

from lombard.acoustics.encoding import encode_audio
from lombard.acoustics.resampling import resample
from lombard.acoustics.sound_files import AUDIO_SUFFIXES, CONTAINER_SUFFIXES
from lombard.errors import InputError
from lombard.files import write_file
from lombard.units import Seconds

# Times in tables are rounded, so a stretch may end this far past the end of its file.
_END_TOLERANCE: Seconds = 0.01
# Unrelated channels lose 3 dB a doubling when averaged; 10 dB more means opposite polarities.
_CANCELLED_POWER = 0.1
# A writer that streams to a pipe cannot go back for the size, and leaves one at least this large.
_UNKNOWN_SIZE = 0x7F000000
_MP3_FRAME = 1152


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
        with _tracks(path) as tracks:
            return AudioInfo(*tracks.track_size(path))
    with _open(path, headerless) as file:
        return AudioInfo(file.samplerate, file.frames, file.channels)


def limited_info(
    path: Path | str, longest: Seconds, remedy: str, headerless: Headerless | None = None
) -> AudioInfo:
    """`audio_info` of a file that lasts `longest` at most. A long film is refused undecoded."""
    path, seconds = Path(path), 0.0
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        with _tracks(path) as tracks:
            seconds = tracks.stated_duration(path)
    if seconds <= 2 * longest:
        if (info := audio_info(path, headerless)).duration <= longest:
            return info
        seconds = info.duration
    raise InputError(f"{path} lasts {seconds:.0f} s, and the limit is {longest:g} s. {remedy}")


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
        with _tracks(path) as tracks:
            end = math.inf if duration is None else start + duration
            samples, rate, skipped = tracks.read_track(path, start, end)
        reached = AudioInfo(rate, skipped + len(samples), samples.shape[1])
        first, last = _stretch(path, reached, start, duration)
        samples = samples[first - skipped : last - skipped]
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


def write_audio(
    path: Path | str, waveform: Tensor, sampling_rate: int, sixteen_bits: bool = False
) -> None:
    """Write a waveform (T,), or (T, channels): by default as floats, so that nothing clips."""
    path = Path(path)
    kind = path.suffix[1:].upper()
    if not soundfile.check_format(kind, "FLOAT"):
        raise InputError(f"{path} cannot hold float samples. Give it the suffix .wav.")
    samples = waveform.detach().float().cpu().numpy()
    subtype = "PCM_16" if sixteen_bits else "FLOAT"
    write_file(path, encode_audio(samples, sampling_rate, subtype, kind))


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


@contextmanager
def _tracks(path: Path) -> Iterator[ModuleType]:
    from lombard.acoustics import tracks

    _require_file(path)
    try:
        yield tracks
    except ValueError as error:
        raise _damaged(path, str(error)) from error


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
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.wav'}.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"Cannot read {path} as audio: {cause}. Replace it with a whole WAV or FLAC file, "
        "or leave it out."
    )
