"""A study's systems and their tests, each named in the cache by all that decides it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Utterance
from lombard.corpora.mouths import Mouths
from lombard.errors import InputError, require_between
from lombard.features.streams import Modality, Streams
from lombard.models.vocabulary import Vocabulary
from lombard.study.extraction import Extraction
from lombard.study.keys import key_of
from lombard.study.parts import Part, describe, members_of
from lombard.study.scenes import SceneBuilder
from lombard.study.selection import hold_out, spread_out
from lombard.study.settings import Parallel, Settings
from lombard.study.study import Masking, Mllr, Survey, System, Trial
from lombard.study.task import Task
from lombard.training.options import ModelKind, Start
from lombard.training.recogniser import least_weight
from lombard.units import Decibels

Snr = Decibels | tuple[Decibels, ...] | None
_FEWEST_TO_TUNE = 20  # Utterances, or else a quarter of all.


@dataclass
class Planner:
    settings: Settings
    vocabulary: Vocabulary
    tasks: Sequence[Task]
    device_type: str
    cache: Path
    builder: SceneBuilder
    fold_of: dict[str, int]
    mouths: Mouths
    masked: set[str] = field(default_factory=set)
    descriptions: dict[str, str] = field(default_factory=dict)
    extractions: dict[str, Extraction] = field(default_factory=dict)
    heard: dict[tuple[str, Partition, Snr], Extraction] = field(default_factory=dict)

    def systems(self, folds: int) -> Iterator[System]:
        settings = self.settings
        snrs: list[Decibels | None] = [*settings.snrs] if settings.experiment.by_snr else [None]
        for streams in settings.streams:
            serves_all = settings.pool_snrs or not streams.modality.hears
            for train in settings.experiment.systems:
                for served in [snrs] if serves_all else [[snr] for snr in snrs]:
                    yield from self._folds(streams, train, served, folds)

    def _folds(
        self, streams: Streams, train: str, snrs: list[Decibels | None], folds: int
    ) -> Iterator[System]:
        """The systems that are trained on one condition, and serve these SNRs."""
        settings, experiment, side = self.settings, self.settings.experiment, Partition.TRAIN
        snr = snrs[0] if len(snrs) == 1 and streams.modality.hears else None
        if streams.modality.hears:
            scenes = self._condition(train, side, tuple(settings.snrs) if snrs[1:] else snr)
            dry = self._extraction(self.builder.dry_parts(train, side, scenes.parts), side)
        else:
            scenes = dry = self._extraction(self.builder.dry_parts(train, side), side)
        candidates, neural = members_of(dry.parts), settings.model.kind is ModelKind.neural
        features = dry if neural else scenes
        start = dry if settings.model.start is Start.dry else features
        recipe = key_of(
            (settings.model, settings.seed, settings.search, self.vocabulary, streams),
            [(u.id, u.speaker, u.words, self.fold_of[u.id]) for u in candidates],
            (scenes.path.name, start.path.name, self._seen(streams, candidates)),
            # Each rank of a network draws its own masks.
            settings.trainer.devices if neural and settings.parallel is Parallel.ddp else 1,
            self._tunes(streams) and (self.tasks[0].key, settings.grammar_weight),
        )
        tests = [
            (test, self._condition(test, Partition.TEST, each))
            for each in snrs
            for test in experiment.systems[train]
        ]
        for fold in range(folds):
            training = [u for u in candidates if self.fold_of[u.id] != fold]
            held = self._held_out(streams, training)
            key = key_of(recipe, fold, sorted(held))
            if not (trials := tuple(self._trials(streams, tests, fold, key))):
                continue
            if len(training) == len(held):
                raise InputError(
                    f"Fold {fold} tests or holds out all the speech of the condition `{train}`, so "
                    "nothing is left to train on. Add more sentences."
                )
            first = train == next(iter(experiment.systems)) and snrs[0] in (None, settings.snrs[0])
            heard = dict(reversed(tests))
            yield System(
                train,
                snr,
                fold,
                streams,
                tuple(each for each in training if each.id not in held),
                tuple(each for each in training if each.id in held),
                scenes.parts,
                features,
                start,
                self.cache / "systems" / f"{key}.safetensors",
                trials,
                tuple(self._surveys(heard, fold, key)) if first else (),
                tuple(self._maskings(streams, experiment.systems[train])),
            )

    def _tunes(self, streams: Streams) -> bool:
        model = self.settings.model
        fused = streams.modality is Modality.both and model.kind is not ModelKind.neural
        return fused and model.audio_weight is None

    def _held_out(self, streams: Streams, training: Sequence[Utterance]) -> set[str]:
        settings, tunes, task = self.settings, self._tunes(streams), self.tasks[0]
        usable, share = list(training), settings.model.held_out
        if tunes:
            usable = list(filter(task.allows, training))
            share = max(share, min(_FEWEST_TO_TUNE / max(len(usable), 1), 0.25))
        if settings.speakers.validation:
            held = {each.id for each in training if each.speaker in settings.speakers.validation}
        elif tunes or settings.model.kind is ModelKind.neural:
            held = hold_out(usable, share, settings.seed)
        else:
            return set()
        if tunes and not any(each.id in held for each in usable):
            raise InputError(
                "The weight of the streams is tuned on training speech that the grammar allows, "
                "and there is none. Give it with `model.audio_weight`."
            )
        return held

    def _seen(self, streams: Streams, utterances: Sequence[Utterance]) -> list[str]:
        return [self.mouths.paths[each.id].name for each in utterances if streams.modality.sees]

    def _trials(
        self,
        streams: Streams,
        tests: Sequence[tuple[str, Extraction]],
        fold: int,
        system: str,
    ) -> Iterator[Trial]:
        settings, experiment = self.settings, self.settings.experiment
        adaptations = [self._mllr(name, fold) for name in settings.adaptations]
        for condition, features in tests:
            snr = min(part.snr for part in features.parts)
            sound = features.path.name if streams.modality.hears else None
            for task in self.tasks:
                tested = tuple(filter(task.covers, self._in_fold(features, fold)))
                weights = [settings.grammar_weight]
                if condition in experiment.swept and task.name in experiment.tasks:
                    weights += experiment.tasks[task.name].other_weights
                ways: list[tuple[float, Mllr | None, str]] = [
                    (w, None, "") for w in dict.fromkeys(weights)
                ]
                if condition in experiment.mllr.tests:
                    ways += [(weights[0], *adaptation) for adaptation in adaptations]
                for weight, mllr, adapted in ways if tested else ():
                    require_between("grammar_weight", weight, least_weight(task.grammar), 1000)
                    given = sound, self._seen(streams, tested), [each.id for each in tested]
                    key = key_of(system, adapted, task.key, weight, given)
                    path = self.cache / "tests" / f"{key}.json"
                    yield Trial(condition, snr, task, weight, mllr, tested, features, path)

    def _mllr(self, condition: str, fold: int) -> tuple[Mllr, str]:
        """The adaptation and its key. It never holds what the fold tests."""
        choice, side = self.settings.experiment.mllr, Partition.TRAIN
        features = self._condition(condition, side, None)
        dry = self._extraction(self.builder.dry_parts(condition, side, features.parts), side)
        usable = [u for u in members_of(features.parts) if self.fold_of[u.id] != fold]
        chosen = tuple(
            spread_out(sorted(usable, key=lambda u: (u.speaker, u.id)), choice.utterances)
        )
        key = key_of(
            features.path.name, dry.path.name, choice.classes, [(u.id, u.words) for u in chosen]
        )
        return Mllr(condition, chosen, features, dry), key

    def _surveys(self, heard: dict[str, Extraction], fold: int, system: str) -> Iterator[Survey]:
        """Of the utterances of any task whose words can all be pronounced."""
        choice, lexicon = self.settings.experiment.voices, self.vocabulary.lexicon
        for condition in choice.conditions:
            if (features := heard.get(condition)) is not None:
                own = tuple(
                    each
                    for each in self._in_fold(features, fold)
                    if lexicon.keys() >= set(each.words) and any(t.covers(each) for t in self.tasks)
                )
                said = [(each.id, each.words, each.gender) for each in own]
                key = key_of(system, "voices", features.path.name, choice.vowels, said)
                yield Survey(condition, own, features, self.cache / "tests" / f"{key}.json")

    def _maskings(self, streams: Streams, conditions: Sequence[str]) -> Iterator[Masking]:
        finite = [snr for snr in self.settings.snrs if math.isfinite(snr)]
        if not streams.modality.hears or (self.settings.experiment.by_snr and not finite):
            return
        for name in [each for each in conditions if each not in self.masked]:
            self.masked.add(name)
            raised = self.settings.experiment.conditions[name].lombard
            # Voices that follow the noise differ at each SNR.
            follows = finite and raised and raised.noise_level is None
            for group in [[snr] for snr in finite] if follows else [finite]:
                features = self._condition(name, Partition.TEST, group[0] if group else None)
                snrs = tuple(group) or (min(part.snr for part in features.parts),)
                if math.isfinite(snrs[0]):
                    key = key_of("glimpses", features.path.name, snrs)
                    yield Masking(name, features.parts, snrs, self.cache / "tests" / f"{key}.json")

    def _in_fold(self, features: Extraction, fold: int) -> list[Utterance]:
        return [each for each in members_of(features.parts) if self.fold_of[each.id] == fold]

    def _condition(self, name: str, side: Partition, snr: Snr) -> Extraction:
        """With no SNR, in the condition's own scenes."""
        if (name, side, snr) not in self.heard:
            if snr is None:
                parts = self.builder.parts(name, side)
                self.descriptions[f"{side.value} {name}"] = describe(parts)
            else:
                parts = self.builder.parts_at(name, side, snr)
            self.heard[name, side, snr] = self._extraction(parts, side)
        return self.heard[name, side, snr]

    def _extraction(self, parts: Sequence[Part], side: Partition) -> Extraction:
        """Parts in the same scene are one to the cache, so every dry mix shares its features."""
        scenes = {part.name: part.scene.fingerprint(side) for part in parts}
        sounds = sorted(
            (u.id, u.audio_digest, u.speech_span, u.lombard_gain, scenes[part.name])
            for part in parts
            for u in part.utterances
        )
        front_end = self.settings.front_end
        key = key_of(sounds, front_end, self.device_type)
        if key not in self.extractions:
            path = self.cache / "features" / f"{key}.frames"
            self.extractions[key] = Extraction(tuple(parts), side, front_end, path)
        return self.extractions[key]
