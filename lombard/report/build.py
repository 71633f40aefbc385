"""Everything that derives from a run's results."""

from pathlib import Path

import pandas as pd

from lombard.analysis.comparison import compare
from lombard.analysis.summary import summarise, summarise_speakers
from lombard.report.acoustics import read_acoustics
from lombard.report.board import log_accuracy
from lombard.report.comparison import COMPARISONS_FILE, verdict_rows
from lombard.report.page import write_page
from lombard.report.run import RunInfo, read_results
from lombard.report.spreadsheet import write_csv
from lombard.report.tables import annotate

SUMMARY_FILE = "summary.csv"
REPORT_FILE = "report.html"


def write_report(folder: Path) -> pd.DataFrame:
    """Write summary.csv, report.html and tensorboard/accuracy/, and return the summary.

    Only the folder's run.json, results.csv and acoustics.csv are read, so this works anywhere.
    """
    info = RunInfo.read(folder)
    results = read_results(folder)
    info, summary = annotate(info, summarise(results))
    write_csv(folder / SUMMARY_FILE, summary)
    if len(comparisons := _comparisons(info, results)):
        write_csv(
            folder / COMPARISONS_FILE,
            comparisons.assign(margin=info.margin, synthetic=info.synthetic),
        )
    write_page(folder / REPORT_FILE, info, summary, results, comparisons, read_acoustics(folder))
    log_accuracy(folder, info, summary)
    return summary


def read_verdicts(folder: Path) -> list[list[str]]:
    """For each system, the simulations that match, that differ, and that cannot be told."""
    info = RunInfo.read(folder)
    if not info.simulations or not len(comparisons := _comparisons(info, read_results(folder))):
        return []
    return verdict_rows(info, comparisons)


def _comparisons(info: RunInfo, results: pd.DataFrame) -> pd.DataFrame:
    if not info.simulations:
        return pd.DataFrame()
    return compare(summarise_speakers(results), info.simulations, info.margin)
