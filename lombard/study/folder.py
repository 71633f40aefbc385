"""A run's folder: where it is, what becomes of an earlier run in it, and what is written there."""

import contextlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from omegaconf import OmegaConf

from lombard.errors import InputError
from lombard.files import absolute, alone_in, atomic_write
from lombard.report.acoustics import ACOUSTICS_FILE
from lombard.report.board import log_curves, log_example, log_figures
from lombard.report.build import REPORT_FILE, SUMMARY_FILE
from lombard.report.comparison import COMPARISONS_FILE
from lombard.report.examples import CROPS_FILE, EXAMPLES, wav_bytes, write_crops, write_example
from lombard.report.export import FIGURES, TABLES
from lombard.report.masking import GLIMPSES_FILE
from lombard.report.results import RESULTS_FILE, lacks_checksums, read_results, write_results
from lombard.report.run import RUN_FILE, RunInfo
from lombard.report.spreadsheet import write_csv
from lombard.report.wording import snr_label, speech_label
from lombard.study.outcome import gather, gather_acoustics, gather_glimpses
from lombard.study.selection import spread_out
from lombard.study.study import Study, System
from lombard.training.saving import PARAMETERS_FILE, read_record, write_description

CONFIG_FILE, MODELS, EARLIER = "config.yaml", "models", "earlier"
_FEWEST_CROPS, _MOST_CROPS = 8, 120
# The run's own file comes last: while it is there, an interrupted move is taken up again.
_OUTPUTS = (
    RESULTS_FILE,
    ACOUSTICS_FILE,
    COMPARISONS_FILE,
    GLIMPSES_FILE,
    EXAMPLES,
    FIGURES,
    TABLES,
    SUMMARY_FILE,
    REPORT_FILE,
    CONFIG_FILE,
    MODELS,
    "tensorboard",
    RUN_FILE,
)


def run_folder(study: Study, one_of_many: bool = False) -> Path:
    """`output_dir` itself; or, if several runs may be given it or there is none, a subfolder."""
    settings = study.settings
    if settings.output_dir is not None and not one_of_many and settings.shards == 1:
        return absolute(settings.output_dir)
    name = f"{settings.experiment.name}-{settings.corpus.name.name}-{study.fingerprint[:8]}"
    if settings.shards > 1:
        name += f"-shard{settings.shard}of{settings.shards}"
    return absolute(settings.output_dir or "runs") / name


@contextlib.contextmanager
def occupy(folder: Path, study: Study, command: str) -> Iterator[None]:
    """Keep other runs out. Another study's files, or edited ones, move to `earlier/`."""
    with alone_in(folder):
        _make_room(folder, study.fingerprint)
        if not (folder / RUN_FILE).exists():
            gather(study, [], command)[0].write(folder)
        with atomic_write(folder / CONFIG_FILE) as partial:
            OmegaConf.save(study.plain_settings(), partial)
        if study.settings.sees:
            _show_crops(folder, study)
        yield


def _make_room(folder: Path, fingerprint: str) -> None:
    present = [name for name in _OUTPUTS if (folder / name).exists()]
    if present and RUN_FILE not in present:
        raise InputError(
            f"{folder} is not a run's folder, and a run would replace its {', '.join(present)}. "
            "Choose another `output_dir`."
        )
    if not present:
        return
    earlier = RunInfo.read(folder).fingerprint
    if earlier == fingerprint and not _was_edited(folder):
        return
    archive, copy = folder / EARLIER / earlier[:8], 1
    while (archive / RUN_FILE).exists():
        copy += 1
        archive = archive.with_name(f"{earlier[:8]}-{copy}")
    archive.mkdir(parents=True, exist_ok=True)
    for name in present:
        (folder / name).rename(archive / name)


def _was_edited(folder: Path) -> bool:
    if not (folder / RESULTS_FILE).exists():
        return False
    try:
        read_results(folder)
    except InputError:
        return True
    return lacks_checksums(folder)


def _show_crops(folder: Path, study: Study) -> None:
    """Before any training, so that bad crops can be seen early. Every speaker is shown."""
    by_speaker = defaultdict(list)
    for each in study.corpus.utterances:
        by_speaker[each.speaker].append(each.id)
    share = max(_FEWEST_CROPS // len(by_speaker), 1)
    names = [name for own in by_speaker.values() for name in spread_out(own, share)]
    path = folder / EXAMPLES / CROPS_FILE
    write_crops(path, {name: study.mouths[name] for name in spread_out(names, _MOST_CROPS)})
    log_figures(
        folder, {f"{speech_label(study.corpus.synthetic)}/crops": path.read_bytes()}, "crops"
    )


def log_training(folder: Path, study: Study, system: System) -> None:
    snr = "" if system.snr is None else f",snr={snr_label(system.snr)}"
    name = f"train={system.label}{snr},fold={system.fold}"
    curves = read_record(system.path)["curves"]
    log_curves(folder, name.replace(" ", ""), curves, study.corpus.synthetic)


def write_finished(folder: Path, study: Study, command: str) -> RunInfo | None:
    """Write the rows, recognisers and curves of the finished systems, if that loses nothing."""
    finished = [system for system in study.systems if system.is_done()]
    if not finished or len(finished) < len(RunInfo.read(folder).finished_systems):
        return None
    info, results = gather(study, finished, command)
    write_results(folder, results)
    if len(acoustics := gather_acoustics(study, finished)):
        write_csv(folder / ACOUSTICS_FILE, acoustics)
    if len(glimpses := gather_glimpses(study, finished)):
        write_csv(folder / GLIMPSES_FILE, glimpses)
    info.write(folder)
    settings, task = study.settings, study.tasks[0]
    for system in finished:
        own = folder / MODELS / system.name
        _link(system.path, own / PARAMETERS_FILE)
        lexicon, weight = study.vocabulary.lexicon, settings.grammar_weight
        write_description(own, system.streams, lexicon, task.grammar, weight, info.synthetic)
        log_training(folder, study, system)
    _log_examples(folder, finished, info.synthetic)
    return info


def _link(cached: Path, path: Path) -> None:
    """A second name for the cached file, so that a large study's models take their space once."""
    if path.exists() and path.samefile(cached):
        return
    with atomic_write(path) as partial:
        try:
            os.link(cached, partial)
        except OSError:
            shutil.copyfile(cached, partial)


def _log_examples(folder: Path, systems: Sequence[System], synthetic: bool) -> None:
    listeners = [system for system in systems if system.streams.modality.hears]
    heard = {(t.condition, t.snr): t.features for system in listeners for t in system.trials}
    for (condition, snr), features in heard.items():
        analysis, part = features.front_end.analysis, features.parts[0]
        mixture = part.example(analysis.sampling_rate)
        (frames,), _ = analysis(mixture.waveforms, mixture.lengths)
        if len(frames):
            waveform = mixture.waveforms[0]
            write_example(
                folder, condition, snr, wav_bytes(waveform.numpy(), analysis.sampling_rate)
            )
            log_example(folder, condition, snr, waveform, frames, analysis.sampling_rate, synthetic)
