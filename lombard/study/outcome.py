"""From the cache to a run's rows, and what must be said about them."""

import json
import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from enum import Enum
from importlib.metadata import version
from typing import Any

import pandas as pd
import torch

from lombard import __version__
from lombard.analysis.scoring import score
from lombard.errors import name_some
from lombard.report.run import RESULT_COLUMNS, Published, RunInfo
from lombard.report.wording import flat_settings
from lombard.study.study import Study, System
from lombard.training.saving import read_record

_LIBRARIES = ("torch", "torchaudio", "lightning", "hydra-core", "lhotse", "numba", "numpy")


def gather(study: Study, finished: Sequence[System], command: str) -> tuple[RunInfo, pd.DataFrame]:
    """One row for each utterance that the `finished` systems were planned to test."""
    rows, left_out, unsearched = [], dict(study.corpus.left_out), set()
    synthetic, keywords = study.corpus.synthetic, study.task.grammar.keyword_positions
    adaptations: Counter[str] = Counter()
    for system in finished:
        record = read_record(system.path)
        adaptations.update(record["adaptations"])
        left_out |= dict.fromkeys(record["too_short"], "too short for its words: not trained on")
        for trial in system.trials:
            heard = json.loads(trial.path.read_text(encoding="utf-8"))
            cell = (system.condition, trial.condition, system.snr, system.fold)
            for each in trial.utterances:
                words, adaptation, found = heard[each.id]
                texts = (each.speaker, each.id, " ".join(each.words), " ".join(words))
                rows.append(
                    (*cell, *texts, *score(each.words, words, keywords), adaptation, synthetic)
                )
                unsearched |= set() if found else {each.id}

    settings, experiment = plain_settings(study), study.settings.experiment
    del settings["experiment"]["published"]
    notes = [study.task.description, *_method_notes(study, settings)]
    if weak := {kind: count for kind, count in adaptations.items() if kind != "full"}:
        kinds = ", ".join(f"{count} {kind}" for kind, count in weak.items())
        notes.append(
            f"Of {adaptations.total()} training speakers' transforms, these had too little speech "
            f"to be full: {kinds}."
        )
    if unsearched:
        notes.append(
            f"Too short to search, so counted as wrong: {name_some(sorted(unsearched), 20)}."
        )
    info = RunInfo(
        experiment=experiment.name,
        title=experiment.title or experiment.name,
        corpus=study.settings.corpus.name.name,
        synthetic=synthetic,
        measure=study.task.measure,
        command=command,
        fingerprint=study.fingerprint,
        settings=settings,
        versions=_versions(study),
        left_out=left_out,
        published=tuple(_published(study)),
        published_source=experiment.published.source,
        notes=tuple(notes),
        systems=len(study.all_systems),
        finished_systems=tuple(system.name for system in finished),
    )
    return info, pd.DataFrame(rows, columns=list(RESULT_COLUMNS))


def plain_settings(study: Study) -> dict[str, Any]:
    """The settings as YAML holds them, with the number of folds that was used."""

    def plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value.name if isinstance(value, Enum) else value for name, value in pairs}

    return asdict(study.settings, dict_factory=plain) | {"folds": study.folds}


def _published(study: Study) -> Iterator[Published]:
    table = study.settings.experiment.published
    if table.corpus is study.settings.corpus.name:
        for train, tests in table.accuracies.items():
            for test, accuracies in tests.items():
                for snr, accuracy in zip(table.snrs, accuracies, strict=True):
                    yield Published(train, test, snr, accuracy)


def _method_notes(study: Study, settings: dict[str, Any]) -> Iterator[str]:
    if study.folds is not None and any(each.split for each in study.corpus.utterances):
        yield f"The corpus's own split is not used: {study.folds} folds test every utterance."
    if not any(_published(study)):
        return
    flat, protocol = flat_settings(settings), study.settings.experiment.published.protocol
    flat = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in flat.items()
    }
    changes = [
        f"{name}={flat[name]} (paper: {value})"
        for name, value in protocol.items()
        if str(flat[name]) != value
    ]
    if changes:
        yield f"Settings that differ from the paper's: {', '.join(changes)}."


def _versions(study: Study) -> dict[str, str]:
    device = torch.cuda.get_device_name() if study.device_type == "cuda" else platform.machine()
    return {
        "lombard": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "device": f"{study.device_type}: {device}",
    }
