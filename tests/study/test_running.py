"""Whole small studies of the synthetic demo corpus, and the folders that they leave."""

import shutil

import pandas as pd
import pytest
import soundfile
from filelock import FileLock
from omegaconf import OmegaConf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lombard.errors import InputError
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from lombard.study import teaching
from tests.study.conftest import Bench


@pytest.fixture
def again(finished, tmp_path):
    """A copy of the finished study, with its cache."""
    shutil.copytree(finished.folder, tmp_path, dirs_exist_ok=True)
    return Bench(tmp_path)


def test_the_folder_is_whole_and_says_that_it_is_synthetic(finished):
    out, results = finished.out, read_results(finished.out)
    assert len(results) == 3 * 36
    assert results["synthetic"].all()
    summary = pd.read_csv(out / "summary.csv")
    # Guessing gets 7% of the keywords.
    assert (summary["accuracy_low"] > 7).all()
    assert len(list(out.glob("models/*/recogniser.json"))) == 6
    assert OmegaConf.load(out / "config.yaml").model.gaussians == 200
    assert "torch" in RunInfo.read(out).versions
    assert not RunInfo.read(out).published
    assert "synthetic" in (out / "report.html").read_text()
    assert "synthetic" in finished.printed.getvalue()


def test_tensorboard_has_rising_curves_that_overlay(finished):
    runs = sorted((finished.out / "tensorboard" / "training").iterdir())
    assert runs[0].name == "train=compensated,snr=0dB,fold=0"
    for run in runs:
        events = EventAccumulator(str(run)).Reload()
        curve = events.Scalars("synthetic speech, monophones/log-likelihood per frame")
        assert [point.step for point in curve] == list(range(1, 40))
        assert curve[-1].value > curve[0].value
    assert len(list(finished.out.glob("tensorboard/examples/*/*"))) == 3


def test_both_experiments_share_the_plain_systems(again):
    before, matched = again.trained(), read_results(again.out)
    mismatched = read_results(again.run("+experiment=lombard_mismatched"))
    assert again.trained() == before
    assert set(mismatched["test_condition"]) == {"plain", "lombard", "compensated"}
    plain = [
        rows[rows["test_condition"] == "plain"].values.tolist() for rows in (matched, mismatched)
    ]
    assert plain[0] == plain[1]
    # The first experiment's files were moved aside, and none was lost.
    (earlier,) = again.out.glob("earlier/*")
    assert read_results(earlier).equals(matched)
    assert len(list(earlier.glob("models/*"))) == 6
    assert len(list(again.out.glob("models/*"))) == 2


def test_a_stopped_study_says_so_and_then_ends_as_an_unbroken_one(finished, bench, monkeypatch):
    train, calls = teaching.train_system, []

    def stop_in_the_second(*arguments, **options):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return train(*arguments, **options)

    monkeypatch.setattr(teaching, "train_system", stop_in_the_second)
    with pytest.raises(KeyboardInterrupt):
        bench.run()
    assert "PARTIAL: 5 of 6" in (bench.out / "report.html").read_text()
    bench.run()
    assert len(calls) == 7
    assert (bench.out / "results.csv").read_bytes() == (finished.out / "results.csv").read_bytes()
    assert "PARTIAL" not in (bench.out / "report.html").read_text()


def test_a_folder_of_other_files_or_of_a_running_study_is_refused(again):
    with FileLock(again.out / ".lock"), pytest.raises(InputError, match="Another run"):
        again.run()
    (again.out / "run.json").unlink()
    with pytest.raises(InputError, match="not a run's folder"):
        again.run()


@pytest.mark.slow
def test_shards_divide_the_systems(again):
    shards = [RunInfo.read(again.run("shards=4", f"shard={shard}")) for shard in range(4)]
    assert sorted(name for info in shards for name in info.finished_systems) == sorted(
        RunInfo.read(again.out).finished_systems
    )


def test_too_short_an_utterance_is_not_trained_on_and_is_wrong_in_a_test(finished, tmp_path):
    rows = []
    for cut in list(finished.plan().corpus.cuts)[:30]:
        rows.append([cut.recording.sources[0].source, cut.supervisions[0].text, "train"])
    for row, split, samples in ((rows[0], "train", 3000), (rows[1], "test", 100)):
        sound, rate = soundfile.read(row[0])
        row[0], row[2] = tmp_path / f"short_{split}.wav", split
        soundfile.write(row[0], sound[8000 : 8000 + samples], rate)
    rows[2][2] = "test"
    pd.DataFrame(rows, columns=["file", "text", "split"]).to_csv(tmp_path / "t.csv", index=False)
    source = ["+experiment=baseline", "corpus=table", f"corpus.root='{tmp_path / 't.csv'}'"]
    out = Bench(tmp_path, source).run("model.gaussians=200", "corpus.synthetic=true")
    info, results = RunInfo.read(out), read_results(out).set_index("utterance")
    assert [name for name in info.left_out if "short_train" in name] == list(info.left_out) != []
    assert info.synthetic
    (short,) = [name for name in results.index if "short_test" in name]
    assert results.loc[short, ["hypothesis", "errors", "adaptation"]].tolist() == ["", 2, "none"]
    assert any(short in note for note in info.notes)
