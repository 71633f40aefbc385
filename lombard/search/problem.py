"""The checked input that every back end receives."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from lombard.search.graphs import Graphs


class Problem(NamedTuple):
    """Contiguous tensors on one device, whose indices kernels may follow without checking."""

    graphs: Graphs
    scores: Tensor  # (B, T, C) float32
    lengths: Tensor  # (B,) int64
    graph_index: Tensor  # (B,) int64

    @classmethod
    def checked(
        cls, graphs: Graphs, scores: Tensor, lengths: Tensor, graph_index: Tensor | None
    ) -> Problem:
        if scores.dim() != 3 or scores.dtype != torch.float32:
            raise ValueError(
                "scores must be float32 of shape (utterances, frames, columns), "
                f"not {scores.dtype} of shape {tuple(scores.shape)}."
            )
        if graphs.device != scores.device:
            raise ValueError(
                f"The graphs are on {graphs.device} and the scores on {scores.device}: "
                "move the graphs once, with graphs.to(device)."
            )
        utterances, frames, columns = scores.shape
        if graphs.num_columns > columns:
            raise ValueError(
                f"The graphs use label {graphs.num_columns - 1}, but scores has {columns} columns."
            )
        if graph_index is not None:
            graph_index = _per_utterance("graph_index", graph_index, len(graphs) - 1, scores)
        elif len(graphs) == 1:
            graph_index = scores.new_zeros(utterances, dtype=torch.int64)
        elif len(graphs) == utterances:
            graph_index = torch.arange(utterances, device=scores.device)
        else:
            raise ValueError(
                f"There are {len(graphs)} graphs for {utterances} utterances: "
                "give one graph, one for each utterance, or a graph_index."
            )
        lengths = _per_utterance("lengths", lengths, frames, scores)
        return cls(graphs, scores.detach().contiguous(), lengths, graph_index)


def _per_utterance(name: str, values: Tensor, highest: int, scores: Tensor) -> Tensor:
    if values.shape != scores.shape[:1] or values.dtype not in (torch.int32, torch.int64):
        raise ValueError(
            f"{name} must be int32 or int64 of shape ({len(scores)},), "
            f"not {values.dtype} of shape {tuple(values.shape)}."
        )
    in_range = ((values >= 0) & (values <= highest)).all()
    if values.is_cuda:
        # Reading the answer would stall the host, so the device checks it, as in torch's indexing.
        torch._assert_async(in_range)
    elif not in_range:
        raise ValueError(
            f"{name} must lie in [0, {highest}], not [{int(values.min())}, {int(values.max())}]."
        )
    # A copy to the host must be waited for; one to the device need not be.
    return values.to(scores.device, torch.int64, non_blocking=scores.is_cuda).contiguous()
