import shutil

import pandas as pd
import pytest
import torch
from scipy.stats import ttest_rel

from lombard.acoustics.noise import Partition
from lombard.cli.main import main
from lombard.corpora.corpus import Style, Utterance
from lombard.corpora.loading import load_batch
from lombard.errors import InputError
from lombard.report.build import write_report
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from lombard.study.selection import hold_out
from lombard.study.teaching import Teacher
from lombard.training.parameters import tensors_of
from lombard.training.saving import read_record
from tests.study.conftest import SMALL, Bench

NETWORK = [
    "+experiment=baseline",
    "model=neural",
    "model.network.width=48",
    "model.network.layers=2",
]


@pytest.fixture(scope="module")
def visual(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("visual"), [*SMALL, "corpus.speakers=6", "snrs=[inf]"])
    bench.run("+experiment=lombard_visual")
    return bench


@pytest.mark.slow
def test_study_three_has_its_three_systems_tests_and_genders(visual):
    results = read_results(visual.out)
    right = results.groupby(["train_condition", "test_condition", "speaker"])["errors"].mean()
    assert set(results["modality"]) == {"video"}
    assert results["errors"].mean() < 1.5  # By chance it would be 1.86.
    write_report(visual.out, exports=True)
    tests = pd.read_csv(visual.out / "tables" / "paired_tests.csv").set_index(["system", "group"])
    for train in ("plain", "lombard"):
        oracle = ttest_rel(right["plain", "plain"], right[train, "lombard"], alternative="greater")
        ours = tests.loc[f"{train} → lombard, video", "all"]
        assert (ours["t"], ours["p_greater"]) == pytest.approx(tuple(oracle))
    assert set(pd.read_csv(visual.out / "tables" / "genders.csv")["group"]) == {"overall", "f", "m"}
    assert (visual.out / "figures" / "mean_changes.pdf").is_file()
    assert (visual.out / "examples" / "crops.png").is_file()


@pytest.mark.slow
def test_transcribe_reads_the_lips_of_a_video_as_the_study_did(visual, capsys):
    rows = read_results(visual.out).query("train_condition == 'lombard' and fold == 0")[:8]
    files = [next(visual.cache.glob(f"demo/*/*/front/{name}.mov")) for name in rows["utterance"]]
    model = visual.out / "models" / "lombard_video_fold0"
    main(["transcribe", str(model), *map(str, files)])
    heard = [line.split("\t")[1] for line in capsys.readouterr().out.splitlines()]
    assert sum(heard == rows["hypothesis"]) >= 7  # The study stops where the sound does.
    with pytest.raises(SystemExit):
        main(["transcribe", str(model), str(next(visual.cache.glob("demo/*/*/audio/*.wav")))])
    assert "only sound" in capsys.readouterr().err


@pytest.mark.slow
def test_a_damaged_clip_is_named_and_left_out_and_the_rest_are_cached(visual, bench):
    shutil.copytree(visual.cache / "mouths", bench.cache / "mouths")
    root = shutil.copytree(next(visual.cache.glob("demo/audiovisual*")), bench.folder / "copy")
    broken, absent = sorted(root.glob("*/front/*.mov"))[:2]
    broken.write_bytes(broken.read_bytes()[:500])
    absent.unlink()
    stored = {path: path.stat().st_mtime_ns for path in (bench.cache / "mouths").iterdir()}
    bench.defaults = ["corpus=lombard_grid", f"corpus.root='{root}'", "folds=2"]
    study = bench.plan("+experiment=lombard_visual")
    assert set(study.corpus.left_out) == {broken.stem, absent.stem}
    assert len(study.corpus.utterances) == 142
    assert stored == {path: path.stat().st_mtime_ns for path in (bench.cache / "mouths").iterdir()}
    truncated = study.mouths.paths[study.corpus.utterances[0].id]
    whole = truncated.read_bytes()
    truncated.write_bytes(whole[:999])
    bench.plan("+experiment=lombard_visual")
    assert len(truncated.read_bytes()) == len(whole)


@pytest.mark.slow
def test_fusion_is_tuned_on_training_speech_and_leans_on_the_lips_in_noise(visual, tmp_path):
    settings = ["+experiment=baseline", "snrs=[-30]", "experiment.modalities=[audio,both]"]
    settings += [f"output_dir='{tmp_path}'", "model.transforms=false"]
    visual.run(*settings)
    errors = read_results(tmp_path).groupby("modality")["errors"].mean()
    assert errors["both"] < errors["audio"] - 0.3
    for system in visual.plan(*settings).systems[2:]:
        tested = {each for trial in system.trials for each in trial.utterances}
        assert system.held_out and not set(system.held_out) & (tested | set(system.utterances))
        assert read_record(system.path)["audio_weight"] < 0.7


def train_first(study, on_update=lambda: None):
    system = study.systems[0]
    for extraction in system.needs():
        if not extraction.is_done():
            extraction.run(torch.device("cpu"), lambda _: None)
    system.path.parent.mkdir(exist_ok=True)
    return Teacher(study, torch.device("cpu"), on_update).train(system, system.path.parent / "s")


def test_a_network_resumes_exactly_and_ignores_a_truncated_checkpoint(bench):
    study, epochs = bench.plan(*NETWORK, "model.network.epochs=4"), []
    checkpoint = study.systems[0].path.with_suffix(".checkpoint")

    def stop_after_two():
        epochs.append(1)
        if len(epochs) == 2:
            raise OSError("stopped")

    with pytest.raises(OSError, match="stopped"):
        train_first(study, stop_after_two)
    resumed = train_first(study, stop_after_two)
    assert len(epochs) == 4
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    unbroken = train_first(study, stop_after_two)
    assert len(epochs) == 8
    assert resumed.curves == unbroken.curves
    for name, tensor in tensors_of(unbroken.system).items():
        assert torch.equal(tensor, tensors_of(resumed.system)[name]), name


@pytest.mark.slow
@pytest.mark.parametrize(
    "further",
    [
        ["model.network.loss=ctc", "model.network.epochs=60"],
        [
            "front_end=mfcc_39",
            "pool_snrs=true",
            "snrs=[10,inf]",
            "parallel=ddp",
            "trainer.devices=2",
        ],
        ["modality=both"],
        pytest.param(
            ["modality=both", "snrs=[10]", "trainer.accelerator=cuda"], marks=pytest.mark.cuda
        ),
        ["modality=video", "lips.features=dct"],
    ],
)
def test_networks_learn(bench, further):
    size = ["corpus.sentences=30", "snrs=[inf]", "model.network.batch_seconds=12"]
    bench.finish(*NETWORK, *size, "model.network.epochs=20", "shards=2", *further)
    (first_fold,) = bench.out.iterdir()
    assert read_results(first_fold)["errors"].mean() < 1.3  # By chance it would be 1.86.
    assert RunInfo.read(first_fold).systems == 2
    assert not list(bench.cache.glob("systems/*.checkpoint"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["speecon_combined", "simulation_accuracy"])
def test_a_network_can_stand_in_any_experiment(bench, name):
    bench.defaults = ["corpus.speakers=4", "corpus.sentences=6", "model=neural"]
    for system in bench.plan(f"+experiment={name}").systems:
        assert system.held_out and not any(trial.mllr for trial in system.trials)


def test_one_model_for_all_snrs_and_styles(bench):
    study = bench.plan("snrs=[-6,0,inf]", "pool_snrs=true", "lombard_share=0.25", "model=neural")
    first, _ = study.systems
    assert {(t.condition, t.snr) for t in first.trials} == {
        (name, snr) for name in ("plain", "lombard", "compensated") for snr in study.settings.snrs
    }
    (part,) = first.parts
    assert [sum(u.style is style for u in part.utterances) for style in Style] == [27, 9]
    batch = load_batch(part.cuts, 16000)
    levels = [
        part.scene(batch, Partition.TRAIN, epoch).noise.square().sum(1).div(batch.lengths).sqrt()
        for epoch in (0, 1)
    ]
    assert set(levels[0].double().round(decimals=3).tolist()) == {0.0, 0.05, 0.1}
    assert not torch.allclose(*levels, atol=0.01)


def test_no_word_is_held_out_whole_if_it_can_be_kept():
    words = [
        Utterance(f"{word}{take}", "me", (word,), 1.0) for word in "abcdefghij" for take in (1, 2)
    ]
    for seed in range(20):
        held = hold_out(words, 0.4, seed)
        assert len(held) == len({name[0] for name in held}) == 8
    assert len(hold_out(words[::2], 0.05, 0)) == 1


def test_unseen_speakers_are_never_trained_on_and_every_word_counts(bench):
    bench.defaults = ["corpus.speakers=4", "corpus.sentences=12", "snrs=[0]", "model.gaussians=200"]
    settings = ["+experiment=baseline", "protocol=unseen_speakers"]
    with pytest.raises(InputError, match="has no speaker s7"):
        bench.plan(*settings)
    settings += ["speakers.test=[s4]", "speakers.validation=[s2]", "model.transforms=false"]
    (system,) = bench.plan(*settings).systems
    assert {each.speaker for each in system.utterances} == {"s1", "s3"}
    assert {each.speaker for each in system.held_out} == {"s2"}
    results = read_results(bench.run(*settings))
    assert set(results["speaker"]) == {"s4"} and set(results["scored"]) == {6}
    summary = pd.read_csv(bench.out / "summary.csv")
    assert summary["word_error_rate"][0] == pytest.approx(100 - summary["accuracy"][0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["modality=video", "lips.features=pixels"], "Only a network reads pixels"),
        (["model.network.epochs=3"], "Add model=neural"),
        (["face_model=some.dat"], "no video is used"),
        (["+experiment=lombard_synthesis", "modality=both"], "not video"),
        (["speakers.test=[s1]"], "both say what to test"),
    ],
)
def test_settings_that_do_not_fit_are_refused(bench, settings, message):
    with pytest.raises(InputError, match=message):
        bench.plan(*settings)
