"""A trained system with all that it needs to turn sound or lips into words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lombard.errors import require_between
from lombard.features.frames import Frames
from lombard.features.lips.mouth import Mouth
from lombard.features.streams import Streams
from lombard.language.grammar import Grammar, sentence_grammar
from lombard.language.lexicon import Lexicon
from lombard.models.alignment import Alignment, align
from lombard.models.dictation.beam_search import Dictation, beam_search
from lombard.models.dictation.graph_process import build_graph
from lombard.models.discrete.system import DiscreteSystem
from lombard.models.fusion import FusedSystem
from lombard.models.gmm.fmllr import Adaptation
from lombard.models.gmm.system import GmmSystem
from lombard.models.graphs.merging import merge_tied_states
from lombard.models.graphs.states import PHONE, StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.neural.system import NeuralSystem
from lombard.models.scoring import Scorer
from lombard.models.topology import EXIT, SILENCE, SPEECH_STATES
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import Search
from lombard.units import Seconds

AcousticModel = GmmSystem | DiscreteSystem | FusedSystem | NeuralSystem
GRAMMAR_WEIGHT = 12.0
_UTTERANCES_AT_ONCE = 128


def least_weight(grammar: Grammar | Dictation) -> float:
    """A beam search divides by the weight."""
    return 0.1 if isinstance(grammar, Dictation) else 0.0


class Segment(NamedTuple):
    label: str
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class Recognition:
    """Words and phones in time, without silences. `found` is False if the sound is too short.

    A beam search gives `words` alone; `Recogniser.align` finds their times.
    """

    words: tuple[str, ...]
    word_segments: tuple[Segment, ...]
    phone_segments: tuple[Segment, ...]
    adaptation: Adaptation
    found: bool


@dataclass(frozen=True, eq=False)
class Recogniser:
    """Each utterance is recognised, and adapted to, by itself."""

    system: AcousticModel
    lexicon: Lexicon
    grammar: Grammar | Dictation
    streams: Streams = field(default_factory=Streams)
    grammar_weight: float = GRAMMAR_WEIGHT
    synthetic: bool = False  # Whether it was trained on speech that is not real.
    search: Search = Search.builtin

    def __post_init__(self) -> None:
        require_between("grammar_weight", self.grammar_weight, least_weight(self.grammar), 1000)

    def varied(self, system: AcousticModel, grammar_weight: float) -> "Recogniser":
        """With other outputs under the same tree, or another weight. The graph is built once."""
        other = replace(self, system=system, grammar_weight=grammar_weight)
        vars(other)["_graph"] = self._graph
        return other

    @cached_property
    def vocabulary(self) -> Vocabulary:
        whole_words = self.system.hmm.tree.speech_states < SPEECH_STATES
        return Vocabulary(self.lexicon, self.system.phones, whole_words)

    def frames_of(
        self, waveforms: Sequence[Tensor] = (), mouths: Sequence[Mouth] = ()
    ) -> list[Tensor]:
        """From what its modality needs: waveforms (samples,) at the front end's rate, or mouths."""
        heard = None
        if self.streams.modality.hears:
            padded = pad_sequence(list(waveforms), batch_first=True).to(self._device)
            lengths = torch.tensor([len(waveform) for waveform in waveforms], device=self._device)
            heard = self.streams.front_end(padded, lengths)
        return list(self.streams.join(heard, mouths).split())

    def recognise(self, frames: Sequence[Tensor]) -> list[Recognition]:
        """The best sentence of the grammar for each utterance (frames, channels)."""
        if isinstance(self.grammar, Dictation):
            return list(self._dictate(frames, self.grammar))
        return list(self._search(frames, lambda _: self._graph))

    def align(
        self, frames: Sequence[Tensor], transcripts: Sequence[Sequence[str]]
    ) -> list[Recognition]:
        """Where each word of each utterance's transcript lies. The words must be in the lexicon."""

        def graphs(batch: slice) -> TiedGraphs:
            sentences = map(sentence_grammar, transcripts[batch])
            return self._tie(
                StateGraphs.compile(sentences, self.vocabulary, self.system.pause_chance)
            )

        return list(self._search(frames, graphs))

    @property
    def _device(self) -> torch.device:
        return self.system.device

    @cached_property
    def _graph(self) -> Any:
        if isinstance(self.grammar, Dictation):
            (model, beam), (tree, transitions, _) = self.grammar, self.system.hmm
            chances = beam.insertion_penalty, self.system.pause_chance
            return build_graph(model, self.vocabulary, tree, transitions, *chances)
        graph = StateGraphs.compile([self.grammar], self.vocabulary, self.system.pause_chance)
        return self._tie(merge_tied_states(graph, self.system.hmm.tree.leaves_of(graph.contexts)))

    def _tie(self, graphs: StateGraphs) -> TiedGraphs:
        return TiedGraphs.of(graphs.to(self._device), self.system.hmm.tree, sentences=False)

    def _batches(self, utterances: Sequence[Tensor]) -> Iterator[tuple[slice, Frames]]:
        for first in range(0, len(utterances), _UTTERANCES_AT_ONCE):
            batch = slice(first, first + _UTTERANCES_AT_ONCE)
            frames = Frames.of(utterances[batch]).to(self._device)
            if not frames.values.isfinite().all():
                raise ValueError("Some frames are NaN or infinite.")
            yield batch, frames

    def _dictate(self, utterances: Sequence[Tensor], task: Dictation) -> Iterator[Recognition]:
        find = partial(beam_search, self._graph, task.beam, self.grammar_weight)
        for _, frames in self._batches(utterances):
            for numbers, kind in zip(*self.system.search(frames, find), strict=True):
                words = tuple(self.vocabulary.words[number] for number in numbers or ())
                yield Recognition(words, (), (), kind, numbers is not None)

    def _search(
        self, utterances: Sequence[Tensor], graphs_of: Callable[[slice], TiedGraphs]
    ) -> Iterator[Recognition]:
        for batch, frames in self._batches(utterances):
            tied = graphs_of(batch)
            path, kinds = self.system.search(frames, partial(self._find, tied))
            phones = tied.states.contexts[path.contexts, PHONE]
            columns = torch.stack([phones, path.moves, path.words]).cpu()
            for own, kind, found in zip(
                columns.split(frames.lengths.tolist(), dim=1),
                kinds,
                path.totals.isfinite().tolist(),
                strict=True,
            ):
                words, sounds = self._segments(*own.numpy()) if found else ((), ())
                yield Recognition(tuple(w.label for w in words), words, sounds, kind, found)

    def _find(self, tied: TiedGraphs, hmm: Scorer, frames: Frames) -> tuple[Alignment, Tensor]:
        path = align(hmm, tied, frames, self.grammar_weight, self.search)
        return path, tied.leaves[path.contexts]

    def _segments(
        self, phones: np.ndarray, moves: np.ndarray, words: np.ndarray
    ) -> tuple[tuple[Segment, ...], tuple[Segment, ...]]:
        ends = (np.flatnonzero(moves == EXIT) + 1).tolist()
        # Less than the shortest phone, so that the first keeps some length. The end stays.
        lag = min(self.streams.lag, self.vocabulary.speech_states - 1)
        times = np.append(np.arange(-lag, len(moves) - lag).clip(0), len(moves))
        times = (times * self.streams.frame_shift).round(9).tolist()
        word_segments: list[Segment] = []
        phone_segments = []
        for first, last in zip([0, *ends], ends, strict=False):
            if phones[first] == SILENCE:
                continue
            start, end = times[first], times[last]
            phone_segments.append(Segment(self.vocabulary.phones[phones[first]], start, end))
            if words[first]:
                word_segments.append(Segment(self.vocabulary.words[words[first]], start, end))
            word_segments[-1] = word_segments[-1]._replace(end=end)
        return tuple(word_segments), tuple(phone_segments)
