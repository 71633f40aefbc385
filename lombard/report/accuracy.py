"""The report's tables and figures of accuracy itself."""

import math
from collections.abc import Iterator

import pandas as pd

from lombard.analysis.intervals import accuracy_percent, standard_error
from lombard.report.bars import bar_figure, column_bars
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section, Table
from lombard.report.snr_figures import accuracy_figure
from lombard.report.tables import ROW, AccuracyTable
from lombard.report.wording import gender_label, interval_label, row_label


def finite_columns(summary: pd.DataFrame) -> dict[str, float]:
    pairs = summary.sort_values("place")[["column", "snr_db"]].to_numpy()
    return {column: snr for column, snr in pairs if math.isfinite(snr)}


def accuracy_section(info: RunInfo, summary: pd.DataFrame) -> Section:
    """From an arranged summary. A cell's later lines are its interval and the published figure."""
    accuracies = AccuracyTable.of(summary)

    def printed(cell: dict | None) -> str:
        if cell is None:
            return "not run"
        text = (
            f"{cell['accuracy']:.1f}\n{interval_label(cell['accuracy_low'], cell['accuracy_high'])}"
        )
        return text + (f"\npublished {cell['published']:.1f}" if "published" in cell else "")

    rows = [
        [
            row.train_condition,
            f"{row.test_condition} {row.variant}".strip(),
            *map(printed, row.cells),
        ]
        for row in accuracies.rows
    ]
    caption = f"{info.measure.capitalize()} in percent, with its 95% interval"
    header = [info.system_heading, "Tested on", *accuracies.columns]
    data = summary.drop(columns=["place", "test_place", "train_place"], errors="ignore")
    note = (
        "The intervals treat each utterance as one observation. They allow for the choice of test "
        "utterances, and not for other speakers, other training data or another seed."
    )
    note += f" Published figures: {info.published_source}" * ("published" in summary)
    blocks: list[Table | Drawing | str] = [Table("accuracy", caption, header, rows, data, 2), note]
    if not info.by_snr:
        return Section(
            "accuracy", "Accuracy", [*blocks, Drawing("accuracy", bar_figure(info, summary))]
        )
    if len(accuracies.columns) > 1:
        blocks.append(Drawing("accuracy_curves", accuracy_figure(info, summary)))
    labels = [row_label(*row.key) for row in accuracies.rows]
    heights, low, high = (
        pd.DataFrame(
            [[(c or {}).get(name, math.nan) for c in r.cells] for r in accuracies.rows],
            labels,
            accuracies.columns,
        )
        for name in ("accuracy", "accuracy_low", "accuracy_high")
    )
    bars = column_bars(
        info, "Accuracy with 95% intervals", f"{info.measure} (%)", heights, (low, high)
    )
    return Section("accuracy", "Accuracy", [*blocks, Drawing("accuracy_bars", bars)])


def gender_section(info: RunInfo, results: pd.DataFrame, order: list[tuple]) -> Iterator[Section]:
    """From arranged rows of results that have one column, as Table 4 of Marxer et al."""
    genders = results.groupby(results["speaker"].map(info.genders))
    if results["column"].nunique() > 1 or genders.ngroups < 2:
        return
    data, rows = [], []
    for group, own in [("overall", results), *genders]:
        rows.append([gender_label(group)])
        for key in order:
            scored, errors = own.loc[
                (own[ROW] == list(key)).all(axis=1), ["scored", "errors"]
            ].T.to_numpy()
            if not scored.sum():
                rows[-1].append("not run")
                continue
            cell = accuracy_percent(scored.sum(), errors.sum()), standard_error(scored, errors)
            data.append((group, row_label(*key), *cell))
            rows[-1].append("{:.1f} ({:.1f})".format(*cell))
    table = pd.DataFrame(data, columns=["group", "system", "accuracy", "standard_error"])
    caption = f"{info.measure.capitalize()} in percent (standard error over utterances)"
    header = ["Speakers", *(row_label(*key) for key in order)]
    yield Section("genders", "By gender", [Table("genders", caption, header, rows, table)])
