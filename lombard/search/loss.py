"""The lattice-free maximum mutual information (LF-MMI) loss."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lombard.search.decode import Search, total_score
from lombard.search.graphs import Graphs


class Losses(NamedTuple):
    values: Tensor  # (B,) float64, in nats
    left_out: Tensor  # (B,) bool: the transcript has no path, so the value and gradient are zero


def lf_mmi_loss(
    transcripts: Graphs,
    denominator: Graphs,
    scores: Tensor,
    lengths: Tensor,
    transcript_index: Tensor | None = None,
    search: Search = Search.builtin,
) -> Losses:
    """-log P(transcript | scores): the denominator's total score less the transcript's.

    `denominator` is one graph, or one for each utterance. If it holds every path of the transcript
    at the same weight, the loss is never negative. Other arguments are as for `total_score`.
    An utterance too short for its transcript is marked in `left_out`, for the caller to name.
    """
    numerator = total_score(transcripts, scores, lengths, transcript_index, search)
    left_out = numerator == -math.inf
    values = total_score(denominator, scores, lengths, search=search) - numerator
    return Losses(torch.where(left_out, 0.0, values), left_out)
