"""Training one planned system, of whichever kind, and saving it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import torch

from lombard.corpora.corpus import Utterance
from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.streams import Modality
from lombard.language.grammar import sentence_grammar
from lombard.models.fusion import FusedSystem
from lombard.models.graphs.states import StateGraphs
from lombard.study.extraction import Extraction
from lombard.study.study import Study, System
from lombard.training.data import FrameReader, TrainingSet
from lombard.training.fusion import tune_audio_weight
from lombard.training.network.batches import Lesson
from lombard.training.network.recipe import network_stride, train_network
from lombard.training.options import Loss, ModelKind, Start
from lombard.training.recipe import Trained, monophone_states, train_system
from lombard.training.recogniser import Recogniser
from lombard.training.saving import save_system


class Teacher:
    def __init__(self, study: Study, device: torch.device, on_update: Callable[[], None]) -> None:
        self._study, self._device, self._on_update = study, device, on_update

    def train(self, system: System, scratch: Path) -> Trained:
        """Under DDP, every rank calls this."""
        settings, too_short = self._study.settings, set(self._too_short(system))
        kept = [each for each in system.utterances if each.id not in too_short]
        if not kept:
            raise InputError(
                f"Every training utterance of {system.name} is too short for its transcript. "
                "Check the corpus's times and transcripts, and the frame shift."
            )
        common: dict = {
            "device": self._device,
            "search": settings.search,
            "seed": settings.seed,
            "memory_gb": settings.memory_gb,
        }
        scratch.mkdir(exist_ok=True)
        source, model = self._training_set(system, kept), settings.model
        if model.kind is not ModelKind.neural:
            return train_system(source, model, scratch=scratch, on_update=self._on_update, **common)
        guides = {}
        if model.start is Start.dry and model.network.loss is Loss.mmi:
            states = monophone_states(source, scratch=scratch, **common)
            guides = {kept[member].id: own for member, own in states.items()}
        return train_network(
            _lessons(system, kept),
            self._study.vocabulary,
            system.streams,
            model,
            mouths=self._study.mouths,
            guides=guides,
            checkpoint=_checkpoint(system),
            on_update=self._on_update,
            **common,
        )

    def save(self, system: System, trained: Trained) -> None:
        model = trained.system
        if isinstance(model, FusedSystem) and self._study.settings.model.audio_weight is None:
            model = self._tuned(system, model)
        record = {
            "curves": trained.curves,
            "adaptations": trained.adaptations,
            "too_short": self._too_short(system),
            "audio_weight": model.audio_weight if isinstance(model, FusedSystem) else None,
        }
        save_system(model, system.path, record)
        _checkpoint(system).unlink(missing_ok=True)

    def _tuned(self, system: System, model: FusedSystem) -> FusedSystem:
        study, settings, task = self._study, self._study.settings, self._study.tasks[0]
        given = study.vocabulary.lexicon, task.grammar, system.streams, settings.grammar_weight
        held = list(filter(task.allows, system.held_out))
        frames = study.read(system, system.features, [each.id for each in held]).split()
        recogniser = Recogniser(model, *given, search=settings.search)
        return tune_audio_weight(recogniser, frames, [each.words for each in held])

    def _too_short(self, system: System) -> list[str]:
        study, model = self._study, self._study.settings.model
        each_state = 1.0
        if model.network.loss is Loss.ctc:
            each_state = network_stride(system.streams, model) / study.vocabulary.speech_states
        return [
            each.id
            for each in system.utterances
            if study.length(system, each.id)
            < each_state * study.vocabulary.fewest_frames(each.words)
        ]

    def _training_set(self, system: System, kept: Sequence[Utterance]) -> TrainingSet:
        study, streams = self._study, system.streams
        lengths = [study.length(system, each.id) for each in kept]

        def hear(sound: Extraction) -> FrameReader:
            return lambda members: streams.in_step(
                sound.read([kept[m].id for m in members]), [lengths[m] for m in members]
            )

        def see(members: Sequence[int]) -> Frames:
            return Frames.of([streams.see(study.mouths[kept[m].id], lengths[m]) for m in members])

        return TrainingSet(
            study.vocabulary,
            [each.words for each in kept],
            [each.speaker for each in kept],
            lengths,
            streams.layout,
            self._graphs,
            [self._transcripts[each.words] for each in kept],
            hear(system.features) if streams.modality.hears else see,
            hear(system.dry),
            streams.front_end.layout,
            see if streams.modality is Modality.both else None,
        )

    @cached_property
    def _transcripts(self) -> dict[tuple[str, ...], int]:
        distinct = {each.words for system in self._study.systems for each in system.utterances}
        return {words: index for index, words in enumerate(sorted(distinct))}

    @cached_property
    def _graphs(self) -> StateGraphs:
        grammars = map(sentence_grammar, self._transcripts)
        return StateGraphs.compile(grammars, self._study.vocabulary)


def _lessons(system: System, kept: Sequence[Utterance]) -> list[Lesson]:
    sides = [{each.id for each in side} for side in (kept, system.held_out)]
    return [
        Lesson(part.scene, *([cut for cut in part.cuts if cut.id in side] for side in sides))
        for part in system.parts
    ]


def _checkpoint(system: System) -> Path:
    return system.path.with_suffix(".checkpoint")
