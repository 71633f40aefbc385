import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lombard.cli.main import main
from lombard.report.build import write_report
from lombard.report.export import latex_text
from lombard.report.spreadsheet import write_csv
from tests.report.planted import SNRS, make_results, write_run

SHIFTS = {"plain": 0, "lombard": 6, "compensated": 3}


def shifted_results(speakers=6):
    """One row for each speaker and cell, of 1,000 keywords on a curve moved by `SHIFTS`."""
    first = make_results().iloc[0].to_dict() | {"scored": 1000}
    return pd.DataFrame(
        first
        | {"test_condition": name, "snr_db": snr, "speaker": f"s{n}", "utterance": f"u{n}"}
        | {"errors": round(1000 - 900 * expit((snr + 7 + shift * (0.95 + 0.02 * n)) / 3))}
        for name, shift in SHIFTS.items()
        for snr in SNRS
        for n in range(speakers)
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("effects"), shifted_results()
    results.loc[0, "hypothesis"] = "bin red at =b&\\input one now"
    genders, gains = {f"s{n}": "fm"[n % 2] for n in range(6)}, {f"s{n}": 4.0 + n for n in range(6)}
    write_run(folder, results, reference=("plain", "plain"), genders=genders, gains=gains)
    write_csv(folder / "glimpses.csv", results.assign(glimpses=(1000 - results["errors"]) / 40))
    main(["report", str(folder)])
    return folder


def test_every_figure_of_the_paper_is_in_the_page_a_pdf_and_tensorboard(run):
    names = {path.stem for path in (run / "figures").glob("*.pdf")}
    assert names >= {
        *("accuracy_bars", "speaker_changes", "gains", "glimpses", "glimpses_and_accuracy"),
        *("speaker_arrows", "mean_changes", "psychometric_curves", "confusions"),
    }
    assert (run / "report.html").read_text().count("data:image/svg") == len(names)
    board = EventAccumulator(str(run / "tensorboard" / "figures")).Reload()
    assert set(board.Tags()["images"]) == {f"real speech/{name}" for name in names}


def test_the_planted_shifts_are_reported(run):
    shifts = pd.read_csv(run / "tables" / "equivalent_shifts.csv").query("snr_db == -12")
    assert shifts["shift_db"].tolist() == pytest.approx([6, 3], abs=0.15)
    assert (shifts["low"] <= [6.05, 3.05]).all() and (shifts["high"] >= [5.95, 2.95]).all()


def test_a_word_stays_text_in_latex_and_csv(run):
    assert r"=b\&\textbackslash{}input" in (run / "tables" / "confusions.tex").read_text()
    assert ",'=b&\\input," in (run / "tables" / "confusions.csv").read_text()
    assert (
        latex_text("[a]_%^^5c -6 s-1")
        == r"{[}a]\_\%\textasciicircum{}\textasciicircum{}5c $-$6 s-1"
    )


def test_too_few_speakers_give_a_sentence_and_no_statistic(tmp_path):
    results = shifted_results(speakers=2)
    write_run(tmp_path, results, reference=("plain", "plain"))
    write_csv(tmp_path / "glimpses.csv", results.assign(glimpses=5.0))
    write_report(tmp_path, exports=True)
    page = (tmp_path / "report.html").read_text()
    assert "Tests need 3 speakers or more, and there are 2" in page
    assert "A regression needs 3" in page and "need 5; there are 2" in page
    assert pd.read_csv(tmp_path / "tables" / "paired_tests.csv")["p"].isna().all()
    assert pd.read_csv(tmp_path / "tables" / "equivalent_shifts.csv")["low"].isna().all()


def test_the_share_of_a_mismatch_that_is_closed(tmp_path):
    results = shifted_results().query("test_condition == 'plain'")
    gains = 10 * (2 + results["speaker"].str[1].astype(int))
    rows = [
        results.assign(train_condition=name, errors=results["errors"] - (share * gains).astype(int))
        for name, share in (("a", 0), ("b", 0.4), ("c", 1))
    ]
    write_report(write_run(tmp_path, pd.concat(rows), remedy=("a", "b", "c")), exports=True)
    closed = pd.read_csv(tmp_path / "tables" / "mismatch_closed.csv")
    assert closed["closed_percent"].tolist() == pytest.approx([40] * 6)


def test_runs_compare_side_by_side_and_none_is_overwritten(run, tmp_path):
    better = shifted_results()
    better["errors"] -= 10 + 2 * better["speaker"].str[1].astype(int)
    other = write_run(tmp_path / "other", better, fingerprint="beef", settings={"seed": 7})
    main(["report", str(run), str(other), "--out", str(tmp_path / "both")])
    tests = pd.read_csv(tmp_path / "both" / "tables" / "paired_tests.csv").query("group == 'all'")
    assert np.allclose(tests["change"], 1.5) and len(tests) == 18
    assert "seed,0,7" in (tmp_path / "both" / "tables" / "settings.csv").read_text()
    with pytest.raises(SystemExit):
        main(["report", str(run), str(other), "--out", str(other)])
