"""What a study will train and test, and what it refuses before any training."""

import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Style
from lombard.errors import InputError
from lombard.study.configuration import load_settings
from lombard.study.processes import count_processes
from tests.study.conftest import Bench


def keys(study):
    systems = study.all_systems
    return (
        {system.features.path.name for system in systems},
        {system.path.name for system in systems},
        {trial.path.name for system in systems for trial in system.trials},
    )


@pytest.mark.parametrize("name", ["lombard_matched", "lombard_mismatched"])
def test_every_utterance_is_tested_once_and_no_test_sentence_is_trained_on(bench, name):
    study, tested = bench.plan(f"+experiment={name}", "folds=4", "snrs=[-6,0]"), Counter()
    for system in study.all_systems:
        heard = {each.words for each in system.utterances}
        for trial in system.trials:
            assert heard.isdisjoint(each.words for each in trial.utterances)
            assert trial.features.partition is Partition.TEST
            tested.update((trial.condition, system.snr, each.id) for each in trial.utterances)
    styles = {"plain": Style.plain, "lombard": Style.lombard, "compensated": Style.lombard}
    assert tested == {
        (condition, snr, each.id): 1
        for condition, style in styles.items()
        for snr in (-6, 0)
        for each in study.corpus.utterances
        if each.style is style
    }


def test_only_lombard_speech_keeps_its_gain_and_all_hear_one_noise(bench):
    scenes = {
        system.condition: system.features.parts[0].scene for system in bench.plan().all_systems
    }
    assert {name for name, scene in scenes.items() if scene.level is Level.lombard} == {"lombard"}
    assert len({scene.noise.fingerprint for scene in scenes.values()}) == 1


def test_the_real_corpus_gets_the_papers_protocol():
    settings = load_settings(["+experiment=lombard_matched", "corpus=lombard_grid"])
    assert (settings.default_folds, settings.folds) == (50, None)
    assert (settings.model.leaves, settings.model.gaussians) == (2500, 15000)
    assert settings.snrs == [-12, -9, -6, -3, 0]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ("seed=1", 0),
        ("snrs=[0.5]", 0),
        ("corpus.sentences=13", 0),
        ("front_end.ratemap.smoothing=0.004", 0),
        ("front_end.normalisation=none", 0),
        ("folds=3", 1),
        ("model.gaussians=201", 1),
        ("model.start=uniform", 1),
        ("lexicon=english", 1),
        ("grammar_weight=3", 2),
        ("memory_gb=2", 3),
        ("trainer.devices=2", 3),
    ],
)
def test_a_change_renews_just_what_depends_on_it(finished, change, kept):
    """`kept` counts the steps that may be reused: features, then systems, then tests."""
    before, after = finished.plan(), finished.plan(change)
    for step, (old, new) in enumerate(zip(keys(before), keys(after), strict=True)):
        assert old == new if step < kept else old.isdisjoint(new)
    assert (before.fingerprint == after.fingerprint) == (kept == 3)


@pytest.fixture
def table(tmp_path):
    rng, rows = np.random.default_rng(0), ["file,text,speaker,split"]
    for number, word in enumerate(["yes", "no"] * 3):
        soundfile.write(tmp_path / f"{number}.wav", 0.1 * rng.standard_normal(8000), 16000)
        rows.append(f"{number}.wav,{word},s,{'test' if number > 3 else 'train'}")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    source = ["+experiment=baseline", "corpus=table", f"corpus.root='{tmp_path / 'table.csv'}'"]
    return Bench(tmp_path, source)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def test_files_changed_in_place_renew_the_systems(table):
    folder = table.folder
    shutil.copy(folder / "5.wav", folder / "noise.wav")
    (folder / "lexicon.txt").write_text("yes j e s\nno n o\n")
    options = ("snrs=[0]", f"noise='{folder / 'noise.wav'}'", f"lexicon='{folder / 'lexicon.txt'}'")
    seen = keys(table.plan(*options))[1]
    for change in (
        lambda: soundfile.write(folder / "0.wav", soundfile.read(folder / "0.wav")[0][::-1], 16000),
        lambda: shutil.copy(folder / "4.wav", folder / "noise.wav"),
        lambda: edit(folder / "table.csv", "yes", "no"),
        lambda: edit(folder / "table.csv", ",s,", ",t,"),
        lambda: edit(folder / "lexicon.txt", "n o", "n o s"),
    ):
        change()
        now = keys(table.plan(*options))[1]
        assert seen.isdisjoint(now)
        seen |= now


def test_a_split_is_kept_and_isolated_words_get_a_word_grammar(table):
    study = table.plan()
    (system,) = study.all_systems
    assert (len(system.utterances), len(system.trials[0].utterances)) == (4, 2)
    assert study.tasks[0].grammar.accepts(["no"])
    assert not study.tasks[0].grammar.accepts(["no", "no"])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.gausians=5", "no setting `model.gausians`. Did you mean model.gaussians"),
        ("+model.gausians=5", "no setting `model.gausians`"),
        ("gaussians=5", "Did you mean model.gaussians"),
        ("model.gaussians=many", "model.gaussians"),
        ("model.gaussians=0", "`model.gaussians` is 0. Set it from 1"),
        ("snrs=-6", "brackets"),
        ("snrs=[0,0]", "each SNR once"),
        ("snrs=[nan]", "SNR is nan"),
        ("snrs=[-inf]", "SNR is -inf"),
        ("folds=1", "2 or more"),
        ("+experiment=lombard", "Choose from: baseline"),
        ("corpus=timit", "Choose from: demo"),
        ("corpus.root=/somewhere", "corpus=lombard_grid"),
        ("corpus.trim=true", "setting of corpus=grid"),
        ("corpus.root=My data (2)", "quote"),
        ("search=fast", "builtin"),
        ("noise=nowhere.wav", "no file"),
        ("grammar=wrods", "not a file"),
        ("grammar=words", "does not allow what is said"),
        ("shard=1", "`shard` is 1"),
        ("memory_gb=0.5", "`memory_gb` is 0.5"),
        ("experiment.name=../up", "cannot name a folder"),
        ("front_end.ratemap.high_frequency=9000", "half the sampling rate"),
    ],
)
def test_a_bad_setting_is_named_before_any_work(finished, override, message):
    with pytest.raises(InputError) as refusal:
        finished.plan(override)
    assert message in str(refusal.value)
    assert "full_key" not in str(refusal.value)


def test_a_missing_corpus_is_never_replaced_by_the_demo(tmp_path):
    with pytest.raises(InputError, match=r"no Lombard Grid audio.*corpus\.download=true"):
        Bench(tmp_path, []).run("corpus=lombard_grid", f"corpus.root='{tmp_path}'")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: edit(folder / "table.csv", "yes", "yxzzq"), "no pronunciation.*yxzzq"),
        (lambda folder: (folder / "2.wav").write_bytes(b""), "2.wav"),
        (lambda folder: shutil.copy(folder / "0.wav", folder / "4.wav"), "both trained on and"),
    ],
)
def test_a_bad_corpus_is_named_before_any_work(table, spoil, message):
    spoil(table.folder)
    with pytest.raises(InputError, match=message):
        table.run()
    assert not table.out.exists()


def test_a_lombard_study_needs_styles(table):
    with pytest.raises(InputError, match="needs speech with style `plain`"):
        table.plan("+experiment=lombard_matched")


def test_a_dry_run_lists_the_systems_and_trains_none(bench):
    assert bench.run("dry_run=true", "snrs=[-6,0]") is None
    assert "12 systems, 12 still to train" in bench.printed.getvalue()
    assert "synthetic speech" in bench.printed.getvalue()
    assert not bench.trained()
    assert not bench.out.exists()


def test_a_study_takes_every_core_unless_it_is_itself_in_a_pool(bench, monkeypatch):
    study = bench.plan("snrs=[0,3]", "memory_gb=1.5")
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8e9))
    assert count_processes(study) == 2
    monkeypatch.setattr("multiprocessing.current_process", lambda: SimpleNamespace(daemon=True))
    assert count_processes(study) == 1
