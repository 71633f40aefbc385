"""acoustics.csv: the power of utterances and the formants of their vowels, and their figures."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lombard.report.figures import house_style, panels, pen
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section
from lombard.report.spreadsheet import read_table
from lombard.report.wording import printable

ACOUSTICS_FILE = "acoustics.csv"
# A row is an utterance with its power, or, if it has a `vowel`, one of those with its formants.
ACOUSTIC_COLUMNS = {
    **dict.fromkeys(("condition", "task", "speaker", "utterance", "vowel"), str),
    **dict.fromkeys(("start", "power_db", "f1", "f2"), float),
}
_BIN_DECIBELS = 1.0


def read_acoustics(folder: Path) -> pd.DataFrame | None:
    return read_table(folder / ACOUSTICS_FILE, ACOUSTIC_COLUMNS)


def voice_section(info: RunInfo, table: pd.DataFrame) -> Section:
    figures = (
        Drawing("power", power_figure(info, table)),
        Drawing("formants", formant_figure(info, table)),
    )
    note = "Words and vowels are placed by the recogniser's alignment with the transcript."
    return Section("voices", "Voices", [*figures, note])


@house_style()
def power_figure(info: RunInfo, table: pd.DataFrame) -> Figure:
    table = table[table["vowel"] == ""]
    edges = np.arange(
        math.floor(table["power_db"].min()), table["power_db"].max() + 2, _BIN_DECIBELS
    )
    figure, by_task = panels(info, "Power of the utterances", list(table["task"].unique()))
    for task, axes in by_task.items():
        for number, (condition, own) in enumerate(table.groupby("condition", sort=False)):
            counts, _ = np.histogram(own.loc[own["task"] == task, "power_db"], edges)
            axes.stairs(
                counts, edges, color=pen(number)[0], linewidth=1.8, label=printable(condition)
            )
        axes.set(xlabel="power of the words (dB re full scale)", ylabel="utterances")
    axes.legend()
    return figure


@house_style()
def formant_figure(info: RunInfo, table: pd.DataFrame) -> Figure:
    """Each vowel's mean, joined to its neighbours around the vowel space."""
    figure, by_task = panels(info, "Vowel formants", list(table["task"].unique()))
    vowels = table[table["vowel"] != ""].dropna(subset=["f1", "f2"])
    for number, (condition, own) in enumerate(vowels.groupby("condition", sort=False)):
        colour, marker = pen(number)
        for task, tokens in own.groupby("task"):
            means = tokens.groupby("vowel")[["f1", "f2"]].mean()
            offsets = means / means.mean() - 1
            ring = means.iloc[np.argsort(np.arctan2(offsets["f2"], offsets["f1"]).to_numpy())]
            closed, axes = pd.concat([ring, ring[:1]]), by_task[task]
            axes.plot(
                closed["f1"], closed["f2"], marker=marker, color=colour, label=printable(condition)
            )
            for vowel, place in means.iterrows() if number == 0 else ():
                axes.annotate(printable(f"/{vowel}/"), place, (-18, 4), textcoords="offset points")
            axes.set(xlabel="F1 (Hz)", ylabel="F2 (Hz)")
            axes.margins(0.12)
            axes.legend()
    return figure
