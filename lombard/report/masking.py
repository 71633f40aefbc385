"""glimpses.csv, and how far the masking that it measures explains accuracy."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lombard.analysis.paired import (
    FEWEST_SPEAKERS,
    FEWEST_TO_RESAMPLE,
    resampled_interval,
    resampled_weights,
)
from lombard.report.bars import column_bars
from lombard.report.figures import house_style, panels, pen
from lombard.report.run import RunInfo
from lombard.report.sections import NO_VALUE, Drawing, Section, Table
from lombard.report.spreadsheet import read_table
from lombard.report.tables import ROW
from lombard.report.wording import printable, provenance, row_label, snr_label

GLIMPSES_FILE = "glimpses.csv"
GLIMPSE_COLUMNS = {
    "test_condition": str,
    "snr_db": float,
    "speaker": str,
    "utterance": str,
    "glimpses": float,
}
_AXIS = "glimpse proportion (%)"
_MOST_PANELS = 5


def read_glimpses(folder: Path) -> pd.DataFrame | None:
    return read_table(folder / GLIMPSES_FILE, GLIMPSE_COLUMNS)


def masking_section(
    info: RunInfo, glimpses: pd.DataFrame, results: pd.DataFrame, speakers: pd.DataFrame
) -> Iterator[Section]:
    """Of the utterances that were tested. `speakers` is arranged."""
    cell = ["test_condition", "snr_db"]
    tested = glimpses.merge(results[[*cell, "utterance"]].drop_duplicates())
    if tested.empty:
        return
    means = tested.groupby(cell, as_index=False)["glimpses"].mean()
    order = [
        name for name in speakers["test_condition"].unique() if name in {*means["test_condition"]}
    ]
    grid = means.pivot(index="test_condition", columns="snr_db", values="glimpses").loc[order]
    grid = grid.rename(columns=snr_label)
    rows = [
        [str(n), *(NO_VALUE if np.isnan(v) else f"{v:.1f}" for v in r)] for n, r in grid.iterrows()
    ]
    caption = "Cells of the ratemap in which speech is 3 dB or more above the noise, in percent"
    blocks: list[Table | Drawing | str] = [
        Table("glimpses", caption, ["Tested on", *grid], rows, means)
    ]
    if info.by_snr:
        blocks.append(
            Drawing("glimpses", column_bars(info, "Mean glimpse proportion", _AXIS, grid))
        )
        own = tested.groupby([*cell, "speaker"], as_index=False)["glimpses"].mean()
        points = speakers[speakers["modality"] != "video"].merge(own)
        systems = list(points.groupby(ROW, sort=False))
        blocks += _explanations(info, dict(systems[:_MOST_PANELS]))
        blocks += [f"Only the first {_MOST_PANELS} systems are drawn."] * (
            len(systems) > _MOST_PANELS
        )
    yield Section("glimpses", "Glimpses", blocks)


def _explanations(info: RunInfo, rows: dict[tuple, pd.DataFrame]) -> Iterator[Drawing | str]:
    count = min((own["speaker"].nunique() for own in rows.values()), default=0)
    if count < FEWEST_SPEAKERS:
        yield f"A regression needs {FEWEST_SPEAKERS} speakers or more, and there are {count}."
        return
    yield Drawing(
        "glimpses_and_accuracy",
        _scatter_figure(info, rows),
        "A point is one speaker at one SNR. The line's 95% band comes from resampling speakers, "
        f"and needs {FEWEST_TO_RESAMPLE}; there are {count}.",
    )
    first, *others = rows
    if others:
        caption = f"An arrow is one speaker, and starts at {row_label(*first)}."
        yield Drawing("speaker_arrows", _arrow_figure(info, rows[first], others, rows), caption)


@house_style()
def _scatter_figure(info: RunInfo, rows: dict[tuple, pd.DataFrame]) -> Figure:
    figure, by_row = panels(info, "Accuracy against glimpses", [row_label(*key) for key in rows])
    for number, (own, axes) in enumerate(zip(rows.values(), by_row.values(), strict=True)):
        colour = pen(number)[0]
        axes.plot(own["glimpses"], own["accuracy"], "o", color=colour, ms=3, alpha=0.6, mew=0)
        if own["glimpses"].std() > 0 and own["accuracy"].std() > 0:
            _draw_regression(axes, own, colour)
        axes.set_xlabel(_AXIS)
        axes.set_title(axes.get_title("left"), fontsize=9)
        axes.sharex(figure.axes[0])
    figure.axes[0].set_ylabel(printable(f"{info.measure} (%)"))
    return figure


def regression_band(points: pd.DataFrame, at: np.ndarray) -> tuple[np.ndarray, ...]:
    """Accuracy by least squares at these glimpse proportions, and its 95% limits."""
    owners, names = pd.factorize(points["speaker"])
    weights = resampled_weights(len(names))[:, owners]
    weights /= weights.sum(1, keepdims=True)
    x, y = points["glimpses"].to_numpy(), points["accuracy"].to_numpy()
    centre, level = weights @ x, weights @ y
    slope = (weights @ (x * y) - centre * level) / (weights @ x**2 - centre**2).clip(1e-9)
    lines = level[:, None] + slope[:, None] * (at - centre[:, None])
    return lines[0], *resampled_interval(lines, len(names))


def _draw_regression(axes: Axes, points: pd.DataFrame, colour: str) -> None:
    at = np.linspace(points["glimpses"].min(), points["glimpses"].max(), 20)
    line, low, high = regression_band(points, at)
    axes.plot(at, line, color=colour)
    axes.fill_between(at, low, high, color=colour, alpha=0.2, linewidth=0)
    label = f"r = {points['glimpses'].corr(points['accuracy']):.2f}"
    axes.annotate(label, (0.97, 0.03), xycoords="axes fraction", ha="right")


@house_style()
def _arrow_figure(
    info: RunInfo, start: pd.DataFrame, others: Sequence[tuple], rows: dict[tuple, pd.DataFrame]
) -> Figure:
    snrs = sorted(set(start["snr_db"]))
    shown = list(dict.fromkeys([snrs[0], snrs[len(snrs) // 2], snrs[-1]]))
    figure = Figure(figsize=(8.5, 0.6 + 2.6 * len(others)))
    figure.suptitle(f"Each speaker's move ({provenance(info)})", x=0.01, ha="left", fontsize=11)
    grid = figure.subplots(len(others), len(shown), sharex=True, sharey=True, squeeze=False)
    for number, (key, row) in enumerate(zip(others, grid, strict=True), start=1):
        both = start.merge(rows[key], on=["speaker", "snr_db"], suffixes=("", "_end"))
        for snr, axes in zip(shown, row, strict=True):
            own = both[both["snr_db"] == snr]
            tails = own[["glimpses", "accuracy"]].to_numpy()
            heads = own[["glimpses_end", "accuracy_end"]].to_numpy()
            style = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.006}
            axes.quiver(*tails.T, *(heads - tails).T, color=pen(number)[0], alpha=0.7, **style)
            axes.update_datalim(heads)
            axes.autoscale_view()
            axes.set_title(printable(f"{row_label(*key)}, {snr_label(snr)}"), fontsize=8)
    figure.supxlabel(_AXIS, fontsize=10)
    figure.supylabel(printable(f"{info.measure} (%)"), fontsize=10)
    return figure
