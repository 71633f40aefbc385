"""A room's decay curves, as a figure."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lombard.acoustics.room.measurement import Measurement
from lombard.errors import InputError
from lombard.files import write_file
from lombard.report.figures import house_style, pen, render
from lombard.report.wording import printable

_MOST_POINTS = 1000


@house_style()
def write_decay_figure(measurement: Measurement, path: Path) -> None:
    """In the format that the suffix of `path` names, such as .png, .svg or .pdf."""
    figure, kind = Figure(), path.suffix[1:].lower()
    if kind not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} is not a kind of picture. Give it the suffix .png, .svg or .pdf.")
    axes = figure.add_subplot()
    bands = [(f"{f} Hz", o, pen(n)[0], 1) for n, (f, o) in enumerate(measurement.octaves.items())]
    for name, figures, colour, width in (
        *bands,
        ("broadband", measurement.broadband, "dimgrey", 3),
    ):
        levels = figures.decay.levels
        samples = np.arange(0, len(levels), len(levels) // _MOST_POINTS + 1)
        label = f"{name}: " + ("no T30" if figures.t30 is None else f"T30 {figures.t30:.2f} s")
        time = samples / figures.decay.sampling_rate
        axes.plot(time, levels[samples], color=colour, linewidth=width, label=label)
    axes.set(xlabel="time after the onset (s)", ylabel="energy still to come (dB)", ylim=(-70, 2))
    axes.set_title(printable(f"Decay of {Path(measurement.name).name}, down to its noise"))
    axes.legend(loc="upper right")
    write_file(path, render(figure, kind))
