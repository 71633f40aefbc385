"""What a study will cost: the answer to `dry_run=true`."""

import torch
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lombard.features.streams import Modality
from lombard.report.wording import printable, snr_label, speech_label
from lombard.study.notes import design_notes
from lombard.study.processes import count_processes
from lombard.study.study import Study, System
from lombard.training.options import ModelKind, ModelOptions, NetworkOptions
from lombard.training.recipe import count_updates

# Seconds on one core of the machine in docs/performance.md.
_PER_SYSTEM, _PER_FRAME, _PER_FRAME_AND_GAUSSIAN = 3.4, 2.8e-5, 1.8e-9
_PER_SECOND_EXTRACTED = 1.5e-3
_PER_SECOND_OF_AN_EPOCH, _PER_SECOND_OF_VIDEO = 1e-3, 0.04
_BYTES_PER_PARAMETER, _BYTES_PER_SECOND_OF_VIDEO = 4, 30_000


def print_estimate(study: Study, console: Console) -> None:
    """List the systems by condition and SNR, with the time and disk that the rest will take."""
    table = Table("train", "SNR", "test", "systems", "to train", "utterances each", box=None)
    without = "all" if study.settings.experiment.by_snr else "own"
    groups: dict[tuple[str, float | None], list[System]] = {}
    for system in study.systems:
        groups.setdefault((system.label, system.snr), []).append(system)
    for (condition, snr), systems in groups.items():
        tests = dict.fromkeys(trial.condition for system in systems for trial in system.trials)
        counts = (
            len(systems),
            sum(not system.is_trained() for system in systems),
            round(sum(len(system.utterances) for system in systems) / len(systems)),
        )
        table.add_row(
            condition,
            without if snr is None else snr_label(snr),
            ", ".join(tests),
            *map(str, counts),
        )
    untrained = [system for system in study.systems if not system.is_trained()]
    extractions, model = study.pending_extractions(), study.settings.model
    seconds = sum(_training_seconds(system, model) for system in untrained)
    seconds += _PER_SECOND_EXTRACTED * sum(each.seconds for each in extractions)
    unseen = sum(
        u.duration for u in study.corpus.utterances if study.mouths.durations.get(u.id) == 0
    )
    seconds += _PER_SECOND_OF_VIDEO * unseen
    parameters = 4 * model.gaussians * model.dimension  # Means and variances, for two passes.
    if model.kind is ModelKind.neural:
        parameters = 4 * (model.network.layers + 2) * model.network.width**2
    size = len(untrained) * parameters * _BYTES_PER_PARAMETER
    size += _BYTES_PER_SECOND_OF_VIDEO * round(unseen)
    size += sum(each.size for each in extractions)
    cores = torch.get_num_threads()
    console.print(
        Text(f"{study.settings.experiment.title} ({speech_label(study.corpus.synthetic)})")
    )
    console.print(table)
    for note in (*(f"{k}: {v}" for k, v in study.descriptions.items()), *design_notes(study)):
        console.print(Text(printable(note), "dim"))
    console.print(
        Text(
            f"{len(study.systems)} systems, {len(untrained)} still to train, in "
            f"{count_processes(study)} process(es) on {study.device_type}.\n"
            f"Time: roughly {_duration(seconds / cores)} on {cores} recent CPU cores. "
            f"Disk: up to {size / 1e9:.2g} GB more in {study.settings.cache_dir}.\n"
            "This was a dry run: nothing was trained."
        )
    )


def _training_seconds(system: System, model: ModelOptions) -> float:
    speech, modality = sum(each.duration for each in system.utterances), system.streams.modality
    if model.kind is ModelKind.neural:
        own, usual = model.network, NetworkOptions()
        size = own.layers * own.width**2 / (usual.layers * usual.width**2)
        streams = modality.hears + modality.sees
        return _PER_SYSTEM + own.epochs * speech * _PER_SECOND_OF_AN_EPOCH * (size + streams)
    per_frame = _PER_FRAME + _PER_FRAME_AND_GAUSSIAN * model.gaussians
    seconds = _PER_SYSTEM + per_frame * speech / system.streams.frame_shift
    return seconds * count_updates(model, modality is Modality.both) / count_updates(ModelOptions())


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{seconds / 60:.1f} minutes"
