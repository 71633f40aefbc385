"""Growing a tree by likelihood (Young, Odell and Woodland, 1994), with questions found likewise.

A row of statistics is a count, then D sums, then D sums of squares.
"""

import heapq
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lombard.models.gmm.estimation import FEWEST_FRAMES, Gain, variance_floor
from lombard.models.gmm.kernels import Moments
from lombard.models.gmm.tree import LEAF, Tree
from lombard.models.graphs.states import LEFT, PHONE, RIGHT, STATE
from lombard.models.topology import SILENCE, SPEECH_STATES

LEAST_GAIN = 300.0  # Nats that a split must gain.


class _Split(NamedTuple):
    loss: float  # Minus the gain, so that a heap gives the best first.
    node: int
    side: int
    question: int


def build_tree(contexts: Tensor, moments: Moments, phones: int, leaves: int) -> tuple[Tree, Gain]:
    """Split the best leaf until there are `leaves`, or no split gains enough.

    `moments` are those of one Gaussian for each of `contexts` (K, 4).
    """
    # Rounding hides the order in which the sums were made, which would otherwise decide ties.
    table = torch.cat([moments.counts[:, None], moments.sums, moments.squares], dim=1).float()
    seen = (moments.counts > 0).cpu()
    rows, known = table.cpu().double()[seen].numpy(), contexts.cpu()[seen].numpy()
    floor = variance_floor(moments).float().cpu().double().numpy()
    questions = {
        side: _questions(rows, known, state, phones, floor)
        for side, state in ((LEFT, SPEECH_STATES - 1), (RIGHT, 0))
    }
    start = Tree.monophones(phones)
    roots, root_of_rows = start.roots.tolist(), start.roots_of(torch.from_numpy(known)).numpy()
    members = [np.flatnonzero(root_of_rows == root) for root in roots]

    def best_split(node: int) -> _Split:
        own, best = rows[members[node]], _Split(0.0, node, LEAF, 0)
        whole = own.sum(0)
        if len(own) < 2 or whole[0] < 2 * FEWEST_FRAMES:
            return best
        for side, sets in questions.items():
            answers = sets[:, known[members[node], side]]
            # Of questions that divide the seen contexts alike, the first is the most general.
            firsts: dict[bytes, int] = {}
            for question, pattern in enumerate(answers ^ answers[:, :1]):
                firsts.setdefault(pattern.tobytes(), question)
            asked = list(firsts.values())
            # NumPy's product would start threads of its own beside PyTorch's.
            yes = (torch.from_numpy(answers[asked]).double() @ torch.from_numpy(own)).numpy()
            halves = np.stack([yes, whole - yes])
            gains = _fit(halves, floor).sum(0) - _fit(whole, floor)
            gains[(halves[..., 0] < FEWEST_FRAMES).any(0)] = 0.0
            chosen = gains.round(3).argmax()
            best = min(best, _Split(-float(gains[chosen]), node, side, asked[chosen]))
        return best

    splits: dict[int, _Split] = {}
    heap = sorted(best_split(node) for node in roots)
    while len(start) + len(splits) < leaves and -heap[0].loss >= LEAST_GAIN:
        split = heapq.heappop(heap)
        own = members[split.node]
        answers = questions[split.side][split.question, known[own, split.side]]
        splits[len(members)] = split
        for part in (own[answers], own[~answers]):
            members.append(part)
            roots.append(roots[split.node])
            heapq.heappush(heap, best_split(len(members) - 1))

    sides, yes = torch.full((len(roots),), LEAF), torch.zeros(len(roots), dtype=torch.int64)
    sets = torch.zeros(len(roots), phones, dtype=torch.bool)
    for child, (_, node, side, question) in splits.items():
        sides[node], yes[node], sets[node] = (
            side,
            child,
            torch.from_numpy(questions[side][question]),
        )
    gain = torch.tensor(-sum(split.loss for split in splits.values()), dtype=torch.float64)
    return Tree(sides, sets, yes, torch.tensor(roots)), Gain(gain, moments.counts.sum())


def _fit(rows: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The log-likelihood of one Gaussian fitted to each row, less a constant for each frame."""
    powers = rows[..., 1:] / np.maximum(rows[..., :1], 1e-10)
    spread = powers[..., len(floor) :] - powers[..., : len(floor)] ** 2
    variances = np.maximum(spread, floor)
    return (spread / variances + np.log(variances)).sum(-1) * rows[..., 0] / -2


def _questions(
    rows: np.ndarray, contexts: np.ndarray, state: int, phones: int, floor: np.ndarray
) -> np.ndarray:
    """Sets (Q, phones), largest first: all that arise as phones merge by the sound of `state`."""
    chosen = (contexts[:, STATE] == state) | (contexts[:, PHONE] == SILENCE)
    clusters, current = np.zeros((phones, rows.shape[1])), np.eye(phones, dtype=bool)
    np.add.at(clusters, contexts[chosen, PHONE], rows[chosen])
    found, alive, fits = [current.copy()], clusters[:, 0] > 0, _fit(clusters, floor)

    def merging_losses(cluster: int) -> np.ndarray:
        loss = fits + fits[cluster] - _fit(clusters + clusters[cluster], floor)
        return np.where(alive & alive[cluster] & (np.arange(phones) != cluster), loss, np.inf)

    losses = np.stack([merging_losses(cluster) for cluster in range(phones)])
    for _ in range(alive.sum() - 2):
        kept, gone = divmod(int(losses.argmin()), phones)
        clusters[kept] += clusters[gone]
        current[kept] |= current[gone]
        fits[kept] = _fit(clusters[kept], floor)
        found.append(current[kept, None].copy())
        alive[gone], losses[gone], losses[:, gone] = False, np.inf, np.inf
        losses[kept] = losses[:, kept] = merging_losses(kept)
    return np.concatenate(found[::-1])
