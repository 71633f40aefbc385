"""From the cache to a run's rows, and what must be said about them."""

import json
import platform
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

import pandas as pd
import torch

from lombard import __version__
from lombard.analysis.scoring import score
from lombard.analysis.summary import UNADAPTED
from lombard.corpora.corpus import Utterance
from lombard.corpora.genders import parse_gender
from lombard.corpora.measure import speaker_gains
from lombard.errors import name_some
from lombard.language.text import split_words
from lombard.report.acoustics import ACOUSTIC_COLUMNS
from lombard.report.masking import GLIMPSE_COLUMNS
from lombard.report.results import RESULT_COLUMNS
from lombard.report.run import RunInfo
from lombard.study.notes import design_notes, published_figures
from lombard.study.study import Study, System
from lombard.training.saving import read_record

_LIBRARIES = ("torch", "torchaudio", "lightning", "hydra-core", "lhotse", "numba", "numpy")


def gather(study: Study, finished: Sequence[System], command: str) -> tuple[RunInfo, pd.DataFrame]:
    """One row for each utterance that the `finished` systems were planned to test."""
    rows, left_out, unsearched = [], dict(study.corpus.left_out), set()
    synthetic, weights = study.corpus.synthetic, []
    adaptations: Counter[str] = Counter()
    for system in finished:
        record = read_record(system.path)
        adaptations.update(record["adaptations"])
        if record["audio_weight"] is not None:
            weights.append(f"{system.name} {record['audio_weight']:g}")
        left_out |= dict.fromkeys(record["too_short"], "too short for its words: not trained on")
        for trial in system.trials:
            heard = json.loads(trial.path.read_text(encoding="utf-8"))
            mllr = UNADAPTED if trial.mllr is None else trial.mllr.condition
            cell = (
                system.condition,
                trial.condition,
                system.streams.modality.name,
                trial.task.name,
                trial.grammar_weight,
                mllr,
                trial.snr,
                system.fold,
            )
            keywords = trial.task.keyword_positions
            for each in trial.utterances:
                spelt, adaptation, found = heard[each.id]
                words = split_words(" ".join(spelt))  # An n-gram model may write `mr.` for `mr`.
                texts = (each.speaker, each.id, " ".join(each.words), " ".join(words))
                rows.append(
                    (*cell, *texts, *score(each.words, words, keywords), adaptation, synthetic)
                )
                unsearched |= set() if found else {each.id}

    settings, experiment = study.plain_settings(), study.settings.experiment
    del settings["experiment"]["published"]
    notes = design_notes(study)
    if weak := {kind: count for kind, count in adaptations.items() if kind != "full"}:
        kinds = ", ".join(f"{count} {kind}" for kind, count in weak.items())
        notes.append(
            f"Of {adaptations.total()} transforms of training speakers, over all systems, these "
            f"had too little speech to be full: {kinds}."
        )
    if weights:
        notes.append(f"The sound's weight against the lips: {name_some(weights, 12)}.")
    if unsearched:
        notes.append(
            f"Too short to search, so counted as wrong: {name_some(sorted(unsearched), 20)}."
        )
    info = RunInfo(
        experiment=experiment.name,
        title=experiment.title or experiment.name,
        corpus=" and ".join(
            c.name.name for c in (study.settings.corpus, study.settings.test_corpus) if c
        ),
        synthetic=synthetic,
        measure=" or ".join(dict.fromkeys(task.measure for task in study.tasks)),
        by_snr=experiment.by_snr,
        conditions=study.descriptions,
        tasks=tuple(task.name for task in study.tasks),
        grammar_weight=study.settings.grammar_weight,
        simulations=experiment.simulations,
        margin=experiment.margin,
        reference=tuple(experiment.reference),
        remedy=tuple(experiment.remedy),
        keywords={t.name: list(t.keyword_positions) for t in study.tasks if t.keyword_positions},
        genders=genders_of(study.corpus.utterances),
        # Elsewhere a corpus has distant or noisy channels, whose level is not the voice's.
        gains=speaker_gains(study.corpus.utterances) if experiment.by_snr else {},
        command=command,
        fingerprint=study.fingerprint,
        settings=settings,
        versions=versions_used(study.device_type),
        left_out=left_out,
        published=published_figures(study),
        published_source=experiment.published.source,
        notes=tuple(notes),
        systems=len(study.all_systems),
        finished_systems=tuple(system.name for system in finished),
    )
    return info, pd.DataFrame(rows, columns=list(RESULT_COLUMNS))


def gather_acoustics(study: Study, finished: Sequence[System]) -> pd.DataFrame:
    rows = []
    for survey in (each for system in finished for each in system.surveys):
        measured = json.loads(survey.path.read_text(encoding="utf-8"))
        for each in survey.utterances:
            task = next(task.name for task in study.tasks if task.covers(each))
            rows += [
                (survey.condition, task, each.speaker, each.id, *r)
                for r in measured.get(each.id, ())
            ]
    return pd.DataFrame(rows, columns=list(ACOUSTIC_COLUMNS))


def gather_glimpses(study: Study, finished: Sequence[System]) -> pd.DataFrame:
    rows, speakers = [], {each.id: each.speaker for each in study.corpus.utterances}
    for masking in (each for system in finished for each in system.maskings):
        for name, values in json.loads(masking.path.read_text(encoding="utf-8")).items():
            pairs = zip(masking.snrs, values, strict=True)
            rows += [(masking.condition, snr, speakers[name], name, value) for snr, value in pairs]
    return pd.DataFrame(rows, columns=list(GLIMPSE_COLUMNS))


def genders_of(utterances: Sequence[Utterance]) -> dict[str, str]:
    return {each.speaker: parse_gender(each.gender) for each in utterances if each.gender}


def versions_used(device_type: str) -> dict[str, str]:
    device = torch.cuda.get_device_name() if device_type == "cuda" else platform.machine()
    return {
        "lombard": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "device": f"{device_type}: {device}",
    }
