"""How well each simulation predicts the real recordings: figures and verdicts."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from lombard.analysis.comparison import Verdict, speaker_means
from lombard.analysis.summary import AVERAGE, UNADAPTED
from lombard.report.bars import bar_figure
from lombard.report.figures import house_style, panels, pen
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section, Table, with_interval
from lombard.report.tables import arrange, main_rows
from lombard.report.wording import printable

COMPARISONS_FILE = "comparisons.csv"


def comparison_section(info: RunInfo, speakers: pd.DataFrame, comparisons: pd.DataFrame) -> Section:
    header, verdicts = (
        ["System", "Match", "Differ", "Too little data to tell"],
        verdict_rows(info, comparisons),
    )
    caption = f"Simulations within ±{info.margin:g} points of the real accuracy"
    main = main_comparisons(info, comparisons)
    rows = [
        [
            *(row.system, row.real, row.simulated),
            *(f"{row.real_accuracy:.1f}", f"{row.simulated_accuracy:.1f}"),
            with_interval(row.difference, row.difference_low, row.difference_high),
            row.verdict,
        ]
        for row in main.itertuples()
    ]
    names = ["System", "Real", "Simulated", "Real", "Simulated", "Difference (90%)", "Verdict"]
    figures = list(speaker_bar_figures(info, speakers))
    if len(sweep := swept(comparisons)):
        figures.append(weight_figure(info, sweep))
    blocks: list[Table | Drawing | str] = [
        Table("verdicts", caption, header, verdicts, pd.DataFrame(verdicts, columns=header), 4),
        "A simulation matches if the whole 90% interval of its difference, paired by speaker, lies "
        "within the margin, and differs if the whole interval lies outside it. With fewer than "
        "three speakers there is no interval, and a real accuracy below the margin is too low for "
        "a match to mean anything. No allowance is made for the number of comparisons.",
        Table("comparisons", "Means over speakers, in percent", names, rows, main, 3),
        *(Drawing(f"simulations_{n}", figure) for n, figure in enumerate(figures, start=1)),
    ]
    return Section("simulations", "Which simulations predict the real recordings?", blocks)


def speaker_bar_figures(info: RunInfo, speakers: pd.DataFrame) -> Iterator[Figure]:
    """One of the conditions that are tested only unadapted, and one of those also under MLLR."""
    means = arrange(info, speaker_means(speakers))
    adapted = means["test_condition"].isin(means.loc[means["mllr"] == AVERAGE, "test_condition"])
    families = {name: real for real, own in info.simulations.items() for name in (real, *own)}
    for part in (means[~adapted], means[adapted]):
        if len(part):
            yield bar_figure(
                info, part, title="Mean over speakers, with 90% intervals", families=families
            )


def swept(comparisons: pd.DataFrame) -> pd.DataFrame:
    """The unadapted comparisons that were made at several weights."""
    own = comparisons[comparisons["mllr"] == UNADAPTED]
    weights = own.groupby(["train_condition", "task", "simulated"])["grammar_weight"]
    return own[weights.transform("nunique") > 1].sort_values("grammar_weight", kind="stable")


@house_style()
def weight_figure(info: RunInfo, sweep: pd.DataFrame) -> Figure:
    figure, by_real = panels(
        info, "Simulation accuracy: 0 is perfect", list(sweep["real"].unique())
    )
    several = sweep["train_condition"].nunique() > 1
    for real, own in sweep.groupby("real"):
        axes = by_real[real]
        lines = own.groupby(["train_condition", "task", "simulated"], sort=False)
        for number, ((train, task, simulated), line) in enumerate(lines):
            colour, marker = pen(number)
            shown = line["simulation_accuracy"].where(line["real_accuracy"] > info.margin)
            label = printable(f"{simulated}, {task}" + f", trained on {train}" * several)
            axes.plot(
                line["grammar_weight"],
                shown,
                color=colour,
                marker=marker,
                label=label,
            )
        axes.set(
            xlabel=f"language-model weight (real accuracy over {info.margin:g}%)",
            ylabel="|real − simulated| / real",
        )
        axes.legend()
    axes.set_ylim(bottom=0)
    return figure


def main_comparisons(info: RunInfo, comparisons: pd.DataFrame) -> pd.DataFrame:
    """At the study's own weight, with a `system` label for each."""
    own = main_rows(info, comparisons)
    several = own["train_condition"].nunique() > 1
    names = own[["train_condition", "task", "mllr", "modality"]].to_numpy()
    labels = [
        f"{train}, " * several
        + task
        + ", MLLR" * (mllr == AVERAGE)
        + f", {modality}" * (modality != "audio")
        for train, task, mllr, modality in names
    ]
    return own.assign(system=labels).sort_values("system", kind="stable")


def verdict_rows(info: RunInfo, comparisons: pd.DataFrame) -> list[list[str]]:
    """For each system, and each weight that was swept: the simulations under each `Verdict`."""
    sweep = swept(comparisons).query("grammar_weight != @info.grammar_weight")
    several = sweep["train_condition"].nunique() > 1
    names = sweep[["train_condition", "task", "grammar_weight"]].to_numpy()
    labels = [
        f"{train}, " * several + f"{task} at weight {weight:g}" for train, task, weight in names
    ]
    table = pd.concat([main_comparisons(info, comparisons), sweep.assign(system=labels)])
    return [
        [system, *(", ".join(own.loc[own["verdict"] == v.value, "simulated"]) for v in Verdict)]
        for system, own in table.groupby("system", sort=False)
    ]
