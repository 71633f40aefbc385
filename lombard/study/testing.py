"""Testing and adapting one trained system, and measuring the speech that it is tested on."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from lombard.analysis.voice import formants, power
from lombard.corpora.corpus import Utterance
from lombard.corpora.loading import load_waveform
from lombard.files import write_file
from lombard.study.parts import measure_glimpses
from lombard.study.study import Mllr, Study, Survey, System, Trial
from lombard.training.adaptation import adapt_by_mllr
from lombard.training.recogniser import AcousticModel, Recogniser
from lombard.training.saving import load_system

_AT_ONCE = 256


def examine(study: Study, system: System, device: torch.device) -> None:
    """Write each result of `system` that the cache lacks."""
    settings = study.settings
    # From the file, so that a resumed study tests exactly what an unbroken one does.
    model = load_system(system.path).to(device)
    recognisers = {
        task: Recogniser(
            model,
            study.vocabulary.lexicon,
            task.grammar,
            system.streams,
            settings.grammar_weight,
            search=settings.search,
        )
        for task in study.tasks
    }
    aligner = recognisers[study.tasks[0]]
    models: dict[Mllr | None, AcousticModel] = {None: model}
    for trial in system.trials:
        if trial.path.is_file():
            continue
        if trial.mllr is not None and trial.mllr not in models:
            models[trial.mllr] = _adapt(aligner, trial.mllr, settings.experiment.mllr.classes)
        recogniser = recognisers[trial.task].varied(models[trial.mllr], trial.grammar_weight)
        _save(trial.path, dict(_hear(study, system, recogniser, trial)))
    for survey in system.surveys:
        if not survey.path.is_file():
            _save(survey.path, dict(_measure(study, aligner, survey)))
    for masking in system.maskings:
        if not masking.path.is_file():
            gains = [snr - masking.snrs[0] for snr in masking.snrs]
            rate = settings.front_end.sampling_rate
            _save(masking.path, dict(measure_glimpses(masking.parts, gains, rate, device)))


def _adapt(recogniser: Recogniser, mllr: Mllr, classes: int) -> AcousticModel:
    names, transcripts = [u.id for u in mllr.utterances], [u.words for u in mllr.utterances]
    return adapt_by_mllr(
        recogniser, transcripts, mllr.features.read(names), mllr.dry.read(names), classes
    )


def _hear(
    study: Study, system: System, recogniser: Recogniser, trial: Trial
) -> Iterator[tuple[str, object]]:
    for batch in _batches(trial.utterances):
        names = [each.id for each in batch]
        results = recogniser.recognise(study.read(system, trial.features, names).split())
        for name, result in zip(names, results, strict=True):
            yield name, [result.words, result.adaptation.value, result.found]


def _measure(study: Study, aligner: Recogniser, survey: Survey) -> Iterator[tuple[str, object]]:
    """Rows of vowel, start, power, F1 and F2: one for the whole utterance, and one a vowel."""
    rate, vowels = aligner.streams.front_end.sampling_rate, study.settings.experiment.voices.vowels
    for batch in _batches(survey.utterances):
        frames = survey.features.read([each.id for each in batch]).split()
        for each, found in zip(batch, aligner.align(frames, [u.words for u in batch]), strict=True):
            if not found.found:
                continue
            samples = load_waveform(study.corpus.cuts_by_id[each.id], rate).numpy()
            whole = power(samples, rate, [word[1:] for word in found.word_segments])
            own = [phone for phone in found.phone_segments if phone.label.rstrip(":") in vowels]
            pairs = formants(samples, rate, [phone[1:] for phone in own], each.gender)
            rows = [
                [p.label.rstrip(":"), p.start, math.nan, *f]
                for p, f in zip(own, pairs, strict=True)
            ]
            yield each.id, [["", 0.0, whole, math.nan, math.nan], *rows]


def _batches(utterances: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    return (utterances[first : first + _AT_ONCE] for first in range(0, len(utterances), _AT_ONCE))


def _save(path: Path, value: object) -> None:
    write_file(path, json.dumps(value))
