"""Figures of bars."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lombard.report.figures import add_legend, grouped_places, house_style, one_panel, panels, pen
from lombard.report.run import RunInfo
from lombard.report.tables import ROW, AccuracyTable
from lombard.report.wording import printable

_INCHES_A_BAR = 0.26


@house_style()
def column_bars(
    info: RunInfo,
    title: str,
    ylabel: str,
    heights: pd.DataFrame,
    limits: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> Figure:
    """A group of upright bars for each column of `heights`, and a colour for each row."""
    figure, axes = one_panel(info, title, ylabel, 4.0)
    places, width = grouped_places(axes, list(heights), len(heights))
    legend = {}
    for number, (label, row) in enumerate(heights.iterrows()):
        colour = pen(number)[0]
        hatch = "///" * sum(pen(earlier)[0] == colour for earlier in range(number))
        bars = axes.bar(places[number], row, width, color=colour, hatch=hatch, edgecolor="white")
        legend[str(label)] = bars[0]
    if limits is not None:
        low, high = (each.to_numpy().ravel() for each in limits)
        axes.vlines(places.ravel(), low, high, "black", lw=1)
    axes.set_xlabel("SNR")
    add_legend(figure, legend)
    return figure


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
