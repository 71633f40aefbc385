"""The luminance of a video's frames, each with its own time."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lombard.errors import InputError
from lombard.units import Seconds

LONGEST_VIDEO: Seconds = 60.0
_WORTH_A_SEEK: Seconds = 5.0
_INDEXED = ("mov", "matroska")  # In others, the time of a frame is a guess after a seek.
_MOST_LINES = 720  # Larger pictures are shrunk by a whole factor, to bound the memory of a clip.


class Video(NamedTuple):
    frames: list[np.ndarray]  # Each (height, width) uint8, upright.
    times: np.ndarray  # (F,): the middle of each frame, from the start of the stretch.
    duration: Seconds
    first: int  # The number of the first frame within its file, from 0.
    shrinkage: int


def read_video(path: Path, start: Seconds = 0.0, duration: Seconds | None = None) -> Video:
    """The frames whose middle lies in a stretch. Times count from the file's first frame."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    try:
        with av.open(str(path.resolve())) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no picture. Give a video file.")
            return _decode(path, container, start, math.inf if duration is None else duration)
    except (av.FFmpegError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from error


def _decode(
    path: Path, container: av.container.InputContainer, start: Seconds, duration: Seconds
) -> Video:
    stream, to_grey = container.streams.video[0], VideoReformatter()
    stream.codec_context.thread_count = 1  # Clips are read side by side.
    usual = 1 / float(stream.guessed_rate or 25)
    frames, times = list[np.ndarray](), list[Seconds]()
    shrinkage, outlasts, origin, first = 1, False, 0.0, 0
    for number, frame in _frames_from(path, container, start):
        stamp = usual * number if frame.time is None else frame.time
        origin = origin if number else stamp
        time = stamp - origin - start
        if outlasts := time + usual / 2 >= duration:
            break
        if time + usual / 2 <= 0:
            continue
        if frame.is_corrupt:
            raise _damaged(path, f"frame {number + 1} is corrupt")
        if time > LONGEST_VIDEO:
            raise InputError(f"{path} lasts over {LONGEST_VIDEO:g} s. Divide it into utterances.")
        shrinkage = math.ceil(min(frame.width, frame.height) / _MOST_LINES)
        size = frame.width // shrinkage, frame.height // shrinkage
        grey = to_grey.reformat(frame, *size, "gray", interpolation="AREA", threads=1).to_ndarray()
        first = first if frames else number
        times.append(time)
        frames.append(np.ascontiguousarray(np.rot90(grey, frame.rotation // 90)))
    if len(frames) < 2:
        raise _damaged(path, "it has fewer than two frames there")
    if not (np.diff(times) > 0).all():
        raise _damaged(path, "its frames' times do not rise")
    step = float(np.median(np.diff(times)))
    length = duration if outlasts else min(times[-1] + step, duration)
    return Video(frames, np.add(times, step / 2), length, first, shrinkage)


def _frames_from(
    path: Path, container: av.container.InputContainer, start: Seconds
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Frames with their numbers: the first, and then all from a key frame well before `start`."""
    stream, frames = container.streams.video[0], enumerate(container.decode(video=0))
    if start < _WORTH_A_SEEK or not container.format.name.startswith(_INDEXED):
        yield from frames
        return
    for _, first in itertools.islice(frames, 1):
        yield 0, first
        stamps, keys = _index(path, path.stat().st_mtime_ns)
        earlier = keys[(keys - stamps[0]) * float(stream.time_base or 0) < start - 1]
        container.seek(int(earlier.max(initial=stamps[0])), stream=stream)
        for frame in container.decode(stream):
            yield int(np.searchsorted(stamps, frame.pts or 0)), frame


@functools.lru_cache(maxsize=16)
def _index(path: Path, modified: int) -> tuple[np.ndarray, np.ndarray]:
    """The time stamps of the frames that are shown, and of the key frames among them."""
    with av.open(str(path.resolve())) as container:
        packets = sorted(
            (each.pts, each.is_keyframe)
            for each in container.demux(video=0)
            if each.pts is not None and not each.is_discard
        )
    return np.array([pts for pts, _ in packets]), np.array([pts for pts, key in packets if key])


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"Cannot read {path} as video: {cause}. Replace it with a whole copy.")
