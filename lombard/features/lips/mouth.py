"""What is kept of a clip: the lips' DCT, and small pictures of the mouth."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from lombard.errors import InputError
from lombard.features.lips.region import OUTER_LIPS, crop, lip_region
from lombard.features.lips.video import Video

PAPER_SIDE, DIAGONALS = 240, 8
ROWS, COLUMNS = np.array([(r, d - r) for d in range(DIAGONALS) for r in range(d + 1)]).T
PICTURE = (24, 32)  # Height and width.
# Without a face. The ends are mostly silent, and some GRID clips start with 0.5 s of grey.
LONGEST_GAP, LONGEST_END = 0.25, 0.6
SAMPLES = 6

_SIDE = 60  # Eight diagonals need no finer grid than this.
_PICTURE_SIZE = np.array([1.2, 0.9])  # The same part of every face, in distances between the eyes.
_OVERSAMPLING = 2


class Mouth(NamedTuple):
    """Of the frames that show a face."""

    times: np.ndarray  # (F,)
    duration: np.ndarray  # Seconds, as a scalar.
    cosines: np.ndarray  # (F, 36) float32: of the orthonormal DCT at 240 x 240, by diagonals.
    pictures: np.ndarray  # (F, *PICTURE) uint8
    samples: np.ndarray  # (SAMPLES, side, side) uint8: some of the boxes behind `cosines`.


def mouth_of(video: Video, points: np.ndarray, path: Path) -> Mouth:
    """`points` (F, 68, 2) are NaN where there is no face. Those frames are dropped."""
    (shown,) = np.nonzero(np.isfinite(points[:, OUTER_LIPS]).all((1, 2)))
    times, frames = video.times[shown], [video.frames[index] for index in shown]
    if len(shown) < 2:
        raise InputError(f"No face is found in {path}. Give landmarks, or a view from the front.")
    edges = np.array([0, *times, video.duration])
    excess = np.diff(edges) - [LONGEST_END, *[LONGEST_GAP] * (len(times) - 1), LONGEST_END]
    if excess.max() > 0:
        start, end = edges[excess.argmax() :][:2]
        raise InputError(f"{path} shows no face from {start:.2f} to {end:.2f} s. Replace it.")
    lips = points[shown][:, OUTER_LIPS]
    middles, extents = lips.mean(1), np.ptp(lips, axis=1).max(0)
    if not ((middles >= 0) & (middles < frames[0].shape[::-1])).all() or extents.min() < 2:
        raise InputError(f"The lips of {path} have no size, or lie outside it. Check landmarks.")
    try:
        region = lip_region(points[shown], times)
    except ValueError as error:
        raise InputError(f"Cannot use {path}: {error}. Give the lips' landmarks alone.") from error
    boxes = crop(frames, region, (_SIDE, _SIDE))
    fine = crop(
        frames,
        region._replace(size=_PICTURE_SIZE),
        (_OVERSAMPLING * PICTURE[0], _OVERSAMPLING * PICTURE[1]),
    )
    pictures = fine.reshape(-1, PICTURE[0], _OVERSAMPLING, PICTURE[1], _OVERSAMPLING).mean((2, 4))
    basis = dct(np.eye(_SIDE), norm="ortho", axis=0)[:DIAGONALS]
    cosines = (basis @ boxes @ basis.T)[:, ROWS, COLUMNS] * (PAPER_SIDE / _SIDE)
    return Mouth(
        times,
        np.array(video.duration),
        cosines.astype(np.float32),
        pictures.round().astype(np.uint8),
        boxes[np.linspace(0, len(boxes) - 1, SAMPLES + 2)[1:-1].round().astype(int)],
    )
