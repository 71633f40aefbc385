"""report.html: one page that needs no other file."""

import base64
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from lombard.analysis.summary import ADAPTATIONS, summarise_speakers
from lombard.files import atomic_write
from lombard.report import wording
from lombard.report.acoustics import formant_figure, power_figure
from lombard.report.bars import bar_figure
from lombard.report.comparison import (
    main_comparisons,
    speaker_bar_figures,
    swept,
    verdict_rows,
    weight_figure,
)
from lombard.report.figures import accuracy_figure, speaker_figure, to_svg
from lombard.report.run import RunInfo
from lombard.report.tables import AccuracyTable, SpeakerTable, arrange


def write_page(
    path: Path,
    info: RunInfo,
    summary: pd.DataFrame,
    results: pd.DataFrame,
    comparisons: pd.DataFrame,
    acoustics: pd.DataFrame | None,
) -> None:
    """Write the page for a summary that `tables.annotate` has completed."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lombard.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    speakers = summarise_speakers(results)
    compared = _compared(info, speakers, comparisons) if len(comparisons) else {}
    voices = (
        []
        if acoustics is None
        else [power_figure(info, acoustics), formant_figure(info, acoustics)]
    )
    summary, speakers = arrange(info, summary), arrange(info, speakers)
    if info.by_snr:
        figures = accuracy_figure(info, summary), speaker_figure(info, summary, speakers)
    else:
        figures = (
            bar_figure(info, summary),
            bar_figure(info, summary, speakers, "Accuracy of each speaker"),
        )
    accuracies = AccuracyTable.of(summary)
    page = environment.get_template("page.html").render(
        info=info,
        **compared,
        voice_images=[_data_address(figure) for figure in voices],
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


def _compared(info: RunInfo, speakers: pd.DataFrame, comparisons: pd.DataFrame) -> dict[str, list]:
    figures = list(speaker_bar_figures(info, speakers))
    if len(sweep := swept(comparisons)):
        figures.append(weight_figure(info, sweep))
    return {
        "verdicts": verdict_rows(info, comparisons),
        "comparisons": main_comparisons(info, comparisons).to_dict("records"),
        "comparison_images": [_data_address(figure) for figure in figures],
    }


def _data_address(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(to_svg(figure)).decode()
