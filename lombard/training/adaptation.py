"""Adapting a trained system to a noise by MLLR, on speech whose clean form is known."""

from collections.abc import Sequence
from dataclasses import replace

from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.language.grammar import sentence_grammar
from lombard.models.alignment import align
from lombard.models.gmm.kernels import Moments, add_moments
from lombard.models.gmm.mixtures import Groups
from lombard.models.gmm.mllr import FEWEST_FRAMES, estimate_mllr, regression_tree
from lombard.models.gmm.system import GmmSystem
from lombard.models.graphs.states import StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.training.recogniser import Recogniser

# The shares of a frame among its state's Gaussians are found again under each estimate.
_ITERATIONS = 4


def adapt_by_mllr(
    recogniser: Recogniser,
    transcripts: Sequence[Sequence[str]],
    frames: Frames,
    dry: Frames,
    classes: int = 4,
) -> GmmSystem:
    """The recogniser's system, with means that fit `frames`. `dry` is aligned in their place."""
    system = recogniser.system
    if not isinstance(system, GmmSystem) or system.first_pass is not None:
        raise InputError(
            "MLLR adapts Gaussians that have no other transform. Set model.transforms=false."
        )
    tree, _, original = system.hmm
    graphs = StateGraphs.compile(map(sentence_grammar, transcripts), recogniser.vocabulary)
    tied = TiedGraphs.of(graphs.to(system.device), tree, sentences=True)
    clean, noisy = (system.projection(each.to(system.device)) for each in (dry, frames))
    path = align(system.hmm, tied, clean, 1.0, recogniser.search)
    groups = Groups.of(tied.leaves[path.contexts], len(tree))
    if len(groups.rows) < FEWEST_FRAMES:
        raise InputError(
            f"MLLR needs {FEWEST_FRAMES:.0f} frames, and has {len(groups.rows)}. Add speech."
        )
    nodes, mixtures = regression_tree(original, classes), original
    for _ in range(_ITERATIONS):
        moments = Moments.zeros(mixtures)
        add_moments(moments, mixtures, noisy.values, groups)
        mixtures, _ = estimate_mllr(original, moments, nodes)
    return replace(system, hmm=system.hmm._replace(mixtures=mixtures))
