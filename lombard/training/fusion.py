"""Adding the lips to a trained system, and weighing them against the sound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from lombard.analysis.scoring import score
from lombard.features.lips.mouth import ROWS
from lombard.models.fusion import FusedSystem
from lombard.training.data import Block
from lombard.training.options import LIP_STREAM, Start
from lombard.training.recogniser import Recogniser
from lombard.training.stage import Passes
from lombard.training.stages import LdaMllt

_SPLICE, _DIMENSION = 8, 28  # At 10 ms, the splice reaches two video frames on either side.
# Interpolated frames repeat one another, so they support fewer Gaussians than the sound's do.
_FRAMES_PER_GAUSSIAN = 120
_WEIGHTS = np.linspace(0.05, 0.95, 19)
_SMOOTHING = 1.5  # In steps of weight. A few dozen sentences give a rough curve of errors.


class LipStream(LdaMllt):
    """Gaussians for the sound's tied states. They stay where the dry speech puts them, if known."""

    name, schedule = "lips", LIP_STREAM

    def passes(self) -> Passes:
        progress, tree = self.progress, self.progress.hmm.tree
        heard = progress.projection, progress.hmm
        if self.options.start is Start.dry:
            yield lambda block: block.assign(
                block.tied.get().leaves[block.dry_contexts.get()], len(tree)
            )
        yield from self.discriminate(Block.read_lips, len(ROWS), _SPLICE, _DIMENSION)
        blank, progress.log_determinant = self.blank_mixtures(len(tree)), 0.0
        self.start_from(tree, (yield from self.accumulate(blank)), blank.states)
        supported = sum(self.data.source.lengths) // _FRAMES_PER_GAUSSIAN
        yield from self.iterate(min(self.options.gaussians, supported))
        progress.lips = progress.projection, progress.hmm.mixtures
        progress.projection, progress.hmm = heard


def tune_audio_weight(
    recogniser: Recogniser, frames: Sequence[Tensor], transcripts: Sequence[Sequence[str]]
) -> FusedSystem:
    """The fused system at the weight with the fewest word errors, on speech it never trained on."""
    system = recogniser.system
    assert isinstance(system, FusedSystem)
    candidates = [replace(system, audio_weight=round(float(weight), 2)) for weight in _WEIGHTS]
    errors = np.zeros(len(candidates))
    for index, candidate in enumerate(candidates):
        found = recogniser.varied(candidate, recogniser.grammar_weight).recognise(frames)
        errors[index] = sum(
            score(t, f.words).errors for t, f in zip(transcripts, found, strict=True)
        )
    smooth = gaussian_filter1d(errors, _SMOOTHING, mode="nearest")
    return candidates[int(np.median(np.flatnonzero(smooth == smooth.min())))]
