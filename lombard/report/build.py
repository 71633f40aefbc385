"""Everything that derives from a run's files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from lombard.analysis.comparison import compare
from lombard.analysis.summary import ADAPTATIONS, summarise, summarise_speakers
from lombard.report.accuracy import accuracy_section, finite_columns, gender_section
from lombard.report.acoustics import read_acoustics, voice_section
from lombard.report.bars import bar_figure
from lombard.report.board import log_accuracy
from lombard.report.comparison import COMPARISONS_FILE, comparison_section, verdict_rows
from lombard.report.confusions import confusion_section
from lombard.report.contrast_figures import gain_figure
from lombard.report.contrasts import by_row, contrasts_of, effect_sections
from lombard.report.examples import example_section
from lombard.report.export import FIGURES, export
from lombard.report.masking import masking_section, read_glimpses
from lombard.report.page import write_page
from lombard.report.remedy import remedy_section
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section
from lombard.report.snr_figures import speaker_figure
from lombard.report.spreadsheet import write_csv
from lombard.report.tables import ROW, AccuracyTable, SpeakerTable, annotate, arrange
from lombard.report.wording import cautions, provenance

SUMMARY_FILE = "summary.csv"
REPORT_FILE = "report.html"


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    info: RunInfo
    results: pd.DataFrame
    summary: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> "Run":
        info, results = RunInfo.read(folder), read_results(folder)
        info, summary = annotate(info, summarise(results))
        return cls(folder, info, results, summary)

    @cached_property
    def speakers(self) -> pd.DataFrame:
        return summarise_speakers(self.results)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        if not self.info.simulations:
            return pd.DataFrame()
        return compare(self.speakers, self.info.simulations, self.info.margin)

    @property
    def verdicts(self) -> list[list[str]]:
        """For each system, the simulations that match, that differ, and that cannot be told."""
        return verdict_rows(self.info, self.comparisons) if len(self.comparisons) else []


def write_report(folder: Path, exports: bool = False, examples: bool = True) -> Run:
    """Write summary.csv, report.html and tensorboard/accuracy/ from the folder's own files.

    `exports` adds each figure as PDF and in TensorBoard, and each table as CSV and LaTeX. Without
    `examples`, the page holds no speech and no picture of a speaker.
    """
    run = Run.read(folder)
    info, summary = run.info, arrange(run.info, run.summary)
    write_csv(folder / SUMMARY_FILE, run.summary)
    if len(run.comparisons):
        marked = run.comparisons.assign(margin=info.margin, synthetic=info.synthetic)
        write_csv(folder / COMPARISONS_FILE, marked)
    sections = [
        *_sections(run, summary),
        *(example_section(info, folder, summary) if examples else ()),
    ]
    accuracies, speakers = AccuracyTable.of(summary), arrange(info, run.speakers)
    write_page(
        folder / REPORT_FILE,
        info.title,
        provenance(info),
        cautions(info),
        sections,
        "run.html",
        info=info,
        accuracies=accuracies,
        speaker_tables=[SpeakerTable.of(speakers, r, accuracies.columns) for r in accuracies.rows],
        cells=summary.to_dict("records"),
        adaptations=ADAPTATIONS,
        utterances=run.results["utterance"].nunique(),
        speakers=run.results["speaker"].nunique(),
    )
    log_accuracy(folder, info, run.summary)
    if exports:
        (folder / FIGURES / "crops.pdf").unlink(missing_ok=True)
        export(folder, sections, provenance(info))
    return run


def _sections(run: Run, summary: pd.DataFrame) -> Iterator[Section]:
    info, order = run.info, list(dict.fromkeys(summary[ROW].itertuples(index=False, name=None)))
    speakers = arrange(info, run.speakers).merge(pd.DataFrame(order, columns=ROW), how="right")
    if len(run.comparisons):
        yield comparison_section(info, run.speakers, run.comparisons)
    yield accuracy_section(info, summary)
    results, rows = arrange(info, run.results), by_row(speakers)
    yield from gender_section(info, results, order)
    yield from remedy_section(info, rows)
    yield from effect_sections(info, contrasts_of(info, order, rows), finite_columns(summary))
    if (glimpses := read_glimpses(run.folder)) is not None:
        yield from masking_section(info, glimpses, run.results, speakers)
    if (acoustics := read_acoustics(run.folder)) is not None:
        yield voice_section(info, acoustics)
    yield from confusion_section(info, results)
    if info.by_snr:
        each = speaker_figure(info, summary, speakers)
    else:
        each = bar_figure(info, summary, speakers, "Accuracy of each speaker")
    caption = (
        "A dot is one speaker. "
        + "With five or more, a box shows their quartiles and median. " * info.by_snr
        + "Part of the spread is chance, the more so the fewer utterances a speaker has."
    )
    gains = [Drawing("gains", gain_figure(info))] if info.gains else []
    yield Section("speakers", "Speakers", [Drawing("speakers", each, caption), *gains])
