import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest

from lombard.acoustics.effort.profile import read_profile
from lombard.cli.main import main
from lombard.corpora.demo.corpus import prepare_demo
from lombard.corpora.demo.voice import in_noise, make_voice
from lombard.corpora.sources import open_corpus
from lombard.errors import InputError
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from lombard.study.analysing import analyse_corpus
from lombard.study.audit.auditing import audit
from lombard.study.audit.listeners import open_listener
from lombard.study.audit.simulations import AuditOptions
from lombard.study.conditions import Condition, NoiseChoice, Surroundings
from lombard.study.simulation import simulate_corpus


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    prepare_demo(root, 4, 16)
    return next(root.glob("grid-*"))


def test_the_real_annotations_alone_give_the_known_durations(real_data, tmp_path):
    with tarfile.open(real_data / "lombard_grid" / "annotations.tar.xz") as annotations:
        annotations.extractall(tmp_path, filter="data")
    found = analyse_corpus(tmp_path, tmp_path / "out")
    durations = found.summary.set_index("measure")[["plain", "lombard"]].round(1)
    assert durations.loc["vowel_ms"].tolist() == [119.5, 139.4]
    assert durations.loc["consonant_ms"].tolist() == [107.5, 115.6]
    assert len(found.utterances) == 5361 and found.profile is None


@pytest.mark.parametrize("realign", [False, True])
def test_what_was_planted_in_the_demo_is_recovered(demo, tmp_path, realign):
    found = analyse_corpus(demo, tmp_path, realign=realign)
    changes = found.speakers.pivot(index="speaker", columns="measure", values="change")
    for number in range(1, 5):
        plain, own = make_voice(0, number), changes.loc[f"s{number}"]
        raised = in_noise(plain)
        assert own["level_db"] == pytest.approx(plain.lombard_gain, abs=0.8)
        assert own["pitch_hz"] == pytest.approx(12 * np.log2(raised.pitch / plain.pitch), abs=0.6)
        for name, field, margin in (
            ("f1_hz", "opening", 5 if realign else 2),
            ("vowel_ms", "vowel_length", 6),
            ("consonant_ms", "consonant_length", 6),
        ):
            planted = 100 * (getattr(raised, field) / getattr(plain, field) - 1)
            assert own[name] == pytest.approx(planted, abs=margin), name
    assert changes["tilt_db_per_octave"].mean() > 0 > changes["syllables_per_second"].mean()
    assert read_profile(tmp_path / "profile.json").mean.gain == pytest.approx(
        changes["level_db"].mean(), abs=0.01
    )
    assert "synthetic speech" in (tmp_path / "tables" / "lombard_effect.tex").read_text()
    with pytest.raises(InputError, match="--overwrite"):
        analyse_corpus(demo, tmp_path)


def test_simulate_raises_voices_and_says_that_they_are_synthetic(demo, tmp_path):
    plain = tmp_path / "plain.csv"
    plain.write_text(f"file,text\n{min(demo.glob('*/audio/s1_p_*.wav'))},anything")
    main(["simulate", str(plain), str(tmp_path / "out"), "--lombard", "80"])
    made, draws = open_corpus(tmp_path / "out"), pd.read_csv(tmp_path / "out" / "draws.csv")
    (before,), (after,) = open_corpus(plain).utterances, made.utterances
    assert made.synthetic and after.duration > before.duration
    assert 20 * np.log10(after.rms / before.rms) == pytest.approx(
        draws["lombard_gain"][0], abs=0.01
    )


@pytest.mark.slow
def test_synthesis_is_not_judged_on_synthetic_speech(bench):
    folder = bench.run("+experiment=lombard_synthesis", "model.transforms=false")
    assert set(read_results(folder)["train_condition"]) == {"plain", "synthetic", "lombard"}
    page = (folder / "report.html").read_text()
    assert "would be circular" in page and "Closed (%" not in page


def loudness_judge(waveform, rate):
    """Hears `F2` only if the loudest stretches stand 15 dB above the quietest."""
    power = np.square(waveform[: len(waveform) // 800 * 800]).reshape(-1, 800).mean(1)
    return "F2." if np.quantile(power, 0.8) > 32 * np.quantile(power, 0.05) else "What?"


@pytest.fixture
def table(demo, tmp_path):
    files = sorted(demo.glob("*/audio/*_p_*.wav"))[::2]
    rows = [{"file": f, "text": "f two", "speaker": f.stem[:2], "pair": f.stem} for f in files]
    pd.DataFrame(rows).to_csv(tmp_path / "clean.csv", index=False)
    return tmp_path / "clean.csv"


def test_an_audit_names_the_simulation_that_made_the_real_recordings(table, tmp_path):
    clean, noisy = open_corpus(table), {"noisy": Condition(noise=NoiseChoice(snr=17))}
    simulate_corpus(clean, noisy, "noisy", tmp_path / "real", Surroundings(seed=5))
    real, options = open_corpus(tmp_path / "real"), AuditOptions(snrs=[-10.0], real_snr=17.0)
    levels = []

    def judge(waveform, rate):
        levels.append(20 * np.log10(waveform.std()))
        return loudness_judge(waveform, rate)

    curves, beside = audit(open_listener(judge), clean, tmp_path / "out", options, real)
    assert np.ptp(levels[-len(beside.results) :]) < 1
    accuracy = curves.summary.set_index(["test_condition", "snr_db"])["accuracy"]
    assert (accuracy["plain", np.inf], accuracy["plain", -10]) == (100, 0)
    assert set(curves.results["test_condition"]) == {
        "plain",
        "snr_matched",
        "synthetic_lombard",
        "reverberant",
    }
    offsets = beside.comparisons.set_index("simulated")["difference"]
    assert abs(offsets["snr_matched"]) < 15 and offsets["plain"] < -50
    assert "the closest first" in beside.info.notes[0]
    glimpses = (
        pd.read_csv(tmp_path / "out" / "glimpses.csv").groupby("test_condition")["glimpses"].mean()
    )
    assert glimpses["snr_matched"] > 2 * glimpses["plain"]


def test_the_command_audits_a_saved_recogniser_with_real_lombard_speech(finished, demo, tmp_path):
    model = finished.out / "models" / "plain_0dB_fold0"
    main(["audit", str(model), str(demo), str(tmp_path / "out"), "--snr", "0", "--most", "8"])
    results = read_results(tmp_path / "out")
    sentences = results.groupby("test_condition")["reference"].agg(frozenset)
    assert "lombard" in sentences and sentences.nunique() == 1
    assert results.groupby("speaker")["reference"].nunique().tolist() == [2] * 4
    assert RunInfo.read(tmp_path / "out").synthetic
    assert "Trained on" not in (tmp_path / "out" / "report.html").read_text()


def test_a_stopped_audit_keeps_what_it_finished(table, tmp_path):
    (tmp_path / "mine.py").write_text(
        "calls = []\ndef hear(waveform, rate):\n    calls.append(1)\n"
        "    return 'f 2' if len(calls) < 10 else None\n"
    )
    listener = open_listener(f"{tmp_path / 'mine.py'}:hear")
    with pytest.raises(InputError, match="returned None"):
        audit(listener, open_corpus(table), tmp_path / "out", AuditOptions(most_utterances=4))
    assert len(read_results(tmp_path / "out")) == 8
    assert "PARTIAL" in (tmp_path / "out" / "report.html").read_text()
    with pytest.raises(InputError, match="not this audit"):
        audit(listener, open_corpus(table), tmp_path / "out", resume=True)
    namesake = open_listener(f"{shutil.copy(tmp_path / 'mine.py', tmp_path / 'other.py')}:hear")
    with pytest.raises(InputError, match="not this audit"):
        options = AuditOptions(most_utterances=4)
        audit(namesake, open_corpus(table), tmp_path / "out", options, resume=True)


def test_a_resumed_audit_hears_only_the_rest_and_ends_as_an_unbroken_one(table, tmp_path):
    corpus, options, calls = open_corpus(table), AuditOptions(snrs=[0.0], most_utterances=4), []

    def hear(waveform, rate):
        calls.append(None)
        if len(calls) == 14:
            raise KeyboardInterrupt
        return loudness_judge(waveform, rate)

    with pytest.raises(KeyboardInterrupt):
        audit(open_listener(hear), corpus, tmp_path / "stopped", options)
    with pytest.raises(InputError, match="--resume"):
        audit(open_listener(hear), corpus, tmp_path / "stopped", options)
    audit(open_listener(hear), corpus, tmp_path / "stopped", options, resume=True)
    assert len(calls) == 14 + 5 * 4
    audit(open_listener(hear), corpus, tmp_path / "unbroken", options)
    for name in ("results.csv", "glimpses.csv", "run.json"):
        assert len({(tmp_path / run / name).read_bytes() for run in ("stopped", "unbroken")}) == 1


@pytest.mark.slow
def test_whisper_hears_real_speech_better_without_noise(real_data, tmp_path):
    grid = real_data / "grid"
    given = [str(grid), str(tmp_path), "--test-list", str(grid / "test.txt"), "--most", "6"]
    main(["audit", "openai/whisper-tiny", *given, "--snr", "-20"])
    errors = (
        read_results(tmp_path).query("test_condition == 'plain'").groupby("snr_db")["errors"].mean()
    )
    assert errors[np.inf] < 4 < errors[-20]


def test_examples_are_in_the_page_unless_declined(finished, tmp_path):
    folder = shutil.copytree(finished.out, tmp_path / "run")
    assert (folder / "report.html").read_text().count("data:audio/wav") == 3
    main(["report", str(folder), "--no-examples"])
    assert "data:audio" not in (folder / "report.html").read_text()
