"""A run's summary, and its layout in rows and columns, apart from any medium."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lombard.analysis.summary import AVERAGE, PAIR, UNADAPTED
from lombard.report.run import RunInfo
from lombard.report.wording import snr_label

ROW = [*PAIR, "variant"]


def main_rows(info: RunInfo, table: pd.DataFrame) -> pd.DataFrame:
    """Other weights, and the single adaptations behind an average, are left to the CSV files."""
    shown = table["mllr"].isin([UNADAPTED, AVERAGE])
    return table[shown & (table["grammar_weight"] == info.grammar_weight)]


def arrange(info: RunInfo, table: pd.DataFrame) -> pd.DataFrame:
    """Cells in the order of reading, with the `column` of each, and its row's `variant`.

    The columns are the SNRs or, where conditions have their own scenes, the tasks.
    """
    table = main_rows(info, table)
    named = info.by_snr and len(info.tasks) > 1
    seen = (table["modality"] != "audio").any()
    variants = [
        ", ".join([modality] * int(seen) + [task] * named + ["MLLR"] * (mllr == AVERAGE))
        for modality, task, mllr in table[["modality", "task", "mllr"]].to_numpy()
    ]
    table = table.assign(variant=variants)
    if info.by_snr:
        return table.assign(column=table["snr_db"].map(snr_label), place=table["snr_db"])
    order = {name: place for place, name in enumerate(info.conditions)}
    table = table.assign(
        column=table["task"],
        place=table["task"].map({name: place for place, name in enumerate(info.tasks)}),
        test_place=("test " + table["test_condition"]).map(order),
        train_place=("train " + table["train_condition"]).map(order),
    )
    return table.sort_values(["test_place", "train_place", "variant"], kind="stable")


@dataclass(frozen=True)
class AccuracyRow:
    train_condition: str
    test_condition: str
    variant: str
    cells: list[dict[str, Any] | None]  # The summary's row for each column that was tested.

    @property
    def key(self) -> tuple[str, str, str]:
        return self.train_condition, self.test_condition, self.variant


@dataclass(frozen=True)
class AccuracyTable:
    columns: list[str]
    rows: list[AccuracyRow]

    @classmethod
    def of(cls, summary: pd.DataFrame) -> "AccuracyTable":
        """From a summary that has been arranged."""
        columns = list(summary.sort_values("place")["column"].unique())
        rows = []
        for (train, test, variant), tested in summary.groupby(ROW, sort=False):
            cells = {
                cell["column"]: {name: value for name, value in cell.items() if pd.notna(value)}
                for cell in tested.to_dict("records")
            }
            rows.append(AccuracyRow(train, test, variant, [cells.get(name) for name in columns]))
        return cls(columns, rows)


@dataclass(frozen=True)
class SpeakerTable:
    row: AccuracyRow
    accuracies: dict[str, list[float | None]]  # For each speaker, in each column.

    @classmethod
    def of(cls, speakers: pd.DataFrame, row: AccuracyRow, columns: list[str]) -> "SpeakerTable":
        tested = speakers.groupby(ROW).get_group(row.key)
        accuracy = tested.set_index(["speaker", "column"])["accuracy"].to_dict()
        # Shorter names first puts s2 before s10.
        names = sorted(set(tested["speaker"]), key=lambda name: (len(name), name))
        return cls(row, {name: [accuracy.get((name, c)) for c in columns] for name in names})


def annotate(info: RunInfo, summary: pd.DataFrame) -> tuple[RunInfo, pd.DataFrame]:
    """Give the summary what only `info` knows, and mark both synthetic if either is.

    The summary gains `partial`, `missing_systems` and, if any of its cells has one, `published`.
    """
    info = replace(info, synthetic=bool(info.synthetic or summary["synthetic"].any()))
    summary = summary.assign(
        synthetic=info.synthetic,
        partial=info.missing_systems > 0,
        missing_systems=info.missing_systems,
    )
    figures = {
        (figure.train_condition, figure.test_condition, figure.snr_db): figure.accuracy
        for figure in info.published
    }
    cells = summary[[*PAIR, "snr_db"]].itertuples(index=False, name=None)
    published = [figures.get(cell) for cell in cells]
    if any(figure is not None for figure in published):
        summary["published"] = pd.Series(published, index=summary.index, dtype=float)
    return info, summary
