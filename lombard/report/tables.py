"""A run's summary, and its layout as conditions by SNR, apart from any medium."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from lombard.analysis.summary import CELL, PAIR
from lombard.report.run import RunInfo
from lombard.units import Decibels


@dataclass(frozen=True)
class AccuracyRow:
    train_condition: str
    test_condition: str
    cells: list[dict[str, Any] | None]  # The summary's row for each SNR that was tested.


@dataclass(frozen=True)
class AccuracyTable:
    snrs: list[Decibels]
    rows: list[AccuracyRow]

    @classmethod
    def of(cls, summary: pd.DataFrame) -> "AccuracyTable":
        snrs = sorted(set(summary["snr_db"]))
        rows = []
        for (train, test), tested in summary.groupby(PAIR, sort=False):
            cells = {
                cell["snr_db"]: {name: value for name, value in cell.items() if pd.notna(value)}
                for cell in tested.to_dict("records")
            }
            rows.append(AccuracyRow(train, test, [cells.get(snr) for snr in snrs]))
        return cls(snrs, rows)


@dataclass(frozen=True)
class SpeakerTable:
    train_condition: str
    test_condition: str
    accuracies: dict[str, list[float | None]]  # For each speaker, at each SNR.

    @classmethod
    def of(cls, speakers: pd.DataFrame, row: AccuracyRow, snrs: list[Decibels]) -> "SpeakerTable":
        pair = row.train_condition, row.test_condition
        tested = speakers.groupby(PAIR).get_group(pair)
        accuracy = tested.set_index(["speaker", "snr_db"])["accuracy"].to_dict()
        # Shorter names first puts s2 before s10.
        names = sorted(set(tested["speaker"]), key=lambda name: (len(name), name))
        return cls(*pair, {name: [accuracy.get((name, snr)) for snr in snrs] for name in names})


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
    published = [figures.get(cell) for cell in summary[CELL].itertuples(index=False, name=None)]
    if any(figure is not None for figure in published):
        summary["published"] = pd.Series(published, index=summary.index, dtype=float)
    return info, summary
