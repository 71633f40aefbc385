"""Ways in which a study could give a flattering or mislabelled number, or lose a user's file."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from lombard.errors import InputError
from lombard.report.run import RunInfo
from lombard.study.notes import design_notes, published_figures
from tests.study.conftest import Bench
from tests.study.test_commands import lombard


def plan(folder, rows, *overrides):
    rng = np.random.default_rng(0)
    for name in sorted({row["file"] for row in rows}):
        soundfile.write(folder / name, 0.1 * rng.standard_normal((8000, 2)), 16000)
    pd.DataFrame(rows).to_csv(folder / "table.csv", index=False)
    source = ["+experiment=baseline", "corpus=table", f"corpus.root='{folder / 'table.csv'}'"]
    return Bench(folder, source).plan(*overrides)


def sides(study, feature):
    for system in study.all_systems:
        yield (
            {feature(u) for u in own} for own in (system.utterances, system.trials[0].utterances)
        )


def test_the_channels_of_a_recording_share_a_fold(tmp_path):
    rows = [
        {"file": f"{take}.wav", "text": ["yes", "no"][take % 2], "channel": channel}
        for take in range(12)
        for channel in (0, 1)
    ]
    for trained, tested in sides(plan(tmp_path, rows, "folds=3"), lambda each: each.origin):
        assert (len(trained), len(tested), len(trained | tested)) == (8, 4, 12)


def test_pairs_do_not_split_a_sentence(tmp_path):
    rows = [
        {"file": f"{who}{n}.wav", "text": f"say {word}", "speaker": who, "pair": f"{who}{n}"}
        for who in "abc"
        for n, word in enumerate(["one", "two", "three", "four"])
    ]
    for trained, tested in sides(plan(tmp_path, rows, "folds=4"), lambda each: each.words):
        assert (len(trained), len(tested), len(trained | tested)) == (3, 1, 4)


@pytest.mark.parametrize("column", ["start", "channel"])
def test_a_split_may_not_divide_a_recording(tmp_path, column):
    other = {"start": 0.02, "channel": 1}[column]
    rows = [
        {"file": "a.wav", "text": "yes", "split": split, "end": 0.5, column: value}
        for split, value in (("train", "0"), ("test", str(other)))
    ]
    with pytest.raises(InputError, match="both trained on and tested"):
        plan(tmp_path, rows)


def test_shared_sentences_and_untrained_phones_are_noted(tmp_path):
    texts = [("say one", "train"), ("say one", "test"), ("say three", "test")]
    rows = [{"file": f"{n}.wav", "text": t, "split": s} for n, (t, s) in enumerate(texts)]
    notes = " ".join(design_notes(plan(tmp_path, rows)))
    assert "1 of the 2 test utterances say a sentence" in notes
    assert "phones iy, r, th, so they will rarely recognise: three" in notes


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("front_end.ratemap.smoothing=0.02", True),
        ("front_end.kind=mfcc", True),
        ("model.transforms=False", True),
        ("grammar=loop", False),
        ("experiment.conditions.lombard.level=normalised", False),
    ],
)
def test_published_figures_stand_only_beside_what_they_measure(finished, change, shown):
    study = finished.plan("experiment.published.corpus=demo", change)
    assert len(published_figures(study)) == 15 * shown
    assert f"{change} (paper: " in design_notes(study)[-1]


def test_the_papers_settings_need_no_note(finished):
    paper = ("model.start=uniform", "model.learn_pauses=false", "model.gaussians=15000")
    note = design_notes(finished.plan("experiment.published.corpus=demo", *paper))[-1]
    assert note == "Settings that differ from the paper's: folds=2 (paper: 50)."


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["corpus.name=table"], "corpus=NAME"),
        (["experiment.conditions.plain.level=recorded"], "SNR would be false"),
        (["noise=car.wav", "snrs=[inf]"], "every SNR is inf"),
    ],
)
def test_settings_that_would_mislead_are_refused(finished, overrides, message):
    with pytest.raises(InputError, match=message):
        finished.plan(*overrides)


@pytest.mark.slow
def test_edited_results_are_marked_and_survive_a_second_run(finished, tmp_path, capsys):
    shutil.copytree(finished.folder, tmp_path, dirs_exist_ok=True)
    bench, results = Bench(tmp_path), tmp_path / "out" / "results.csv"
    pd.read_csv(results).query("fold == 0").drop(columns="checksum").to_csv(results, index=False)
    edited = results.read_bytes()
    assert "EDITED" in lombard(capsys, "report", bench.out)[1]
    assert "EDITED" in (bench.out / "report.html").read_text()
    bench.run()
    assert [path.read_bytes() for path in bench.out.glob("earlier/*/results.csv")] == [edited]
    assert "EDITED" not in " ".join(RunInfo.read(bench.out).notes)


@pytest.mark.parametrize("name", ["summary.csv", "cuts.jsonl.gz"])
def test_commands_replace_no_file_of_the_users(finished, tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    command = ("report", finished.out, "--out") if "csv" in name else ("prepare", "demo", tmp_path)
    assert lombard(capsys, *command, tmp_path)[0] == 2
    assert (tmp_path / name).read_text() == "mine"
