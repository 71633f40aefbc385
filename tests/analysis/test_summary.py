import math

import pandas as pd
import pytest

from lombard.analysis.summary import summarise, summarise_speakers
from lombard.errors import InputError
from tests.report.planted import CONDITIONS, SNRS, make_results


def test_planted_cells_are_recovered_in_the_papers_order():
    summary = summarise(make_results().sample(frac=1, random_state=0))
    cells = list(zip(summary["test_condition"], summary["snr_db"], strict=True))
    assert cells == [(condition, snr) for condition in CONDITIONS for snr in SNRS]
    assert summary["accuracy"].tolist() == [100 - 2.5 * wrong for wrong in range(15)]
    assert summary["errors"].tolist() == list(range(15))
    counts = {"utterances": 20, "speakers": 5, "scored": 40, "fmllr_full": 0, "fmllr_none": 0}
    counts |= {"fmllr_diagonal": 13, "fmllr_offset": 7}
    assert summary[list(counts)].drop_duplicates().to_dict("records") == [counts]


def test_accuracy_pools_words_rather_than_averaging_utterances():
    results = make_results([math.inf], ["all"]).head(2).assign(scored=[1, 9], errors=[1, 0])
    assert summarise(results)[["snr_db", "accuracy"]].values.tolist() == [[math.inf, 90]]


def test_one_synthetic_row_marks_its_cell():
    results = make_results([-6, 0], ["plain"])
    results.loc[0, "synthetic"] = True
    assert summarise(results)["synthetic"].tolist() == [True, False]


def test_speakers_are_scored_apart():
    speakers = summarise_speakers(make_results([-6, -3, 0], ["plain"]).query("snr_db == 0"))
    assert speakers["accuracy"].tolist() == [87.5, 87.5, 100, 100, 100]


def test_an_utterance_tested_in_two_folds_is_refused():
    results = make_results()
    with pytest.raises(InputError, match="u03 occur more than once"):
        summarise(pd.concat([results, results.iloc[[3]].assign(fold=7)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"snr_db": math.nan}, "lack a value"),
        ({"snr_db": -math.inf}, "SNR of -inf"),
        ({"errors": math.nan}, "lack a value"),
        ({"errors": -1}, "negative count"),
        ({"adaptation": "Full"}, "adaptation other than"),
        ({"scored": 0}, "No word was scored"),
    ],
)
def test_rows_that_cannot_be_counted_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        summarise(make_results([0], ["plain"]).assign(**change))


def test_no_rows_are_refused():
    with pytest.raises(InputError, match="no results"):
        summarise(make_results().head(0))
