"""The luminance of a video's frames, each with its own time."""

import math
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lombard.errors import InputError
from lombard.units import Seconds

LONGEST_VIDEO: Seconds = 60.0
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
    frames, stamps, shrinkage, outlasts = [], list[Seconds](), 1, False
    for frame in container.decode(stream):
        stamps.append(usual * len(stamps) if frame.time is None else frame.time)
        time = stamps[-1] - stamps[0] - start
        if time + usual / 2 >= duration:
            stamps.pop()
            outlasts = True
            break
        if time + usual / 2 <= 0:
            continue
        if frame.is_corrupt:
            raise _damaged(path, f"frame {len(stamps)} is corrupt")
        if time > LONGEST_VIDEO:
            raise InputError(f"{path} lasts over {LONGEST_VIDEO:g} s. Divide it into utterances.")
        shrinkage = math.ceil(min(frame.width, frame.height) / _MOST_LINES)
        size = frame.width // shrinkage, frame.height // shrinkage
        grey = to_grey.reformat(frame, *size, "gray", interpolation="AREA", threads=1).to_ndarray()
        frames.append(np.ascontiguousarray(np.rot90(grey, frame.rotation // 90)))
    if len(frames) < 2:
        raise _damaged(path, "it has fewer than two frames there")
    first = len(stamps) - len(frames)
    times = np.array(stamps[first:]) - stamps[0] - start
    if not (np.diff(times) > 0).all():
        raise _damaged(path, "its frames' times do not rise")
    step = float(np.median(np.diff(times)))
    length = duration if outlasts else min(times[-1] + step, duration)
    return Video(frames, times + step / 2, length, first, shrinkage)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"Cannot read {path} as video: {cause}. Replace it with a whole copy.")
