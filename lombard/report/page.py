"""report.html: one page that needs no other file."""

import base64
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from lombard.analysis.summary import ADAPTATIONS, summarise_speakers
from lombard.files import atomic_write
from lombard.report import wording
from lombard.report.bars import bar_figure
from lombard.report.figures import accuracy_figure, speaker_figure, to_svg
from lombard.report.run import RunInfo
from lombard.report.tables import AccuracyTable, SpeakerTable, arrange


def write_page(path: Path, info: RunInfo, summary: pd.DataFrame, results: pd.DataFrame) -> None:
    """Write the page for a summary that `tables.annotate` has completed."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lombard.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    summary, speakers = arrange(info, summary), arrange(info, summarise_speakers(results))
    if info.by_snr:
        figures = accuracy_figure(info, summary), speaker_figure(info, summary, speakers)
    else:
        figures = bar_figure(info, summary), bar_figure(info, summary, speakers)
    accuracies = AccuracyTable.of(summary)
    page = environment.get_template("page.html").render(
        info=info,
        wording=wording,
        accuracies=accuracies,
        speaker_tables=[
            SpeakerTable.of(speakers, row, accuracies.columns) for row in accuracies.rows
        ],
        cells=summary.to_dict("records"),
        has_published="published" in summary,
        adaptations=ADAPTATIONS,
        utterances=results["utterance"].nunique(),
        speakers=results["speaker"].nunique(),
        accuracy_image=_data_address(figures[0]),
        speaker_image=_data_address(figures[1]),
    )
    with atomic_write(path) as partial:
        # A file name that is not UTF-8 arrives as surrogates, and is still worth listing.
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")


def _data_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(to_svg(figure)).decode()
