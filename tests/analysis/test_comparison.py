import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from lombard.analysis.comparison import compare, speaker_means
from lombard.analysis.summary import summarise, summarise_speakers
from tests.report.planted import make_results


def speakers_of(real, simulated, words=200):
    system = {
        "train_condition": "t",
        "modality": "audio",
        "task": "a",
        "grammar_weight": 12.0,
        "mllr": "none",
        "snr_db": 0.0,
    }
    return pd.DataFrame(
        system | {"test_condition": name, "speaker": f"s{n}", "accuracy": accuracy, "words": words}
        for name, own in (("real", real), ("simulated", simulated))
        for n, accuracy in enumerate(own)
    )


def compared(real, simulated, words=200):
    (row,) = compare(speakers_of(real, simulated, words), {"real": ["simulated"]}, 5).to_dict(
        "records"
    )
    return row


def test_the_interval_is_that_of_a_paired_t_test_and_the_ratio_is_equation_1():
    real, simulated = np.array([80.0, 60, 75, 90, 70]), np.array([70.0, 58, 60, 85, 67])
    row, expected = compared(real, simulated), ttest_rel(simulated, real).confidence_interval(0.9)
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(tuple(expected))
    assert row["simulation_accuracy"] == pytest.approx(7 / 75)


@pytest.mark.parametrize(
    ("real", "simulated", "words", "verdict"),
    [
        ([90, 50, 70, 60], [91, 49, 71, 60], 200, "matches"),
        ([90, 50, 70, 60], [70, 31, 52, 39], 200, "differs"),
        ([90, 50, 70, 60], [99, 41, 80, 50], 200, "too little data"),
        ([90, 50], [90, 50], 200, "too little data"),
        ([100] * 4, [100] * 4, 5, "too little data"),
        ([2, 1, 3, 2], [0, 0, 0, 0], 200, "too little data"),
    ],
)
def test_verdicts(real, simulated, words, verdict):
    assert compared(real, simulated, words)["verdict"] == verdict


def test_a_simulation_at_the_margin_is_rarely_misjudged_and_intervals_cover():
    rng, verdicts, covered = np.random.default_rng(0), [], []
    for _ in range(300):
        skill = rng.normal(0.7, 0.08, 10)
        real, simulated = (rng.binomial(200, np.clip(skill - gap, 0, 1)) / 2 for gap in (0, 0.05))
        verdicts.append(compared(real, simulated)["verdict"])
        mean = speaker_means(speakers_of(real, simulated)).iloc[0]
        covered.append(mean["accuracy_low"] <= 70 <= mean["accuracy_high"])
    assert 0 < verdicts.count("matches") < 27
    assert 0 < verdicts.count("differs") < 27
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


def test_scores_under_mllr_are_averaged_without_narrowing_the_interval():
    one = make_results([0, 1, 2, 3], ["plain"]).query("snr_db == 3")
    results = pd.concat([one.assign(mllr=name) for name in ("none", "a", "b", "c")])
    summary = summarise(results).set_index("mllr")
    columns = ["utterances", "accuracy", "accuracy_low", "character_error_rate"]
    assert summary.loc["average", columns].tolist() == pytest.approx(
        summary.loc["a", columns].tolist()
    )
    assert summary.loc["a", "character_error_rate"] == pytest.approx(100 * 3 / (20 * 15))
    results = pd.concat([one.assign(mllr="a"), one.assign(mllr="b", errors=2)])
    assert summarise(results).set_index("mllr").loc["average", "accuracy"] == 92.5 / 2
    assert set(summarise_speakers(results)["words"]) == {8}
