"""From settings to a study. Whatever is wrong with the input is found here, before any training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from lombard.acoustics.noise import Noise, Partition, RecordedNoise, SpeechShapedNoise
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.scene import Scene
from lombard.corpora.corpus import Corpus, Style, Utterance
from lombard.corpora.files import absolute
from lombard.corpora.loading import load_waveform
from lombard.corpora.sources import prepare_corpus
from lombard.corpora.splits import assign_folds, check_split
from lombard.errors import InputError
from lombard.study.extraction import Extraction
from lombard.study.keys import key_of
from lombard.study.settings import SPEECH_SHAPED, Accelerator, Settings
from lombard.study.study import Study, System, Trial
from lombard.study.task import Task, make_task
from lombard.training.options import Start

_NEVER_TESTED = -1


def plan_study(settings: Settings) -> Study:
    """Read and check the corpus, and list the systems with their tests. Nothing is trained."""
    device_type = _device_type(settings)
    cache, rate = absolute(settings.cache_dir), settings.front_end.ratemap.sampling_rate
    rooms = None if settings.rooms is None else Rooms.read(absolute(settings.rooms), rate)
    noise: Noise | None = None
    if settings.noise != SPEECH_SHAPED:
        noise = RecordedNoise.read(absolute(settings.noise), rate)
    corpus = prepare_corpus(settings.corpus, cache / "demo", settings.encoding, rate)
    folds, fold_of = _folds(settings, corpus)

    sides = _sides(settings, corpus.utterances, fold_of, folds)
    used = {each.id: each for members in sides.values() for each in members}
    tested = {u.id: u for (_, side), own in sides.items() if side is Partition.TEST for u in own}
    task = make_task(settings, list(used.values()), list(tested.values()))
    if noise is None and min(settings.snrs) < float("inf"):
        noise = _speech_shaped_noise(corpus, fold_of, folds, rate)
    planner = _Planner(settings, corpus, task, device_type, cache, noise, rooms, sides, fold_of)
    study = Study(settings, corpus, task, device_type, folds, tuple(planner.systems(folds or 1)))
    if settings.shards > len(study.all_systems):
        raise InputError(
            f"The study has only {len(study.all_systems)} systems. Use fewer `shards`."
        )
    return study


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


def _sides(
    settings: Settings, utterances: Sequence[Utterance], fold_of: dict[str, int], folds: int | None
) -> dict[tuple[str, Partition], list[Utterance]]:
    """The utterances that any fold trains on, or tests on, in each condition."""
    sides = {}
    for train, tests in settings.experiment.systems.items():
        for name, side in ((train, Partition.TRAIN), *((test, Partition.TEST) for test in tests)):
            style = settings.experiment.conditions[name].style
            sides[name, side] = [
                each
                for each in utterances
                if style in (None, each.style) and _is_on(side, fold_of[each.id], folds)
            ]
            if style is not None and not sides[name, side]:
                raise InputError(
                    f"The condition `{name}` needs {style.value} speech to {side.value} on, and "
                    "the corpus has none. Give each utterance its `style`, or use "
                    "+experiment=baseline."
                )
    return sides


def _speech_shaped_noise(
    corpus: Corpus, fold_of: dict[str, int], folds: int | None, rate: int
) -> Noise:
    """Shaped by the plain speech, so that every condition and experiment has the same noise."""
    training = [
        (cut, each.style)
        for cut, each in zip(corpus.cuts, corpus.utterances, strict=True)
        if _is_on(Partition.TRAIN, fold_of[each.id], folds)
    ]
    cuts = [cut for cut, style in training if style is Style.plain] or [cut for cut, _ in training]
    return SpeechShapedNoise.fit((load_waveform(cut, rate) for cut in cuts), rate)


@dataclass
class _Planner:
    settings: Settings
    corpus: Corpus
    task: Task
    device_type: str
    cache: Path
    noise: Noise | None
    rooms: Rooms | None
    sides: dict[tuple[str, Partition], list[Utterance]]
    fold_of: dict[str, int]
    extractions: dict[str, Extraction] = field(default_factory=dict)

    def systems(self, folds: int) -> Iterator[System]:
        settings, vocabulary = self.settings, self.task.vocabulary
        recipe = key_of(settings.model, settings.seed, settings.search, vocabulary)
        decoding = key_of(self.task.grammar, settings.grammar_weight)
        for train, tests in settings.experiment.systems.items():
            candidates = self.sides[train, Partition.TRAIN]
            labels = key_of([(u.id, u.speaker, u.words, self.fold_of[u.id]) for u in candidates])
            for snr in settings.snrs:
                features = dry = self._extraction(train, Partition.TRAIN, snr)
                if settings.model.start is Start.dry:
                    dry = self._extraction(train, Partition.TRAIN, None)
                heard = {test: self._extraction(test, Partition.TEST, snr) for test in tests}
                for fold in range(folds):
                    key = key_of(recipe, labels, features.path.name, dry.path.name, fold)
                    trials = tuple(self._trials(heard, fold, key_of(key, decoding)))
                    training = tuple(u for u in candidates if self.fold_of[u.id] != fold)
                    if trials and not training:
                        raise InputError(
                            f"Fold {fold} tests all the speech of the condition `{train}`, so "
                            "nothing is left to train on. Add more sentences."
                        )
                    path = self.cache / "systems" / f"{key}.safetensors"
                    if trials:
                        yield System(train, snr, fold, training, features, dry, path, trials)

    def _trials(self, heard: dict[str, Extraction], fold: int, system: str) -> Iterator[Trial]:
        for condition, features in heard.items():
            candidates = self.sides[condition, Partition.TEST]
            if tested := tuple(each for each in candidates if self.fold_of[each.id] == fold):
                key = key_of(system, features.path.name, [each.id for each in tested])
                yield Trial(condition, tested, features, self.cache / "tests" / f"{key}.json")

    def _extraction(self, condition: str, side: Partition, snr: float | None) -> Extraction:
        """With no SNR, of the dry speech."""
        level, members = (
            self.settings.experiment.conditions[condition].level,
            self.sides[condition, side],
        )
        scene = Scene(level)
        if snr is not None:
            scene = Scene(level, self.rooms, self.noise, snr, self.settings.seed)
        sounds = [(u.id, u.audio_digest, u.speech_span, u.lombard_gain) for u in members]
        front_end = self.settings.front_end
        key = key_of(sounds, scene.fingerprint(side), front_end, self.device_type)
        if key not in self.extractions:
            names = {each.id for each in members}
            cuts = [cut for cut in self.corpus.cuts if cut.id in names]
            path = self.cache / "features" / f"{key}.frames"
            self.extractions[key] = Extraction(cuts, scene, side, front_end, path)
        return self.extractions[key]
