"""Accuracy as bars, for conditions that lie along no axis of SNR."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lombard.report.figures import house_style, panels, pen
from lombard.report.run import RunInfo
from lombard.report.tables import ROW, AccuracyTable
from lombard.report.wording import printable

_INCHES_A_BAR = 0.26


@house_style()
def bar_figure(
    info: RunInfo,
    summary: pd.DataFrame,
    speakers: pd.DataFrame | None = None,
    title: str = "Accuracy with 95% intervals",
    families: Mapping[str, str] | None = None,
) -> Figure:
    """A panel for each task, and a colour for each test or family. `speakers` adds their dots."""
    table = AccuracyTable.of(summary)
    kin = [(families or {}).get(row.test_condition, row.test_condition) for row in table.rows]
    groups = np.array([list(dict.fromkeys(kin)).index(name) for name in kin])
    places = np.arange(len(kin)) + 0.6 * np.cumsum(np.diff(groups, prepend=0) != 0)
    figure, by_column = panels(info, title, table.columns, 1.4 + _INCHES_A_BAR * (places[-1] + 1))
    dots = None if speakers is None else speakers.groupby([*ROW, "column"])["accuracy"]
    for number, (column, axes) in enumerate(by_column.items()):
        for place, group, row in zip(places, groups, table.rows, strict=True):
            if (cell := row.cells[number]) is None:
                continue
            colour, accuracy = pen(group)[0], cell["accuracy"]
            axes.barh(
                place,
                accuracy,
                0.8,
                color=colour,
                alpha=0.8 if dots is None else 0.25,
                hatch="///" * bool(row.variant),
                edgecolor="white",
            )
            if dots is None and "accuracy_low" in cell:
                axes.hlines(place, cell["accuracy_low"], cell["accuracy_high"], "black", lw=1)
            elif dots is not None:
                own = dots.get_group((*row.key, column))
                axes.plot(
                    own, np.full(len(own), place), "o", color=colour, ms=3.5, alpha=0.7, mew=0
                )
        axes.set(xlabel=printable(f"{info.measure} (%)"), xlim=(None, 102))
        axes.grid(axis="y", visible=False)
        axes.grid(axis="x")
    labels = [f"{row.train_condition} → {row.test_condition} {row.variant}" for row in table.rows]
    figure.axes[0].set_yticks(places, [printable(label.strip()) for label in labels], fontsize=9)
    figure.axes[0].set(ylabel="trained on → tested on", ylim=(places[-1] + 0.7, -0.7))
    return figure
