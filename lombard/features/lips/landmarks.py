"""dlib's 68 landmarks of the face in each frame."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lombard.errors import InputError

POINTS = 68
MODEL_VARIABLE = "LOMBARD_FACE_MODEL"
_DEBIAN_MODEL = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat"

_SEARCHED_LINES = (180, 360, 720)  # dlib finds faces of 80 pixels or more; small pictures are fast.
_FOUND_PIXELS, _MARGIN = 90, 0.3  # Near its last place, a face is looked for at this size.
_THUMBNAIL = 12
_MOST_CHANGE = 0.25  # Of a face's contrast. Speaking changes it less; moving or hiding it, more.


def face_model(given: str | None = None) -> Path:
    """The file of dlib's model, once it is sure that dlib can use it."""
    path = Path(given or os.environ.get(MODEL_VARIABLE) or _DEBIAN_MODEL).expanduser()
    if not path.is_file():
        raise InputError(
            f"Finding lips needs dlib's 68-point model, and there is no {path}. Unpack "
            "http://dlib.net/files/shape_predictor_68_face_landmarks.dat.bz2 (not for commercial "
            f"use), and name it with `face_model` or ${MODEL_VARIABLE}; or give landmark files."
        )
    load_finders(path)
    return path


@functools.lru_cache(maxsize=1)
def load_finders(model: Path) -> tuple[Any, Any]:
    """The face detector, and the predictor of landmarks."""
    try:
        import dlib
    except ImportError as error:
        raise InputError(
            f"Finding lips needs dlib ({error}). In lombard's folder, run `pip install '.[lips]'`."
        ) from error
    try:
        predictor = dlib.shape_predictor(str(model))
    except RuntimeError as error:
        raise InputError(f"{model} is not a dlib landmark model. Unpack or fetch it.") from error
    if predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts != POINTS:
        raise InputError(f"{model} does not place {POINTS} landmarks. Name the 68-point model.")
    return dlib.get_frontal_face_detector(), predictor


def track_landmarks(frames: Sequence[np.ndarray], model: Path) -> np.ndarray:
    """(F, 68, 2) in pixels, and NaN where there is no face. Of several, the largest is followed.

    Detection costs twenty times the landmarks, so it runs only when the face's box has changed.
    """
    detector, predictor = load_finders(model)
    points = np.full((len(frames), POINTS, 2), np.nan)
    box, seen = None, np.zeros(())
    for frame, own in zip(frames, points, strict=True):
        if box is None or np.abs(_thumbnail(frame, box) - seen).mean() > _MOST_CHANGE * seen.std():
            box = _find_face(detector, frame, box)
            if box is None:
                continue
            seen = _thumbnail(frame, box)
        own[:] = [(point.x, point.y) for point in predictor(frame, box).parts()]
    return points


def _find_face(detector: Any, frame: np.ndarray, last: Any) -> Any:
    picture = Image.fromarray(frame)
    searches = [((0, 0, *picture.size), lines / min(picture.size)) for lines in _SEARCHED_LINES]
    if last is not None:
        reach = round(_MARGIN * last.width())
        near = last.left() - reach, last.top() - reach, last.right() + reach, last.bottom() + reach
        searches.insert(0, (near, _FOUND_PIXELS / last.width()))
    for area, scale in searches:
        part = picture.crop(area)
        small = part.resize((round(scale * part.width), round(scale * part.height)))
        if faces := detector(np.asarray(small), 0):
            face = max(faces, key=lambda each: each.area())
            corners = np.array([face.left(), face.top(), face.right(), face.bottom()]) / scale
            return type(face)(*(corners + 2 * area[:2]).round().astype(int).tolist())
    return None


def _thumbnail(frame: np.ndarray, box: Any) -> np.ndarray:
    rows = np.linspace(box.top(), box.bottom(), _THUMBNAIL).astype(int)
    columns = np.linspace(box.left(), box.right(), _THUMBNAIL).astype(int)
    return frame.take(rows, 0, mode="clip").take(columns, 1, mode="clip").astype(np.float32)
