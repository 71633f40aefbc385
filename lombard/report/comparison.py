"""How well each simulation predicts the real recordings: figures and verdicts."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from lombard.analysis.comparison import Verdict, speaker_means
from lombard.analysis.summary import AVERAGE, UNADAPTED
from lombard.report.bars import bar_figure
from lombard.report.figures import house_style, panels, pen
from lombard.report.run import RunInfo
from lombard.report.tables import arrange, main_rows
from lombard.report.wording import printable

COMPARISONS_FILE = "comparisons.csv"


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
    labels = [
        f"{train}, " * several + task + ", MLLR" * (mllr == AVERAGE)
        for train, task, mllr in own[["train_condition", "task", "mllr"]].to_numpy()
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
