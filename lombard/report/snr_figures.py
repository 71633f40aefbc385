"""Figures of accuracy against SNR."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lombard.report.figures import add_legend, house_style, one_panel, pen
from lombard.report.run import RunInfo
from lombard.report.tables import ROW
from lombard.report.wording import pair_label, snr_label
from lombard.units import Decibels

_MIN_SPEAKERS_FOR_BOX = 5


@house_style()
def accuracy_figure(info: RunInfo, summary: pd.DataFrame) -> Figure:
    """Accuracy against SNR with its intervals, and any published figures."""
    positions = _snr_positions(sorted(set(summary["snr_db"])))
    figure, axes = _snr_axes(info, "Accuracy with 95% intervals", positions)
    pairs = list(summary.groupby(ROW, sort=False))
    spread = 0.012 * (max(positions.values()) - min(positions.values()) or 1)
    legend: list[tuple[Artist, str]] = []
    for index, (pair, cells) in enumerate(pairs):
        colour, marker = pen(index)
        # Nudged sideways, so that one interval does not hide another.
        x = cells["snr_db"].map(positions).to_numpy() + spread * (index - (len(pairs) - 1) / 2)
        y = cells["accuracy"].to_numpy()
        noisy = np.isfinite(cells["snr_db"].to_numpy())
        axes.plot(x[noisy], y[noisy], color=colour)
        margins = [y - cells["accuracy_low"], cells["accuracy_high"] - y]
        axes.errorbar(x, y, margins, fmt=marker, color=colour, markersize=5, capsize=3)
        legend.append((Line2D([], [], color=colour, marker=marker), pair_label(*pair)))
        if "published" in cells:
            published = cells["published"].to_numpy()
            axes.plot(x[noisy], published[noisy], ":", color=colour, linewidth=1)
            axes.plot(x, published, marker, color=colour, markersize=5, fillstyle="none")
    if "published" in summary:
        dotted = Line2D([], [], color="grey", linestyle=":", marker="o", fillstyle="none")
        legend.append((dotted, "published"))
    _finish(figure, axes, legend, summary["accuracy_low"].min())
    return figure


@house_style()
def speaker_figure(info: RunInfo, summary: pd.DataFrame, speakers: pd.DataFrame) -> Figure:
    """A dot for each speaker and, where there are enough, a box for their quartiles."""
    positions = {snr: float(index) for index, snr in enumerate(sorted(set(summary["snr_db"])))}
    figure, axes = _snr_axes(info, "Accuracy of each speaker", positions)
    pairs = list(summary[ROW].drop_duplicates().itertuples(index=False, name=None))
    width = 0.8 / max(len(pairs), 2)
    by_pair = speakers.groupby(ROW)
    legend: list[tuple[Artist, str]] = []
    for index, pair in enumerate(pairs):
        colour, marker = pen(index)
        for snr, cell in by_pair.get_group(pair).groupby("snr_db"):
            x = positions[snr] + width * (index - (len(pairs) - 1) / 2)
            y = cell["accuracy"].to_numpy()
            scatter = 0.7 * width * ((np.arange(len(y)) + 0.5) / len(y) - 0.5)
            axes.plot(x + scatter, y, marker, color=colour, markersize=4, alpha=0.6, mew=0)
            if len(y) >= _MIN_SPEAKERS_FOR_BOX:
                low, median, high = np.percentile(y, [25, 50, 75])
                box = axes.bar(x, high - low, 0.85 * width, low, fill=False, edgecolor=colour)
                box[0].sticky_edges.y.clear()
                axes.hlines(median, x - 0.425 * width, x + 0.425 * width, colour, linewidth=2)
        legend.append((Line2D([], [], color=colour, marker=marker, ls=""), pair_label(*pair)))
    axes.set_xlim(-0.5, len(positions) - 0.5)
    _finish(figure, axes, legend, speakers["accuracy"].min())
    return figure


def _snr_positions(snrs: Sequence[Decibels]) -> dict[Decibels, float]:
    """Finite SNRs lie to scale, and clean speech stands apart on their right."""
    finite = [snr for snr in snrs if math.isfinite(snr)] or [0.0]
    clean = finite[-1] + ((finite[-1] - finite[0]) / 4 or 1)
    return {snr: snr if math.isfinite(snr) else clean for snr in snrs}


def _snr_axes(info: RunInfo, title: str, positions: dict[Decibels, float]) -> tuple[Figure, Axes]:
    figure, axes = one_panel(info, title, f"{info.measure} (%)")
    axes.set_xticks(list(positions.values()), [snr_label(snr) for snr in positions])
    axes.set_xlabel("SNR")
    if len(positions) == 1:
        (only,) = positions.values()
        axes.set_xlim(only - 0.1, only + 0.1)
    return figure, axes


def _finish(
    figure: Figure, axes: Axes, legend: Sequence[tuple[Artist, str]], lowest: float
) -> None:
    axes.set_ylim(min(0.0, lowest) - 2, 102)
    add_legend(figure, {label: handle for handle, label in legend})
