import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lombard.analysis.intervals import accuracy_interval

TRIALS = 1000  # So a coverage of 95% is measured to about 1.4 points.
LENGTHS = {
    "keywords": lambda rng, shape: np.full(shape, 2),
    "sentences": lambda rng, shape: rng.integers(1, 31, shape),
}


def draw(lengths, utterances, accuracy, correlation):
    """Each utterance has its own error rate, which correlates its words as asked."""
    rng = np.random.default_rng(0)
    shape, mean = (TRIALS, utterances), 1 - accuracy / 100
    scored = LENGTHS[lengths](rng, shape)
    if correlation == 0:
        rates = mean
    elif correlation == 1:
        rates = rng.random(shape) < mean
    else:
        weight = 1 / correlation - 1
        rates = rng.beta(mean * weight, (1 - mean) * weight, shape)
    return scored, rng.binomial(scored, rates)


def coverage(scored, errors, accuracy):
    low, high = np.array(list(map(accuracy_interval, scored, errors))).T
    return np.mean((low <= accuracy) & (accuracy <= high))


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("correlation", [0, 0.5, 1])
@pytest.mark.parametrize("utterances", [3, 10, 30, 200])
def test_coverage(lengths, correlation, utterances):
    for accuracy in (50, 75, 95, 99.5):
        assert coverage(*draw(lengths, utterances, accuracy, correlation), accuracy) >= 0.93


@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_coverage_is_close_to_nominal_at_the_size_of_the_published_study(correlation):
    assert 0.93 <= coverage(*draw("keywords", 2700, 75, correlation), 75) <= 0.97


def test_counting_correlated_keywords_as_independent_would_not_cover():
    scored, errors = draw("keywords", 200, 75, correlation=1)
    one_row_a_keyword = np.repeat(errors // 2, 2, axis=1)
    assert coverage(np.ones_like(one_row_a_keyword), one_row_a_keyword, 75) < 0.88
    assert coverage(scored, errors, 75) > 0.93


@pytest.mark.parametrize("accuracy", [90, 40, -50])
def test_coverage_with_insertions(accuracy):
    rng = np.random.default_rng(0)
    scored = rng.integers(1, 9, (TRIALS, 30))
    errors = rng.poisson(scored * (1 - accuracy / 100) * rng.gamma(2, 0.5, scored.shape))
    assert coverage(scored, errors, accuracy) >= 0.92


@pytest.mark.parametrize("words", [1, 2, 6])
def test_words_that_fail_together_count_as_one(words):
    wrong = np.arange(400) < 100
    wilson = stats.binomtest(300, 400).proportion_ci(method="wilson")
    interval = accuracy_interval(np.full(400, words), words * wrong)
    assert interval == pytest.approx((100 * wilson.low, 100 * wilson.high), abs=0.03)


@pytest.mark.parametrize("utterances", [1, 5, 20, 200])
def test_the_interval_keeps_a_width_at_the_floor_and_the_ceiling(utterances):
    scored = np.full(utterances, 2)
    exact = 100 * 0.025 ** (1 / utterances)  # Clopper and Pearson's limit when all are right.
    low, high = accuracy_interval(scored, 0 * scored)
    assert high == 100
    assert 100 - exact <= 100 - low < 1.3 * (100 - exact)
    assert accuracy_interval(scored, scored) == pytest.approx((0, 100 - low))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 40)), max_size=20), st.integers(0, 9))
def test_the_interval_holds_the_accuracy_in_any_row_order(rows, errors_of_first):
    scored, errors = np.array([(2, errors_of_first), *rows]).T
    low, high = accuracy_interval(scored, errors)
    assert low <= 100 * (scored.sum() - errors.sum()) / scored.sum() <= high <= 100
    assert low < high
    assert accuracy_interval(scored[::-1], errors[::-1]) == (low, high)
