from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lombard.analysis.scoring import score
from lombard.errors import InputError

SENTENCE = ("bin", "red", "at", "a", "one", "now")
sentences = st.lists(st.sampled_from(["a", "b", "c", "*", "صفر"]), max_size=7).map(tuple)


@cache
def levenshtein(left, right):
    if not left or not right:
        return len(left) + len(right)
    return min(
        levenshtein(left[1:], right) + 1,
        levenshtein(left, right[1:]) + 1,
        levenshtein(left[1:], right[1:]) + (left[0] != right[0]),
    )


@pytest.mark.parametrize(
    ("hypothesis", "errors"),
    [
        ("bin red at a one now", 0),
        ("lay blue by a one soon", 0),
        ("bin red at b one now", 1),
        ("bin red at one a now", 2),
        ("red at a one now", 2),
        ("bin red at a", 1),
        ("", 2),
    ],
)
def test_keywords_are_scored_by_position(hypothesis, errors):
    assert score(SENTENCE, hypothesis.split(), (3, 4)) == (2, errors)


@given(sentences, sentences)
def test_word_errors_are_the_edit_distance(reference, hypothesis):
    expected = len(reference), levenshtein(reference, hypothesis)
    assert score(reference, hypothesis, None) == expected


def test_a_reference_without_its_keywords_is_refused():
    with pytest.raises(InputError, match="'bin red' lacks a keyword"):
        score(("bin", "red"), SENTENCE, (3, 4))


def test_a_string_is_not_scored_by_its_letters():
    with pytest.raises(TypeError):
        score("bin red", "bin blue", None)
