"""One clip's mouth, by dlib or from a file of landmarks. Imported by workers, without PyTorch."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lombard.corpora.spreadsheet import read_sheet
from lombard.errors import InputError
from lombard.features.lips.landmarks import POINTS, track_landmarks
from lombard.features.lips.mouth import Mouth, mouth_of
from lombard.features.lips.region import OUTER_LIPS
from lombard.features.lips.video import Video, read_video
from lombard.files import DEFAULT_ENCODING, atomic_write
from lombard.units import Seconds

LANDMARKS_SUFFIX = ".landmarks.csv"
_COLUMNS = [f"{axis}_{point}" for point in range(POINTS) for axis in "xy"]
_LIP_COLUMNS = [f"{axis}_{point}" for point in OUTER_LIPS for axis in "xy"]


@dataclass(frozen=True)
class VideoClip:
    """`landmarks` is a table of them, or dlib's model."""

    path: Path
    landmarks: Path
    start: Seconds = 0.0
    duration: Seconds | None = None
    encoding: str = DEFAULT_ENCODING

    def mouth(self) -> Mouth:
        video = read_video(self.path, self.start, self.duration)
        if self.landmarks.suffix.lower() == ".csv":
            return mouth_of(video, self._listed_points(video), self.path)
        return mouth_of(video, track_landmarks(video.frames, self.landmarks), self.path)

    def _listed_points(self, video: Video) -> np.ndarray:
        path = self.landmarks
        listed = _read_landmarks(path, self.encoding, path.is_file() and path.stat().st_mtime_ns)
        absent, numbers = np.full((POINTS, 2), np.nan), range(1, len(video.frames) + 1)
        points = np.stack([listed.get(video.first + number, absent) for number in numbers])
        points[(points <= 0).all(2)] = np.nan  # How other tools write a point that is not found.
        return points / video.shrinkage


@functools.lru_cache(maxsize=1)  # The stretches of one film follow one another.
def _read_landmarks(path: Path, encoding: str, modified: int) -> dict[int, np.ndarray]:
    optional = ["success", *(name for name in _COLUMNS if name not in _LIP_COLUMNS)]
    sheet = read_sheet(path, ["frame", *_LIP_COLUMNS], optional, encoding, lower_case=True)
    if sheet.problems:
        raise InputError(f"{path}, {sheet.problems[0]}.")
    listed = {}
    for number, row in sheet.rows.items():
        try:
            frame = float(row.get("frame", ""))
            if frame < 1 or not frame.is_integer() or frame in listed:
                raise ValueError(f"it has frame {frame:g}")
            cells = row if float(row.get("success", 1)) else {}
            listed[int(frame)] = np.reshape([float(cells.get(c, "nan")) for c in _COLUMNS], (-1, 2))
        except ValueError as error:
            raise InputError(
                f"Cannot use row {number} of {path}: {error}. List each frame once, counting from "
                "1, with places in pixels."
            ) from error
    return listed


def store_mouth(clip: VideoClip, path: Path) -> str | None:
    """Write the clip's mouth to `path`, or say why there is none."""
    try:
        mouth = clip.mouth()
    except InputError as error:
        return str(error)
    with atomic_write(path) as partial:
        np.savez(partial, allow_pickle=False, **mouth._asdict())
    return None


def load_mouth(path: Path) -> Mouth:
    with np.load(path) as stored:
        return Mouth(**stored)
