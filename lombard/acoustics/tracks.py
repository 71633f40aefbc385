"""The sound track of a video or other container, of which a stretch is decoded by itself."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from lombard.errors import InputError
from lombard.units import Seconds

_WARM_UP: Seconds = 0.5  # A decoder needs the packets before a stretch.
_WORTH_A_SEEK: Seconds = 5.0


class Piece(NamedTuple):
    samples: np.ndarray  # (samples, channels) float32
    sampling_rate: int
    first: int  # Its place in the track.


class _Packets(NamedTuple):
    """Time stamps are rounded or guessed, so after a seek a packet is known by its contents."""

    stamps: np.ndarray
    digests: np.ndarray
    ends: np.ndarray  # The samples that have been decoded after each.
    sampling_rate: int
    channels: int


def stated_duration(path: Path) -> Seconds:
    """Roughly, and at once. Zero if the file does not say."""
    with _open(path) as container:
        return (container.duration or 0) / av.time_base


def track_size(path: Path) -> tuple[int, int, int]:
    """The sampling rate, samples and channels. A damaged track raises ValueError."""
    packets = _packets(path, path.stat().st_mtime_ns)
    return packets.sampling_rate, int(packets.ends[-1]), packets.channels


def read_track(path: Path, start: Seconds = 0.0, end: Seconds = math.inf) -> Piece:
    """At least that stretch, as far as the track has it. A damaged track raises ValueError."""
    if start > _WORTH_A_SEEK:
        with _open(path) as container:
            first = _seek(container, _packets(path, path.stat().st_mtime_ns), start)
            if first is not None:
                return _read_on(container, first, start, end)
    with _open(path) as container:
        return _read_on(container, 0, start, end)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    try:
        with av.open(str(path.resolve())) as container:
            if not container.streams.audio:
                raise InputError(f"{path} has no sound track. Give the audio file in its place.")
            # With more threads, a packet's samples may come out later.
            container.streams.audio[0].codec_context.thread_count = 1
            yield container
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error


def _decoded(container: Any) -> Iterator[tuple[av.Packet, list[av.AudioFrame]]]:
    for packet in container.demux(audio=0):
        if packet.is_corrupt:
            raise ValueError("its sound track is corrupt or truncated")
        yield packet, packet.decode()


@functools.lru_cache(maxsize=256)
def _packets(path: Path, modified: int) -> _Packets:
    rows, last = [], None
    with _open(path) as container:
        for packet, frames in _decoded(container):
            rows.append((packet.pts or 0, hash(bytes(packet)), sum(f.samples for f in frames)))
            last = frames[-1] if frames else last
    if last is None:
        raise ValueError("it holds no samples")
    stamps, digests, counts = np.array(rows).T
    return _Packets(stamps, digests, counts.cumsum(), last.sample_rate, last.layout.nb_channels)


def _seek(container: Any, packets: _Packets, start: Seconds) -> int | None:
    """The sample, shortly before `start`, that comes next; or None if that is not sure."""
    rate, decoded = packets.sampling_rate, 0
    if start * rate >= packets.ends[-1]:
        return None
    before = packets.ends[:-2].searchsorted((start - 4 * _WARM_UP) * rate)
    container.seek(int(packets.stamps[before]), stream=container.streams.audio[0])
    for packet in container.demux(audio=0):
        (same,) = np.nonzero(packets.digests == hash(bytes(packet)))
        if not len(same) and not decoded:
            continue  # A part of a packet.
        decoded += sum(frame.samples for frame in packet.decode())
        if len(same) == 1 and decoded >= _WARM_UP * rate:
            return first if (first := int(packets.ends[same[0]])) < start * rate - 1 else None
    return None


def _read_on(container: Any, first: int, start: Seconds, end: Seconds) -> Piece:
    to_float, kept, place = av.AudioResampler(format="fltp"), list[av.AudioFrame](), first
    for frame in (frame for _, frames in _decoded(container) for frame in frames):
        if place < start * frame.sample_rate - 1:
            kept, first = [], place
        kept += to_float.resample(frame)
        if (place := place + frame.samples) > end * frame.sample_rate + 1:
            break
    if not kept:
        raise ValueError("it holds no samples")
    samples = np.concatenate([frame.to_ndarray() for frame in kept], axis=1)
    return Piece(samples.T, kept[0].sample_rate, first)
