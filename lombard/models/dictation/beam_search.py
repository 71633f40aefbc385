"""Continuous recognition under an n-gram model, by kaldi-decoder's beam search."""

from dataclasses import dataclass
from typing import NamedTuple

import kaldifst
import torch
from kaldi_decoder import DecodableCtc, FasterDecoder, FasterDecoderOptions
from torch import Tensor

from lombard.errors import require_between
from lombard.features.frames import Frames
from lombard.language.ngram import NgramModel
from lombard.models.dictation.fst_arrays import Fst
from lombard.models.scoring import Scorer, Windows

_SCORES_AT_ONCE = 2**22
_USUAL_WEIGHT = 12.0


@dataclass
class BeamOptions:
    """The first two are in nats of the language model, against which frames count 1 / weight."""

    insertion_penalty: float = 0.0  # For each word.
    width: float = 24.0  # Kaldi's 13 loses up to 15 points where the model fits badly.
    most_active: int = 7000

    def __post_init__(self) -> None:
        require_between("beam.insertion_penalty", self.insertion_penalty, -100, 100)
        require_between("beam.width", self.width, 1, 1000)
        require_between("beam.most_active", self.most_active, 100, 1e8)


class Dictation(NamedTuple):
    """A language model, and how it is searched."""

    model: NgramModel
    beam: BeamOptions

    @property
    def words(self) -> tuple[str, ...]:
        return self.model.words


def beam_search(
    graph: Fst, options: BeamOptions, weight: float, hmm: Scorer, frames: Frames
) -> tuple[list[list[int] | None], Tensor]:
    """Each utterance's words, or None if it has no frames; and the tied state of each frame.

    If no path in the beam reaches the end of a sentence, it is searched again in a wider one;
    and then the best unfinished path is taken.
    """
    # Under a light weight the frames' scores spread further, and need as much more room.
    width = options.width * max(_USUAL_WEIGHT / weight, 1)
    decoders = [
        FasterDecoder(graph, FasterDecoderOptions(width * wider, options.most_active * wider**2))
        for wider in (1, 2)
    ]
    device, leaves = frames.device, len(hmm.transitions)
    step = max(_SCORES_AT_ONCE // (leaves * max(int(frames.lengths.max()), 1)), 1)
    sentences: list[list[int] | None] = []
    states: list[int] = []
    for starts, lengths in zip(frames.starts.split(step), frames.lengths.split(step), strict=True):
        windows = Windows.whole(starts.to(device), lengths.to(device), leaves)
        scores = hmm.score(frames.values, windows, max(int(lengths.max()), 1)).div_(weight).cpu()
        for own, length in zip(scores.numpy(), lengths.tolist(), strict=True):
            path, words = [], None
            if length:
                for decoder in decoders:
                    decoder.decode(DecodableCtc(own[:length]))
                    if decoder.reached_final():
                        break
                _, path, words, _ = kaldifst.get_linear_symbol_sequence(decoder.get_best_path()[1])
            sentences.append(words)
            states += path if len(path) == length else [0] * length
    return sentences, torch.tensor(states, dtype=torch.int64, device=device) - 1
