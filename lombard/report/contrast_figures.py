"""Figures of the differences between systems, and between speakers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from lombard.analysis.psychometric import fit_curves
from lombard.report.figures import add_legend, grouped_places, house_style, one_panel, pen
from lombard.report.run import RunInfo
from lombard.report.wording import gender_label, printable


@house_style()
def change_figure(info: RunInfo, changes: Mapping[str, pd.DataFrame]) -> Figure:
    """Boxes of the speakers' changes, each (speaker, column)."""
    figure, axes = one_panel(info, "Each speaker's change", "change (points)")
    columns = list(dict.fromkeys(name for table in changes.values() for name in table))
    places, width = grouped_places(axes, columns, len(changes))
    for number, table in enumerate(changes.values()):
        line = {"color": pen(number + 1)[0]}  # The first colour is the reference's.
        axes.boxplot(
            [table[name].dropna() for name in table],
            positions=[places[number, columns.index(name)] for name in table],
            widths=0.8 * width,
            manage_ticks=False,
            boxprops=line,
            whiskerprops=line,
            capprops=line,
            medianprops=line | {"linewidth": 2},
            flierprops={"markeredgecolor": line["color"], "markersize": 3},
        )
    axes.axhline(0, color="grey", linewidth=0.8)
    add_legend(figure, {name: Patch(color=pen(n)[0]) for n, name in enumerate(changes, 1)})
    return figure


@house_style()
def gender_figure(info: RunInfo, tests: pd.DataFrame) -> Figure:
    """Each group's mean change, with its standard error."""
    title = "Mean change by gender, with standard errors"
    figure, axes = one_panel(info, title, "change (points)")
    whole = tests[tests["column"].isin(tests.loc[tests["group"] != "all", "column"])]
    labels = whole["system"] + "\nless " + whole["reference"]
    systems, groups = list(labels.unique()), list(whole["group"].unique())
    places, width = grouped_places(axes, systems, len(groups))
    axes.tick_params(axis="x", labelsize=8, labelrotation=30 * (len(systems) > 4))
    for label, row in zip(labels, whole.itertuples(), strict=True):
        number = groups.index(row.group)
        place = places[number, systems.index(label)]
        axes.bar(place, row.change, width, yerr=row.standard_error, color=pen(number)[0])
    axes.axhline(0, color="grey", linewidth=0.8)
    names = [gender_label(group) for group in groups]
    add_legend(figure, {name: Patch(color=pen(n)[0]) for n, name in enumerate(names)})
    return figure


@house_style()
def curve_figure(info: RunInfo, points: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Each system's SNRs and accuracies, and the curve through them."""
    figure, axes = one_panel(info, "Fitted psychometric curves", f"{info.measure} (%)")
    legend = {}
    for number, (label, (snrs, accuracies)) in enumerate(points.items()):
        (colour, marker), fine = pen(number), np.linspace(snrs.min(), snrs.max(), 60)
        axes.plot(fine, fit_curves(snrs, accuracies[None]).accuracy(fine)[0], color=colour)
        (legend[label],) = axes.plot(snrs, accuracies, marker, color=colour)
    axes.set(xlabel="SNR (dB)", ylim=(min(axes.get_ylim()[0], 0), 102))
    add_legend(figure, legend)
    return figure


@house_style()
def gain_figure(info: RunInfo) -> Figure:
    gains = np.array(list(info.gains.values()))
    figure, axes = one_panel(info, "Lombard gain: a tick is one speaker", "speakers", 3.4)
    edges = np.arange(np.floor(gains.min()), np.floor(gains.max()) + 2)
    axes.hist(gains, edges.tolist(), color=pen(0)[0], alpha=0.5, edgecolor="white")
    axes.plot(gains, 0 * gains, "|", color="black", markersize=16, clip_on=False)
    axes.set_xlabel(printable(f"Lombard over plain speech (dB); the mean is {gains.mean():.1f}"))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
