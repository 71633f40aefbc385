"""The files of `lombard analyze`."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lombard.analysis.effect import MEASURES
from lombard.analysis.paired import FEWEST_SPEAKERS
from lombard.report.build import REPORT_FILE, SUMMARY_FILE
from lombard.report.export import export
from lombard.report.figures import house_style, pen
from lombard.report.page import write_page
from lombard.report.sections import Drawing, Section, Table, p_value, with_interval
from lombard.report.spreadsheet import write_csv
from lombard.report.wording import SYNTHETIC_CAUTION, speech_label

UTTERANCES_FILE, SPEAKERS_FILE = "utterances.csv", "speakers.csv"
_PANELS_IN_A_ROW = 3


def effect_table(summary: pd.DataFrame) -> Table:
    rows = [
        [
            f"{MEASURES[row.measure].label} ({MEASURES[row.measure].unit})",
            *(f"{row.noise_level:g}", f"{row.plain:.1f}", f"{row.lombard:.1f}"),
            f"{with_interval(row.change, row.low, row.high)} {MEASURES[row.measure].change_unit}",
            *(str(row.speakers), p_value(row.p)),
        ]
        for row in summary.itertuples()
    ]
    header = ["Measure", "Noise (dB)", "Plain", "Lombard", "Change (95%)", "Speakers", "p"]
    return Table("lombard_effect", "The Lombard effect", header, rows, summary)


def write_effects(
    folder: Path, tables: dict[str, pd.DataFrame], notes: list[str], synthetic: bool
) -> None:
    """`tables` has those of utterances, speakers and the summary, by file name."""
    for name, table in tables.items():
        write_csv(folder / name, table.assign(synthetic=synthetic))
    summary, label = tables[SUMMARY_FILE], speech_label(synthetic)
    method = (
        "Plain and Lombard are means over all the speech. The change is the mean of each "
        "speaker's, over the sentences that they say in both styles. Its interval and "
        f"t-test are over speakers, and need {FEWEST_SPEAKERS}; "
        f"there are {summary['speakers'].max()}."
    )
    figure = Drawing(
        "speaker_effects", _speaker_figure(tables[SPEAKERS_FILE], label), "A line is one speaker."
    )
    sections = [
        Section("effect", "Means", [effect_table(summary), method]),
        Section("speakers", "Speakers", [figure]),
        Section("notes", "Notes", notes),
    ]
    cautions = [f"{SYNTHETIC_CAUTION}."] * synthetic
    write_page(folder / REPORT_FILE, "The Lombard effect", label, cautions, sections)
    export(folder, sections, label)


@house_style()
def _speaker_figure(speakers: pd.DataFrame, label: str) -> Figure:
    measures, levels = speakers.groupby("measure", sort=False), sorted({*speakers["noise_level"]})
    rows = math.ceil(measures.ngroups / _PANELS_IN_A_ROW)
    figure = Figure(figsize=(8.5, 0.4 + 2.3 * rows))
    figure.suptitle(f"Each speaker in each style ({label})", x=0.01, ha="left", fontsize=11)
    for number, (name, own) in enumerate(measures, start=1):
        axes, measure = figure.add_subplot(rows, _PANELS_IN_A_ROW, number), MEASURES[name]
        lombard = own.pivot(index="speaker", columns="noise_level", values="lombard")
        lines = np.column_stack(
            [own.groupby("speaker")["plain"].mean(), lombard.reindex(columns=levels)]
        )
        axes.plot(lines.T, "o-", color=pen(0)[0], alpha=0.45, linewidth=1, markersize=3)
        axes.set_xticks(range(len(levels) + 1), ["plain", *(f"in {n:g} dB" for n in levels)])
        axes.set_title(f"{measure.label} ({measure.unit})", fontsize=10)
        axes.margins(x=0.2)
    return figure
