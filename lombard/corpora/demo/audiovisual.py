"""The Grid form of the demo corpus, with a drawn mouth and its landmarks for each recording."""

from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter1d

from lombard.corpora.demo import grid
from lombard.corpora.demo.phones import DENTAL, LABIAL, LABIODENTAL, POSTALVEOLAR, Manner
from lombard.corpora.demo.prosody import Segment
from lombard.corpora.demo.voice import Voice
from lombard.corpora.video_clips import LANDMARKS_SUFFIX
from lombard.features.lips.region import OUTER_LIPS

SPEAKERS, SENTENCES, MARKED, read = grid.SPEAKERS, grid.SENTENCES, grid.MARKED, grid.read

_RATE, _SIDE, _FINER = 24, 64, 3
_TICKS_A_FRAME = 8
# Opening, width and teeth, each from 0 to 1.
_AT_REST, _OTHER_CONSONANT = (0.03, 0.55, 0.0), (0.2, 0.62, 0.8)
_PLACES = {
    LABIAL: (0.0, 0.5, 0.0),
    LABIODENTAL: (0.06, 0.6, 1.0),
    DENTAL: (0.25, 0.6, 0.4),
    POSTALVEOLAR: (0.25, 0.3, 1.0),
}


def write(folder: Path, speakers: int, sentences: int, seed: int) -> None:
    (folder / MARKED / "front").mkdir(exist_ok=True)
    grid.write(folder, speakers, sentences, seed, _film)


def _film(path: Path, segments: Sequence[Segment], voice: Voice, rng: np.random.Generator) -> None:
    ticks = (np.arange(round(segments[-1].end * _RATE) * _TICKS_A_FRAME) + 0.5) / _TICKS_A_FRAME
    owners = np.searchsorted([each.end for each in segments[:-1]], ticks / _RATE)
    targets = np.array([_shape(each) + rng.normal(0, 0.06, 3) for each in segments]).clip(0, 1)
    moving = gaussian_filter1d(targets[owners], 0.6 * _TICKS_A_FRAME, axis=0, mode="nearest")
    # Lombard speech opens the jaw further, in the picture as in the sound.
    shapes = moving[_TICKS_A_FRAME // 2 :: _TICKS_A_FRAME] * [voice.opening**3, 1, 1]
    first, last = rng.normal(_SIDE / 2, 1.5, (2, 2))
    centres = np.linspace(first, last, len(shapes))
    skin = 170 / voice.upper_formant_scale**4
    rows = [",".join(["frame", *(f"{axis}_{point}" for point in OUTER_LIPS for axis in "xy")])]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", _RATE, width=_SIDE, height=_SIDE, bit_rate=200_000)
        for number, (shape, centre) in enumerate(zip(shapes, centres, strict=True), start=1):
            picture, lips = _draw(shape, centre, 1 / voice.formant_scale, skin)
            noisy = (picture + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "gray")))
            rows.append(",".join([str(number), *(f"{value:.1f}" for value in lips.flat)]))
        container.mux(stream.encode())
    path.with_name(path.stem + LANDMARKS_SUFFIX).write_text("\n".join(rows), encoding="utf-8")


def _shape(segment: Segment) -> tuple[float, float, float]:
    phone = segment.phone
    if phone is None:
        return _AT_REST
    if phone.manner in (Manner.VOWEL, Manner.APPROXIMANT):
        first, second, _ = np.mean([phone.start, phone.end], axis=0)
        return (first - 180) / 650, (second - 600) / 1700, 0.3
    return _PLACES.get(phone.place, _OTHER_CONSONANT)  # type: ignore[arg-type]


def _draw(
    shape: np.ndarray, centre: np.ndarray, size: float, skin: float
) -> tuple[np.ndarray, np.ndarray]:
    """A picture, and dlib's twelve points around the lips, from the left corner over the top."""
    opening, width, teeth = shape
    gap = size * np.array([9 + 9 * width, 10 * opening])
    outer = gap + size * np.array([3, 5 - 2 * width])
    bared = gap * [0.8, 0.5 * teeth]
    picture = Image.new("L", (_FINER * _SIDE,) * 2, round(min(skin, 230)))
    pen = ImageDraw.Draw(picture)
    for middle, radii, grey in (
        (centre, outer, 0.65 * skin),
        (centre, gap, 25),
        (centre - [0, gap[1] - bared[1]], bared, 235),
    ):
        pen.ellipse([*_FINER * (middle - radii), *_FINER * (middle + radii)], round(grey))
    angles = np.pi * (1 + np.arange(len(OUTER_LIPS)) / 6)
    lips = centre - 0.5 + outer * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(picture.reduce(_FINER)), lips
