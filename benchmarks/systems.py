"""Our recipe on a workload, called as Kaldi's is."""

import numpy as np
import torch
from torch import Tensor

from benchmarks.workloads import Part
from lombard.analysis.scoring import score
from lombard.features.frames import Frames
from lombard.language.grid import GRID_KEYWORD_POSITIONS, GRID_LEXICON, grid_grammar
from lombard.models.vocabulary import Vocabulary
from lombard.training.options import ModelOptions, Start
from lombard.training.recipe import Trained, train_system, training_set
from lombard.training.recogniser import Recogniser

# What Kaldi's scripts do, where our defaults differ.
LIKE_KALDI = ModelOptions(start=Start.uniform, mono_deltas=2, learn_pauses=False)


def normalised(part: Part) -> tuple[Tensor, ...]:
    frames = Frames.of([torch.from_numpy(each) for each in part.features.values()])
    return frames.less_mean().split()


def train(
    part: Part, frames: tuple[Tensor, ...], options: ModelOptions, **settings: object
) -> Trained:
    """From given frames and transcripts. Compiling the graphs is part of the work."""
    transcripts, speakers = list(part.transcripts.values()), list(part.speakers.values())
    source = training_set(Vocabulary.of(GRID_LEXICON), transcripts, speakers, frames)
    return train_system(source, options, **settings)


def grid_recogniser(trained: Trained) -> Recogniser:
    return Recogniser(trained.system, GRID_LEXICON, grid_grammar())


def keyword_accuracy(part: Part, hypotheses: dict[str, tuple[str, ...]]) -> float:
    scores = [
        score(words, hypotheses[name], GRID_KEYWORD_POSITIONS)
        for name, words in part.transcripts.items()
    ]
    scored, errors = np.sum(scores, axis=0)
    return float(100 * (1 - errors / scored))
