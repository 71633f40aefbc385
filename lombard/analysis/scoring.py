"""Counting the errors in one recognised utterance."""

from collections.abc import Sequence
from typing import NamedTuple

import kaldialign

from lombard.errors import InputError


class Score(NamedTuple):
    """Accuracy is ``1 - errors / scored``. Insertions can make `errors` exceed `scored`."""

    scored: int
    errors: int


def score(
    reference: Sequence[str],
    hypothesis: Sequence[str],
    keyword_positions: Sequence[int] | None = None,
) -> Score:
    """Score the keywords at the given positions (counted from 0), or else all the words.

    A keyword is right when the hypothesis has the same word at the same position. Without
    keywords, errors are the fewest substitutions, deletions and insertions.
    """
    if isinstance(reference, str) or isinstance(hypothesis, str):
        raise TypeError("score takes sequences of words; a string would be scored by its letters")
    if keyword_positions:
        return _score_keywords(reference, hypothesis, keyword_positions)
    if not reference:  # kaldialign divides by the length of the reference.
        return Score(scored=0, errors=len(hypothesis))
    edits = kaldialign.edit_distance(list(reference), list(hypothesis))
    return Score(scored=len(reference), errors=edits["total"])


def score_characters(reference: str, hypothesis: str) -> Score:
    """The same over characters, without spaces, so that it does not depend on segmentation."""
    said, heard = (list("".join(text.split())) for text in (reference, hypothesis))
    return Score(len(said), 0) if said == heard else score(said, heard)


def _score_keywords(
    reference: Sequence[str], hypothesis: Sequence[str], positions: Sequence[int]
) -> Score:
    if not all(0 <= position < len(reference) for position in positions):
        raise InputError(
            f"The transcript {' '.join(reference)!r} lacks a keyword: the grammar scores positions "
            f"{list(positions)}, counted from 0. Correct the transcript, or use a grammar that "
            "fits it."
        )
    errors = sum(
        position >= len(hypothesis) or hypothesis[position] != reference[position]
        for position in positions
    )
    return Score(scored=len(positions), errors=errors)
