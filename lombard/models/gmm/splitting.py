"""Growing mixtures: how many Gaussians each state gets, and which ones are split."""

import functools

import numpy as np
import torch
from torch import Tensor

from lombard.models.gmm.estimation import FEWEST_FRAMES
from lombard.models.gmm.mixtures import Mixtures
from lombard.search.graphs import offsets_of

FRAMES_PER_GAUSSIAN = 20
_SEPARATION = 0.1  # Standard deviations by which each copy moves, in a random direction.
_DIRECTIONS = 4099
_BISECTIONS = 40


def allot(frames: Tensor, gaussians: int, power: float, each: int | None = None) -> Tensor:
    """Share at most `gaussians` among states, in proportion to their `frames` to the `power`.

    Every state gets one, and no more than one for every `FRAMES_PER_GAUSSIAN` frames, or `each`.
    """
    claims, most = frames.numpy() ** power, (frames.numpy() // FRAMES_PER_GAUSSIAN).clip(1, each)
    low, high = 0.0, float(gaussians)
    for _ in range(_BISECTIONS):
        scale = (low + high) / 2
        fits = np.minimum((scale * claims).astype(np.int64) + 1, most).sum() <= gaussians
        low, high = (scale, high) if fits else (low, scale)
    return torch.from_numpy(np.minimum((low * claims).astype(np.int64) + 1, most))


def resize(mixtures: Mixtures, counts: Tensor, sizes: Tensor, seed: int) -> Mixtures:
    """Give each state `sizes` Gaussians by splitting its heaviest, given each one's `counts`.

    Those with too few frames to estimate are dropped first. Since `sizes` is known on the host,
    nothing here waits for a GPU.
    """
    device, old_states = mixtures.device, mixtures.states
    by_weight = (old_states - mixtures.weights.double() / 2).argsort(stable=True)
    offsets = offsets_of(sizes).to(device, non_blocking=True)
    wanted = offsets.diff()
    sound = torch.zeros_like(wanted).index_add_(0, old_states, (counts >= FEWEST_FRAMES).long())
    states = torch.repeat_interleave(wanted, output_size=int(sizes.sum()))
    kept = torch.minimum(sound.clamp(min=1), wanted)[states]

    place = torch.arange(len(states), device=device) - offsets[states]
    rank, copy = place % kept, place // kept
    sources = by_weight[mixtures.offsets[states] + rank]
    copies = (wanted[states] - rank + kept - 1) // kept
    weights = mixtures.weights[sources] / copies
    weights /= torch.segment_reduce(weights, "sum", offsets=offsets, unsafe=True)[states]

    # Copies move in pairs, in opposite directions.
    steps = _SEPARATION * (1 - 2 * (copy % 2)) * (copies > 1)
    choices = (sources + 1009 * (copy // 2) + 2003 * seed % _DIRECTIONS) % _DIRECTIONS
    directions = _directions(mixtures.means.shape[1], device).index_select(0, choices)
    variances = mixtures.variances.index_select(0, sources)
    means = mixtures.means.index_select(0, sources)
    return Mixtures(
        weights, means.addcmul_(directions.mul_(steps[:, None]), variances.sqrt()), variances, sizes
    )


@functools.lru_cache(maxsize=8)
def _directions(dimension: int, device: torch.device) -> Tensor:
    """The same on every device."""
    normal = np.random.default_rng(0).standard_normal((_DIRECTIONS, dimension), dtype=np.float32)
    return torch.from_numpy(normal).to(device)
