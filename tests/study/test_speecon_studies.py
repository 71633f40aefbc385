"""The SPEECON experiments: their plans and small runs on synthetic speech, and on real digits."""

import pandas as pd
import pytest

from benchmarks.digits import MODELS, combined, errors_removed
from lombard.acoustics.noise import Partition
from lombard.errors import InputError
from lombard.report.results import read_results
from lombard.study.parts import members_of
from lombard.training.saving import load_recogniser
from tests.study.conftest import Bench

SMALL = ["corpus.speakers=4", "corpus.sentences=24"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("speecon"), SMALL)


def systems(bench, *overrides):
    return {system.condition: system for system in bench.plan(*overrides).all_systems}


@pytest.mark.parametrize(
    ("experiment", "rows"),
    [
        ("speecon_noise", ["CT", "Noisy2", "Mix", "Noisy1", "OtherNoise"]),
        ("speecon_reverb", ["CT", "mixMT", "mixMTFT", "mixFT"]),
        ("speecon_combined", ["CT", "Noise", "Conv", "Conv_Noise"]),
    ],
)
def test_the_tables_have_the_papers_shape(bench, experiment, rows):
    planned = systems(bench, f"+experiment={experiment}")
    assert list(planned) == rows
    for system in planned.values():
        assert [trial.task.name for trial in system.trials] == ["ISD", "CDD", "CC"] * 3
        assert {each.channel for each in system.utterances} == {"close"}
        tested = {each.speaker for trial in system.trials for each in trial.utterances}
        assert not tested & {each.speaker for each in system.utterances}


def test_the_combined_mix_is_the_papers_and_borrows_nothing_from_a_test_session(bench):
    study = bench.plan("+experiment=speecon_combined")
    close, medium, far = study.all_systems[-1].features.parts
    assert [len(part.utterances) for part in (close, medium, far)] == [36, 18, 18]
    assert len(set(members_of([close, medium, far]))) == 72
    assert (medium.snr, far.snr, len(far.scene.rooms)) == (25, 12, 15)
    tested = {u.session for u in study.corpus.utterances if u.split is Partition.TEST}
    for name in (*far.scene.rooms.names, *far.scene.noise.names):
        assert ".EN3" in name
        assert not any(session in name for session in tested)


def test_each_utterance_hears_its_own_sessions_noise(bench):
    (part,) = systems(bench, "+experiment=speecon_channels")["far_conv_noise"].features.parts
    draws = part.scene.draws(tuple(each.id for each in part.utterances), Partition.TRAIN)
    for each, drawn in zip(part.utterances, draws, strict=True):
        assert drawn["noise"].endswith(f"{each.session}N01.EN3")
    assert part.scene.snr.statistics.spread > 3  # Half of the sessions are quiet.


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["snrs=[0]"], "have their own noise"),
        (["site.meeting=KITCHEN"], "PLC=MEETING_01"),
        (["site.far_snrr=5"], "site.far_snr"),
        (["site.office='('"], "not a regular expression"),
        (["test_rooms=a.wav"], "no condition uses it"),
        (["site.close=null"], "would pool the channels"),
        (["grammar=loop"], "experiment.tasks.ISD.grammar"),
        (["site.far_snr=corpus", "folds=2"], "learn from the tests"),
    ],
)
def test_a_design_that_cannot_run_is_refused(bench, overrides, message):
    with pytest.raises(InputError, match=message):
        bench.plan("+experiment=speecon_noise", *overrides)


def test_a_small_run_reports_by_task_and_leaves_discrete_recognisers(bench):
    only = [f"~experiment.systems.{name}" for name in ("Noise", "Conv")]
    run = bench.run("+experiment=speecon_combined", *only)
    summary = pd.read_csv(run / "summary.csv").set_index(["train_condition", "test_condition"])
    assert summary.loc[("CT", "office_close_noisy"), "accuracy"].mean() > 60
    assert len(summary) == 2 * 3 * 3
    assert "25%: 18 utterances" in (run / "report.html").read_text()
    tables = load_recogniser(run / "models/CT_fold0").system.hmm.tables
    assert tables.shape[:2] == (12, 64)
    assert tables.exp().sum(1).flatten().tolist() == pytest.approx(
        [1] * (12 * tables.shape[2]), abs=1e-4
    )


def test_figure_1_on_the_demo_puts_adaptation_between_cross_test_and_baseline(tmp_path):
    run = Bench(tmp_path, ["corpus.speakers=12"]).run("+experiment=speecon_channels")
    far = pd.read_csv(run / "summary.csv").query("test_condition == 'far'")
    far = far.set_index("train_condition")["accuracy"]
    assert far["close"] + 10 < min(far["far_conv_noise"], far["far"])
    system = load_recogniser(run / "models/far_fold0").system
    assert (len(system.hmm.tree), int(system.hmm.mixtures.sizes.max())) == (5 + 10 * 10, 8)


@pytest.mark.parametrize("model", MODELS)
def test_real_digits_in_a_simulated_far_field(real_data, tmp_path, model):
    accuracies = combined(real_data, tmp_path, model, seed=0)
    # One seed of 300 utterances is good to about two points; benchmarks.digits pools three.
    assert accuracies["close", "CT"] > MODELS[model][1] - 2
    assert errors_removed(accuracies)["FT_Noisy1"] > 0.5


def test_discrete_models_are_the_same_under_ddp(tmp_path):
    bench, only = (
        Bench(tmp_path, SMALL),
        [f"~experiment.systems.{n}" for n in ("CT", "Noise", "Conv")],
    )
    alone = read_results(bench.run("+experiment=speecon_combined", *only))
    for folder in ("systems", "tests"):
        (bench.cache / folder).rename(bench.cache / f"old {folder}")
    bench.finish("+experiment=speecon_combined", *only, "parallel=ddp", "trainer.devices=2")
    assert read_results(bench.out).equals(alone)
