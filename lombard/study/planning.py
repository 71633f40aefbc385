"""From settings to a study. Whatever is wrong with the input is found here, before any training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Corpus, Utterance
from lombard.corpora.files import absolute
from lombard.corpora.joining import join_corpora
from lombard.corpora.sources import prepare_corpus
from lombard.corpora.splits import assign_folds, check_split
from lombard.errors import InputError, require_between
from lombard.models.vocabulary import Vocabulary
from lombard.study.extraction import Extraction
from lombard.study.keys import key_of
from lombard.study.scenes import Part, SceneBuilder, describe, members_of
from lombard.study.selection import require_same_items, spread_out
from lombard.study.settings import Accelerator, Settings
from lombard.study.study import Mllr, Study, Survey, System, Trial
from lombard.study.task import Task, make_tasks, segment_japanese
from lombard.training.options import Start
from lombard.training.recogniser import least_weight
from lombard.units import Decibels

_NEVER_TESTED = -1


def plan_study(settings: Settings) -> Study:
    """Read and check the corpus, and list the systems with their tests. Nothing is trained."""
    device_type, experiment = _device_type(settings), settings.experiment
    cache, rate = absolute(settings.cache_dir), settings.front_end.sampling_rate
    read = partial(
        prepare_corpus, demo_root=cache / "demo", encoding=settings.encoding, sampling_rate=rate
    )
    corpus = read(settings.corpus, demo_form=experiment.demo)
    if settings.test_corpus is not None:
        corpus = join_corpora(corpus, read(settings.test_corpus))
    corpus = segment_japanese(settings, corpus)
    folds, fold_of = _folds(settings, corpus)
    sides = {
        side: [each for each in corpus.utterances if _is_on(side, fold_of[each.id], folds)]
        for side in Partition
    }
    builder = SceneBuilder(
        experiment.conditions,
        settings,
        corpus,
        sides,
        rate,
        Level.normalised if experiment.by_snr else Level.recorded,
    )
    trained, tested = (
        list(dict.fromkeys(u for name in names for u in members_of(builder.dry_parts(name, side))))
        for side, names in experiment.used.items()
    )
    vocabulary, tasks = make_tasks(settings, corpus, trained, tested)
    planner = _Planner(settings, vocabulary, tasks, device_type, cache, builder, fold_of)
    systems = tuple(planner.systems(folds or 1))
    builder.require_all_used()
    members = {
        name: members_of(builder.dry_parts(name, Partition.TEST))
        for name in experiment.used[Partition.TEST]
    }
    for real, simulations in experiment.simulations.items():
        for simulated in simulations:
            require_same_items(real, simulated, members)
    if settings.shards > len(systems):
        raise InputError(f"The study has only {len(systems)} systems. Use fewer `shards`.")
    return Study(
        settings, corpus, vocabulary, tasks, planner.descriptions, device_type, folds, systems
    )


def _device_type(settings: Settings) -> str:
    try:
        settings.search.require()
    except ImportError as error:
        raise InputError(str(error)) from error
    wanted, gpus = settings.trainer, torch.cuda.device_count()
    if wanted.accelerator is Accelerator.cpu or (
        wanted.accelerator is Accelerator.auto and not gpus
    ):
        return "cpu"
    if wanted.devices > gpus:
        raise InputError(
            f"`trainer.devices` is {wanted.devices}, and PyTorch sees {gpus} GPUs. Ask for fewer, "
            "or set trainer.accelerator=cpu."
        )
    return "cuda"


def _folds(settings: Settings, corpus: Corpus) -> tuple[int | None, dict[str, int]]:
    """How many folds there are, or None for a fixed split; and the fold that tests each id."""
    utterances = corpus.utterances
    if settings.folds is None and any(each.split is not None for each in utterances):
        check_split(corpus)
        return None, {u.id: 0 if u.split is Partition.TEST else _NEVER_TESTED for u in utterances}
    folds = settings.default_folds if settings.folds is None else settings.folds
    assigned = assign_folds(utterances, folds, settings.seed)
    return folds, {each.id: fold for each, fold in zip(utterances, assigned, strict=True)}


def _is_on(side: Partition, fold: int, folds: int | None) -> bool:
    return folds is not None or (fold == _NEVER_TESTED) == (side is Partition.TRAIN)


@dataclass
class _Planner:
    settings: Settings
    vocabulary: Vocabulary
    tasks: Sequence[Task]
    device_type: str
    cache: Path
    builder: SceneBuilder
    fold_of: dict[str, int]
    descriptions: dict[str, str] = field(default_factory=dict)
    extractions: dict[str, Extraction] = field(default_factory=dict)
    heard: dict[tuple[str, Partition, Decibels | None], Extraction] = field(default_factory=dict)

    def systems(self, folds: int) -> Iterator[System]:
        settings, experiment = self.settings, self.settings.experiment
        recipe = key_of(settings.model, settings.seed, settings.search, self.vocabulary)
        for train, tests in experiment.systems.items():
            dry_parts = self.builder.dry_parts(train, Partition.TRAIN)
            candidates = members_of(dry_parts)
            labels = key_of([(u.id, u.speaker, u.words, self.fold_of[u.id]) for u in candidates])
            for snr in settings.snrs if experiment.by_snr else [None]:
                features = dry = self._condition(train, Partition.TRAIN, snr)
                if settings.model.start is Start.dry:
                    dry = self._extraction(dry_parts, Partition.TRAIN)
                heard = {test: self._condition(test, Partition.TEST, snr) for test in tests}
                for fold in range(folds):
                    key = key_of(recipe, labels, features.path.name, dry.path.name, fold)
                    trials = tuple(self._trials(heard, fold, key))
                    training = tuple(u for u in candidates if self.fold_of[u.id] != fold)
                    if trials and not training:
                        raise InputError(
                            f"Fold {fold} tests all the speech of the condition `{train}`, so "
                            "nothing is left to train on. Add more sentences."
                        )
                    path = self.cache / "systems" / f"{key}.safetensors"
                    if trials:
                        first = train == next(iter(experiment.systems)) and snr in (
                            None,
                            settings.snrs[0],
                        )
                        surveys = tuple(self._surveys(heard, fold, key)) if first else ()
                        yield System(
                            train, snr, fold, training, features, dry, path, trials, surveys
                        )

    def _trials(self, heard: dict[str, Extraction], fold: int, system: str) -> Iterator[Trial]:
        settings, experiment = self.settings, self.settings.experiment
        adaptations = [self._mllr(name, fold) for name in experiment.mllr.conditions]
        for condition, features in heard.items():
            snr = min(part.snr for part in features.parts)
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
                    names = [each.id for each in tested]
                    key = key_of(system, adapted, task.key, weight, features.path.name, names)
                    path = self.cache / "tests" / f"{key}.json"
                    yield Trial(condition, snr, task, weight, mllr, tested, features, path)

    def _mllr(self, condition: str, fold: int) -> tuple[Mllr, str]:
        """The adaptation and its key. It never holds what the fold tests."""
        choice, side = self.settings.experiment.mllr, Partition.TRAIN
        features = self._condition(condition, side, None)
        dry = self._extraction(self.builder.dry_parts(condition, side), side)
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

    def _in_fold(self, features: Extraction, fold: int) -> list[Utterance]:
        return [each for each in members_of(features.parts) if self.fold_of[each.id] == fold]

    def _condition(self, name: str, side: Partition, snr: Decibels | None) -> Extraction:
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
