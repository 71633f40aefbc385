"""The first alignment: each state of a sentence gets an equal share of its speech."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.layout import Layout
from lombard.models.gmm.tree import Tree
from lombard.models.topology import SILENCE_STATES

# Speech lies between the first and last steady sound this far from the quietest to the loudest.
_SPEECH_LEVEL = 0.4
_QUIET_SHARE = 0.05
_STEADY_FRAMES = 9


def uniform_spans(frames: Frames, phones: Sequence[Sequence[int]], tree: Tree) -> Tensor:
    """Frames (U, 2) of speech, if the silence at either end gets as much as any other state."""
    states = torch.tensor([tree.speech_states * len(each) + 2 * SILENCE_STATES for each in phones])
    silence = frames.lengths * SILENCE_STATES // states
    return torch.stack([silence, frames.lengths - silence], dim=1)


def loud_spans(frames: Frames, layout: Layout) -> Tensor:
    """Frames (U, 2) of speech, judged by the level of frames that hold little else."""
    spans = []
    for level in layout.loudness(frames.values).cpu().split(frames.lengths.tolist()):
        # A median ignores clicks.
        reach = min(_STEADY_FRAMES, len(level))
        steady = level.unfold(0, reach, 1).median(1).values
        quiet = steady.kthvalue(int(_QUIET_SHARE * len(steady)) + 1).values
        (loud,) = (steady >= quiet + _SPEECH_LEVEL * (steady.max() - quiet)).nonzero(as_tuple=True)
        spans.append((int(loud[0]) + reach // 2, int(loud[-1]) + reach // 2 + 1))
    return torch.tensor(spans)


def share_equally(
    frames: Frames, phones: Sequence[Sequence[int]], spans: Tensor, tree: Tree
) -> Tensor:
    """The monophone state of each frame: silence, then `phones` over `spans`, then silence."""
    flat = torch.tensor([phone for each in phones for phone in each], dtype=torch.int64)
    sequence = (tree.first_roots[flat, None] + torch.arange(tree.speech_states)).flatten()
    counts = tree.speech_states * torch.tensor([len(each) for each in phones])
    facts = torch.column_stack([frames.starts, frames.lengths, spans, counts, counts.cumsum(0)])
    start, length, begin, end, count, after = frames.per_frame(facts).T
    time = torch.arange(len(start), device=frames.device) - start

    def share(low: Tensor | int, high: Tensor, states: Tensor | int) -> Tensor:
        return (time - low) * states // (high - low).clamp(min=1)

    silent = torch.where(
        time < begin, share(0, begin, SILENCE_STATES), share(end, length, SILENCE_STATES)
    )
    speaking = (time >= begin) & (time < end)
    place = (after - count + share(begin, end, count)) * speaking
    return torch.where(speaking, sequence.to(frames.device)[place], silent)
