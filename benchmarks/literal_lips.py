"""Section 6.2.1 of Marxer et al., step by step: the peer and the oracle of our lip features."""

from pathlib import Path

import av
import numpy as np
from PIL import Image
from scipy.fft import dctn

from lombard.corpora.corpus import Corpus
from lombard.features.lips.landmarks import POINTS, face_model, load_finders
from lombard.features.lips.region import TEMPLATE

_EYES_APART, _SIDE = 100, 240  # Pixels, in the normalised picture and in the resized box.


def read_frames(path: Path) -> list[np.ndarray]:
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="gray").copy() for frame in container.decode(video=0)]


def detect_landmarks(frames: list[np.ndarray]) -> np.ndarray:
    detector, predictor = load_finders(face_model())
    points = np.full((len(frames), POINTS, 2), np.nan)
    for frame, own in zip(frames, points, strict=True):
        if faces := detector(frame, 0):
            own[:] = [(point.x, point.y) for point in predictor(frame, faces[0]).parts()]
    return points


def literal_cosines(frames: list[np.ndarray], points: np.ndarray) -> np.ndarray:
    """(F, 36), for a clip with a face in every frame."""
    height, width = frames[0].shape
    template = np.array(list(TEMPLATE.values())) * _EYES_APART + [width / 2, height / 4]
    points = np.concatenate([points + 0.5, np.ones((len(points), POINTS, 1))], axis=2)
    maps = np.array([np.linalg.lstsq(own[list(TEMPLATE)], template)[0] for own in points])
    moved = points[:, list(TEMPLATE)].mean(0) @ (maps - maps.mean(0))
    chosen = maps[np.linalg.norm(moved, axis=(1, 2)).argmin()]
    back = np.linalg.inv(np.column_stack([chosen, [0, 0, 1]])).T[:2].ravel()
    lips = points[:, 48:60] @ chosen
    size, time = 1.2 * np.ptp(lips, axis=1).max(0), np.arange(len(frames))
    middles = (lips.min(1) + lips.max(1)) / 2
    centres = np.column_stack([np.polyval(np.polyfit(time, own, 1), time) for own in middles.T])
    features = []
    for frame, centre in zip(frames, centres, strict=True):
        warped = Image.fromarray(frame).transform(
            (width, height), Image.Transform.AFFINE, tuple(back), Image.Resampling.BILINEAR
        )
        box = (*(centre - size / 2), *(centre + size / 2))
        resized = warped.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, box)
        whole = dctn(np.asarray(resized, float), norm="ortho")
        features.append([whole[row, sum_ - row] for sum_ in range(8) for row in range(sum_ + 1)])
    return np.array(features)


def write_landmarks(path: Path, points: np.ndarray) -> None:
    header = ",".join(["frame", *(f"{axis}_{point}" for point in range(POINTS) for axis in "xy")])
    table = np.column_stack([np.arange(len(points)) + 1, points.reshape(len(points), -1)])
    np.savetxt(path, table, "%g", ",", header=header, comments="")


def write_detected_landmarks(corpus: Corpus, folder: Path) -> None:
    folder.mkdir()
    for each in corpus.utterances:
        write_landmarks(folder / f"{each.id}.csv", detect_landmarks(read_frames(each.video)))
