import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.special import expit

from lombard.acoustics.scene import Mixture
from lombard.analysis.confusions import NOTHING, count_confusions
from lombard.analysis.glimpses import glimpse_percent
from lombard.analysis.paired import groups_differ, paired_test
from lombard.analysis.psychometric import equivalent_shifts
from lombard.language.numbers import spoken_forms
from lombard.report.masking import regression_band

SNRS = np.array([-12.0, -9, -6, -3, 0])


def test_the_t_tests_are_scipy_s():
    first, second = np.random.default_rng(0).normal([[1], [2]], [[1], [3]], (2, 9))
    ours, oracle = paired_test(first), stats.ttest_1samp(first, 0)
    assert (ours.t, ours.p, ours.low, ours.high) == pytest.approx(
        (*oracle, *oracle.confidence_interval())
    )
    assert ours.p_greater == pytest.approx(
        stats.ttest_1samp(first, 0, alternative="greater").pvalue
    )
    welch = stats.ttest_ind(first, second[:5], equal_var=False).pvalue
    assert groups_differ(ours, paired_test(second[:5])) == pytest.approx(welch)
    assert np.isnan([paired_test(first[:2]).p, paired_test(np.ones(9)).p]).all()


def curve(shift):
    return 90 * expit((SNRS + shift + 9) / 3)


def test_a_planted_shift_is_read_off_only_where_the_reference_was_tested():
    shift, low, _ = equivalent_shifts(SNRS, curve(0)[None], curve(4.5)[None])
    assert shift[:3] == pytest.approx(4.5, abs=0.15)
    assert np.isnan(shift[3:]).all() and np.isnan(low).all()
    assert np.isnan(
        equivalent_shifts(SNRS, np.full((6, 5), 70.0), np.full((6, 5), 70.0)).shift
    ).all()


def test_no_shift_is_read_off_a_plateau_or_below_zero():
    snrs, plateau = np.array([-6.0, 0, 6, 12]), np.array([[50.0, 85, 94, 95]])
    assert np.isnan(equivalent_shifts(snrs, plateau, plateau - 2).shift).tolist() == [0, 0, 1, 1]
    inserting = np.array([[-40.0, -5, 40, 70]])
    assert np.isnan(equivalent_shifts(snrs, inserting, inserting + 3).shift[:2]).all()


def test_japanese_is_scored_by_characters():
    assert (
        spoken_forms("今日 は 晴れ", "ja")
        == spoken_forms("今日は、晴れ。", "ja")
        == [tuple("今日は晴れ")]
    )


def test_the_paper_s_table_gives_the_shifts_that_it_reads_by_eye():
    plain = np.array([[45.6, 64.5, 73.6, 79.0, 85.6]])
    for row, decibels in (([75.9, 80.2, 83.7, 85.6, 88.3], 6.5), ([64.1, 71, 76.1, 78.9, 82], 3)):
        assert equivalent_shifts(SNRS, plain, np.array([row])).shift[0] == pytest.approx(
            decibels, abs=0.7
        )


@pytest.mark.slow
@pytest.mark.parametrize("speakers", [5, 12, 54])
def test_intervals_of_a_shift_cover_the_population_s(speakers):
    rng = np.random.default_rng(speakers)

    def draw(count):
        own = rng.normal(0, 1.5, (count, 1))
        return curve(own), curve(own + rng.normal(3, 1, (count, 1)))

    truth = equivalent_shifts(SNRS, *(each.mean(0)[None] for each in draw(200_000))).shift[:3]
    covered = []
    for _ in range(100):
        _, low, high = equivalent_shifts(
            SNRS, *(rng.binomial(100, p / 100) for p in draw(speakers))
        )
        covered.append((low[:3] <= truth) & (truth <= high[:3]))
    print(speakers, np.mean(covered))
    assert (0.85 if speakers == 5 else 0.9) <= np.mean(covered) <= 0.99


def test_the_regression_s_band_allows_for_a_speaker_s_points_being_alike():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        speaker, x = np.arange(20).repeat(5), rng.uniform(0, 20, 100)
        y = 30 + 2 * x + rng.normal(0, 8, 20)[speaker] + rng.normal(0, 3, 100)
        points = pd.DataFrame({"speaker": speaker, "glimpses": x, "accuracy": y})
        line, low, high = regression_band(points, np.array([10.0]))
        covered.append(low[0] <= 50 <= high[0])
    assert line[0] == pytest.approx(np.polyval(np.polyfit(x, y, 1), 10))
    assert 0.91 <= np.mean(covered) <= 0.98


def test_a_glimpse_is_three_decibels_above_the_noise():
    noise = 0.05 * torch.randn(1, 32000, generator=torch.Generator().manual_seed(0))
    speech = noise * torch.where(torch.arange(32000) < 8000, 10 ** (3.5 / 20), 10 ** (2.5 / 20))
    lengths, spans = torch.tensor([32000]), torch.tensor([[0, 32000]])
    mixture = Mixture(speech, noise, speech + noise, lengths, spans)
    assert glimpse_percent(mixture, 16000, [-1, 0, 1])[0].tolist() == pytest.approx(
        [0, 25, 100], abs=1
    )
    halved = Mixture(speech, noise, speech + noise, lengths, spans // 2)
    assert float(glimpse_percent(halved, 16000)) == pytest.approx(50, abs=2)


def test_confusions_are_by_position_or_by_alignment():
    results = pd.DataFrame({"reference": ["a b c"] * 3, "hypothesis": ["a c", "a c", "a b c"]})
    assert count_confusions(results, [1, 2]) == {
        ("b", "c"): 2,
        ("c", NOTHING): 2,
        ("b", "b"): 1,
        ("c", "c"): 1,
    }
    assert count_confusions(results, [])["b", NOTHING] == 2


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        (" Bin blue at F2, now.", "bin blue at f two now"),
        ("set red by B-0 again", "set red by b zero again"),
        ("1,250 people", "one thousand two hundred and fifty people"),
        ("call 911", "call nine one one"),
        ("in 1984", "in nineteen eighty four"),
        ("the 21st: 3.5%", "the twenty first three point five percent"),
        (
            "Mr. Smith paid $101 at -5°",
            "mister smith paid one hundred one dollars at minus five degrees",
        ),
        ("in 1990 dial 12", "in nineteen ninety dial one two"),
        ("007", "zero zero seven"),
        ("It’s twenty-one", "it's twenty one"),
    ],
)
def test_text_is_read_as_it_is_spoken(written, spoken):
    assert tuple(spoken.split()) in spoken_forms(written)
