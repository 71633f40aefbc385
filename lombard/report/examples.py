"""A run's examples of what was tested: a sound for each condition, and a sheet of lip crops."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from lombard.acoustics.encoding import encode_audio
from lombard.features.lips.mouth import Mouth
from lombard.files import atomic_write, write_file
from lombard.report.figures import house_style
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section, Sound
from lombard.report.wording import printable, provenance, snr_label
from lombard.units import Decibels

EXAMPLES, CROPS_FILE = "examples", "crops.png"
_PEAK = 0.9
_MOST_SOUNDS = 30
_LABEL_PIXELS, _ROWS_IN_A_COLUMN = 130, 30


def wav_bytes(samples: np.ndarray, sampling_rate: int) -> bytes:
    """At its own level, so that conditions can be compared by ear, unless it would clip."""
    return encode_audio(_PEAK / np.abs(samples).max(initial=_PEAK) * samples, sampling_rate)


def write_example(folder: Path, condition: str, snr: Decibels, wav: bytes) -> None:
    write_file(_path(folder, condition, snr), wav)


def _path(folder: Path, condition: str, snr: Decibels) -> Path:
    return folder / EXAMPLES / f"{quote(condition, safe='')}_{snr_label(snr).replace(' ', '')}.wav"


def write_crops(path: Path, mouths: Mapping[str, Mouth]) -> None:
    """A row for each: the boxes behind its DCT, then two of the pictures that a network sees."""
    strips = [_strip(name, mouth) for name, mouth in mouths.items()]
    (width, height), rows = strips[0].size, min(len(strips), _ROWS_IN_A_COLUMN)
    sheet = Image.new("L", (width * -(-len(strips) // rows), height * rows), "white")
    for number, strip in enumerate(strips):
        sheet.paste(strip, (width * (number // rows), height * (number % rows)))
    with atomic_write(path) as partial:
        sheet.save(partial)


def _strip(name: str, mouth: Mouth) -> Image.Image:
    side, (count, height, width) = mouth.samples.shape[1], mouth.pictures.shape
    pictures = [
        Image.fromarray(mouth.pictures[count * n // 3]).resize((side * width // height, side))
        for n in (1, 2)
    ]
    label = Image.new("L", (_LABEL_PIXELS, side), "white")
    ImageDraw.Draw(label).text((4, side // 2 - 7), printable(name), font=ImageFont.load_default(12))
    return Image.fromarray(
        np.hstack([np.asarray(part) for part in (label, *mouth.samples, *pictures)])
    )


def example_section(info: RunInfo, folder: Path, summary: pd.DataFrame) -> Iterator[Section]:
    cells: Sequence = summary[["test_condition", "snr_db"]].drop_duplicates().to_numpy().tolist()
    blocks: list[Sound | Drawing] = [
        Sound(f"{condition}, {snr_label(snr)}", _path(folder, condition, snr).read_bytes())
        for condition, snr in cells
        if _path(folder, condition, snr).is_file()
    ][:_MOST_SOUNDS]  # type: ignore[assignment]
    if (sheet := folder / EXAMPLES / CROPS_FILE).is_file():
        caption = "The boxes behind the DCT, then two of the pictures that a network sees."
        blocks.append(Drawing("crops", _sheet_figure(info, sheet), caption))
    if blocks:
        yield Section("examples", "Examples", blocks)


@house_style()
def _sheet_figure(info: RunInfo, path: Path) -> Figure:
    with Image.open(path) as sheet:
        pixels = np.asarray(sheet)
    figure = Figure(figsize=(8.5, 0.5 + 8.3 * len(pixels) / pixels.shape[1]))
    axes = figure.add_subplot(title=f"Lip crops ({provenance(info)})")
    axes.imshow(pixels, "gray", vmin=0, vmax=255, interpolation="none")
    axes.set_axis_off()
    return figure
