"""Run a study from its settings to its report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from lombard.errors import WriteError
from lombard.features.streams import Modality
from lombard.report.build import REPORT_FILE, write_report
from lombard.report.terminal import print_summary
from lombard.report.wording import printable, speech_label
from lombard.study.estimate import print_estimate
from lombard.study.folder import log_training, occupy, run_folder, write_finished
from lombard.study.planning import plan_study
from lombard.study.processes import complete
from lombard.study.repair import discard_damaged
from lombard.study.settings import Settings
from lombard.study.study import Study
from lombard.study.worker import Work
from lombard.training.recipe import count_updates


def run_study(
    settings: Settings, command: str = "", one_of_many: bool = False, console: Console | None = None
) -> Path | None:
    """Train and test what the cache lacks, write the run's folder, and return its path.

    A study that is stopped keeps its finished systems, and its folder says that it is partial.
    `command` is recorded in the report. With `one_of_many`, the folder is a subfolder of
    `output_dir`. A dry run only prints an estimate, and returns None.
    """
    console, status = console or Console(), Console(stderr=True)
    status.print("Reading and checking the corpus.")
    study = plan_study(settings)
    if settings.dry_run:
        print_estimate(study, console)
        return None
    folder = run_folder(study, one_of_many)
    try:
        with occupy(folder, study, command):
            if damaged := discard_damaged(study):
                status.print(f"{len(damaged)} cached files were damaged, and are made again.")
            try:
                with _progress(study, folder, status) as report:
                    complete(study, report)
            finally:
                finished = write_finished(folder, study, command)
                run = write_report(folder) if finished else None
    except OSError as error:
        raise WriteError(
            f"The run stopped: {error}. Check that `output_dir` and `cache_dir` can be written "
            "and have space."
        ) from error
    if run is not None:
        print_summary(run, console)
    console.print(Text(printable(f"Report: {folder / REPORT_FILE}")), soft_wrap=True)
    return folder


@contextmanager
def _progress(
    study: Study, folder: Path, console: Console
) -> Iterator[Callable[[Work, float], None]]:
    """Bars with the time left. Where they cannot be drawn, a line for each finished system."""
    systems = study.systems
    unlogged = list(systems)
    waiting = [system for system in systems if not system.is_trained()]
    untrained, model = len(waiting), study.settings.model
    totals = {
        Work.SECONDS_EXTRACTED: sum(each.seconds for each in study.pending_extractions()),
        Work.UPDATES: sum(
            count_updates(model, s.streams.modality is Modality.both) for s in waiting
        ),
        Work.SYSTEMS: sum(not system.is_done() for system in systems),
    }
    console.print(
        f"Systems on {speech_label(study.corpus.synthetic)}: {untrained} to train, "
        f"{len(systems) - untrained} already trained.",
        highlight=False,
    )
    with Progress(console=console, speed_estimate_period=600, transient=True) as bars:
        tasks = {
            work: bars.add_task(work.value, total=n, visible=n > 0) for work, n in totals.items()
        }

        def report(work: Work, amount: float) -> None:
            bars.advance(tasks[work], amount)
            if work is Work.SYSTEMS:
                for system in [each for each in unlogged if each.is_trained()]:
                    log_training(folder, study, system)
                    unlogged.remove(system)
            if work is Work.SYSTEMS and not console.is_terminal:
                done, left = bars.tasks[tasks[work]], bars.tasks[tasks[Work.UPDATES]].time_remaining
                console.print(
                    f"{done.completed:.0f} of {done.total} systems finished, "
                    f"about {(left or 0) / 60:.1f} minutes left."
                )

        yield report
