"""Accuracy as bars, for conditions that lie along no axis of SNR."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lombard.report.figures import house_style, pen
from lombard.report.run import RunInfo
from lombard.report.tables import ROW, AccuracyTable
from lombard.report.wording import printable, provenance

_INCHES_A_BAR = 0.26


@house_style()
def bar_figure(
    info: RunInfo, summary: pd.DataFrame, speakers: pd.DataFrame | None = None
) -> Figure:
    """A panel for each task, and a colour for each test. Given `speakers`, a dot for each."""
    table = AccuracyTable.of(summary)
    tests = list(dict.fromkeys(row.test_condition for row in table.rows))
    groups = np.array([tests.index(row.test_condition) for row in table.rows])
    places = np.arange(len(table.rows)) + 0.6 * groups
    figure = Figure(figsize=(8.5, 1.4 + _INCHES_A_BAR * (places[-1] + 1)))
    title = "Accuracy with 95% intervals" if speakers is None else "Accuracy of each speaker"
    figure.suptitle(f"{title} ({provenance(info)})", x=0.01, ha="left", fontsize=11)
    panels = figure.subplots(1, len(table.columns), sharey=True, squeeze=False)[0]
    dots = None if speakers is None else speakers.groupby([*ROW, "column"])["accuracy"]
    for number, (axes, column) in enumerate(zip(panels, table.columns, strict=True)):
        for place, group, row in zip(places, groups, table.rows, strict=True):
            if (cell := row.cells[number]) is None:
                continue
            colour, accuracy = pen(group)[0], cell["accuracy"]
            axes.barh(place, accuracy, 0.8, color=colour, alpha=0.8 if dots is None else 0.25)
            if dots is None:
                axes.hlines(place, cell["accuracy_low"], cell["accuracy_high"], "black", lw=1)
            else:
                own = dots.get_group((*row.key, column))
                axes.plot(
                    own, np.full(len(own), place), "o", color=colour, ms=3.5, alpha=0.7, mew=0
                )
        axes.set(title=printable(column), xlabel=printable(f"{info.measure} (%)"), xlim=(None, 102))
        axes.grid(axis="y", visible=False)
        axes.grid(axis="x")
    labels = [f"{row.train_condition} → {row.test_condition} {row.variant}" for row in table.rows]
    panels[0].set_yticks(places, [printable(label.strip()) for label in labels], fontsize=9)
    panels[0].set(ylabel="trained on → tested on", ylim=(places[-1] + 0.7, -0.7))
    return figure
