"""Everything that derives from a run's results."""

from pathlib import Path

import pandas as pd

from lombard.analysis.summary import summarise
from lombard.report.board import log_accuracy
from lombard.report.page import write_page
from lombard.report.run import RunInfo, read_results
from lombard.report.spreadsheet import write_csv
from lombard.report.tables import annotate

SUMMARY_FILE = "summary.csv"
REPORT_FILE = "report.html"


def write_report(folder: Path) -> pd.DataFrame:
    """Write summary.csv, report.html and tensorboard/accuracy/, and return the summary.

    Only the folder's run.json and results.csv are read, so this can be repeated anywhere.
    """
    info = RunInfo.read(folder)
    results = read_results(folder)
    info, summary = annotate(info, summarise(results))
    write_csv(folder / SUMMARY_FILE, summary)
    write_page(folder / REPORT_FILE, info, summary, results)
    log_accuracy(folder, info, summary)
    return summary
