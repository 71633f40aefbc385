"""The experiment of Ogawa and Kobayashi: its scenes measured back, and small runs."""

import math
import re

import pandas as pd
import pytest
import soundfile
import torch

from benchmarks.accuracy import baseline
from benchmarks.words import accuracies, added_errors_removed, words_table
from lombard.acoustics.noise import Partition
from lombard.acoustics.weighting import a_weighted_power
from lombard.cli.main import main
from lombard.corpora.loading import load_batch
from lombard.errors import InputError
from lombard.language.grid import grid_words
from lombard.report.acoustics import read_acoustics
from tests.study.conftest import Bench

EXPERIMENT, FULL_SCALE = "+experiment=simulation_accuracy", 114


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    small = [EXPERIMENT, "corpus.speakers=3", "corpus.sentences=3"]
    return Bench(tmp_path_factory.mktemp("distant"), small)


@pytest.fixture(scope="module")
def study(bench):
    return bench.plan()


@pytest.fixture(scope="module")
def heard(study):
    """Each test condition's speech and noise, by `pair`."""
    found = {}
    for trial in study.all_systems[0].trials:
        if trial.condition not in found:
            (part,) = trial.features.parts
            mixture = part.scene(load_batch(part.cuts, 16000), Partition.TEST)
            rows = zip(part.utterances, mixture.speech, mixture.noise, mixture.lengths, strict=True)
            found[trial.condition] = {u.pair: (s[:n], z[:n]) for u, s, z, n in rows}
    return found


@pytest.fixture
def own_tables(bench, study, tmp_path):
    """The demo's recordings as a user's two tables, with no measurements in them."""
    (folder,) = bench.cache.glob("demo/distant-*")
    table = pd.read_csv(folder / "recordings.csv")
    table = table.assign(file=[folder / name for name in table["file"]])
    table.query("split == 'train'")[["file", "text", "speaker"]].to_csv(
        tmp_path / "train.csv", index=False
    )
    columns = [
        "file",
        "text",
        "speaker",
        "style",
        "channel",
        "pair",
        "task",
        "place",
        "noise_level",
    ]
    tests = table.query("split == 'test'")[columns]
    tests.to_csv(tmp_path / "test.csv", index=False)
    for name in ("distant", "close"):
        files = folder / "pulses.wav", folder / f"pulses_{name}.wav", tmp_path / f"{name}.wav"
        main(["room", "identify", *map(str, files)])
    paths = {"corpus.root": tmp_path / "train.csv", "test_corpus.root": tmp_path / "test.csv"}
    paths |= {"rooms": tmp_path / "distant.wav", "site.device": tmp_path / "close.wav"}
    paths |= {"noise": folder / "noise.wav", "site.quiet_noise": folder / "quiet.wav"}
    paths |= {"lexicon": folder / "words.dict", "language_model": folder / "text.txt"}
    given = [
        EXPERIMENT,
        "corpus=table",
        "test_corpus=table",
        *(f"{k}='{v}'" for k, v in paths.items()),
    ]
    return Bench(tmp_path, given), folder, tests


def decibels(waveform):
    return 10 * math.log10(waveform.double().square().mean())


def test_every_item_of_table_2_is_tested_by_every_system_of_table_3(study):
    (system,) = study.all_systems
    names = {re.sub(r"[67]0", "x", trial.condition) for trial in system.trials}
    assert names == {
        "NC",
        "LCx",
        "NC-D",
        "NC-DS",
        "LCx-D",
        "LCx-DS",
        "LNx-D",
        "NCx-DSN",
        "LCx-DSN",
        "NCx-DSN-C",
    }
    ways = {
        (t.task.name, t.mllr and t.mllr.condition) for t in system.trials if t.condition == "LN70-D"
    }
    assert len(ways) == 2 * 5
    for trial in (each for each in system.trials if each.mllr):
        assert set(trial.mllr.utterances) <= set(system.utterances)
        assert trial.mllr.features.partition is Partition.TRAIN


@pytest.mark.parametrize(
    ("condition", "level"), [("NC-DS", 30), ("NC60-DSN", 60), ("LC70-DSN", 70)]
)
def test_the_noise_has_its_sound_pressure(heard, condition, level):
    noise = torch.cat([noise for _, noise in heard[condition].values()])
    assert FULL_SCALE + 10 * math.log10(a_weighted_power(noise, 16000)) == pytest.approx(
        level, abs=0.3
    )


@pytest.mark.parametrize(("simulated", "real"), [("NC-DS", "NC-D"), ("LC70-DSN", "LC70-D")])
def test_simulated_speech_has_the_power_of_its_distant_recording(heard, simulated, real):
    for pair, (speech, _) in heard[simulated].items():
        assert decibels(speech) == pytest.approx(decibels(heard[real][pair][0]), abs=0.01)
        assert decibels(speech - heard[real][pair][0]) > decibels(speech) - 10  # No identity.


def test_the_compensated_item_copies_the_snr_of_the_lombard_mixture(heard):
    def snr(condition, pair):
        speech, noise = heard[condition][pair]
        return decibels(speech) - decibels(noise)

    for pair in heard["LC70-DSN"]:
        assert snr("NC70-DSN-C", pair) == pytest.approx(snr("LC70-DSN", pair), abs=0.01)
        assert snr("NC70-DSN", pair) < snr("LC70-DSN", pair)


def test_the_inverse_filter_brings_the_spectrum_nearer_the_real_one(bench, heard):
    def bands(waveforms):
        spectra = [torch.fft.rfft(each, 2**16).abs().square() for each in waveforms]
        return 10 * sum(spectra)[1024:17408].view(8, -1).sum(1).log10()

    trials = bench.plan("site.device=null").all_systems[0].trials
    (part,) = next(each for each in trials if each.condition == "NC-DS").features.parts
    plain = bands(part.scene(load_batch(part.cuts, 16000), Partition.TEST).speech)
    real, compensated = (bands(s for s, _ in heard[name].values()) for name in ("NC-D", "NC-DS"))
    assert (compensated - real).std() < 0.6 * (plain - real).std()


def test_two_tables_and_a_recorded_calibration_give_the_same_scenes(own_tables, study):
    own, folder, _ = own_tables
    planned = own.plan(f"calibration.recording='{folder / 'noise.wav'}'", "calibration.level=70")
    ours, demos = ([t.snr for t in each.all_systems[0].trials] for each in (planned, study))
    assert ours == pytest.approx(demos, abs=0.11)
    assert len(planned.all_systems[0].utterances) == len(study.all_systems[0].utterances)


def test_bad_input_is_named_before_any_training(own_tables, tmp_path):
    own, folder, tests = own_tables
    with pytest.raises(InputError, match="needs one calibration"):
        own.plan()
    calibrated = f"calibration.full_scale={FULL_SCALE}"
    first, *rest = (folder / "words.dict").read_text().splitlines()
    (tmp_path / "short.dict").write_text("\n".join(rest))
    with pytest.raises(InputError, match=f"1 of the words: {first.split()[0]}"):
        own.plan(calibrated, f"lexicon='{tmp_path / 'short.dict'}'")
    main(["lm", str(folder / "text.txt"), str(tmp_path / "lm.arpa")])
    (tmp_path / "cut.arpa").write_bytes((tmp_path / "lm.arpa").read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"cut\.arpa.* truncated"):
        own.plan(calibrated, f"language_model='{tmp_path / 'cut.arpa'}'")
    lost = tests.query("channel == 'distant' and style == 'plain'").index[0]
    tests.drop(lost).to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match=r"quiet30_0_close: it has none"):
        own.plan(calibrated)
    lost = tests.query("place == 'noise'").index[0]
    tests.drop(lost).to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match="of `NC60-DSN` has no twin"):
        own.plan(calibrated)
    tests.drop(columns="task").to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match="no test utterance has a `task`"):
        own.plan(calibrated)
    assert not own.trained()


def test_a_place_whose_name_holds_the_others_is_kept_apart(own_tables, tmp_path):
    own, _, tests = own_tables
    tests.replace({"place": {"quiet": "no_noise"}}).to_csv(tmp_path / "test.csv", index=False)
    study = own.plan(f"calibration.full_scale={FULL_SCALE}", "site.quiet=no_noise")
    real = [t for t in study.all_systems[0].trials if t.condition == "LN70-D"]
    assert {each.place for trial in real for each in trial.utterances} == {"noise"}


@pytest.mark.slow
def test_a_small_run_gives_every_figure_and_recovers_what_was_planted(bench, capsys, tmp_path):
    run = bench.run("experiment.tasks.CSR.other_weights=[6]")
    page = (run / "report.html").read_text()
    assert page.count("<img") == 7
    assert "Simulations within ±5 points" in bench.printed.getvalue()
    compared = pd.read_csv(run / "comparisons.csv").query("mllr == 'average' and task == 'CSR'")
    errors = compared.set_index("simulated")["simulation_accuracy"]
    assert errors["NC70-DSN"] > 2 * errors["LC70-DSN"]
    voices = read_acoustics(run)
    power = voices.groupby("condition")["power_db"].mean()
    first = voices.query("vowel == 'a'").groupby("condition")["f1"].median()
    assert power["NC"] + 4 < power["LC60"] + 2 < power["LC70"]
    assert first["NC"] == pytest.approx(670, rel=0.1)
    assert first["NC"] < first["LC60"] < first["LC70"]

    row = pd.read_csv(run / "results.csv").query("test_condition == 'NC' and task == 'CSR'").iloc[0]
    cut = bench.plan().corpus.cuts_by_id[row["utterance"]]
    soundfile.write(tmp_path / "a.wav", cut.load_audio()[0], 16000)
    main(["transcribe", str(run), str(tmp_path / "a.wav")])
    assert capsys.readouterr().out.split("\t")[-1].strip() == row["hypothesis"]


@pytest.mark.slow
def test_unseen_japanese_words_and_mllr_in_real_street_noise(real_data, tmp_path):
    found = accuracies(real_data, words_table(real_data), tmp_path)
    assert found["clean", "none"] >= 95
    assert added_errors_removed(found) >= 1 / 3


def test_japanese_sentences_are_segmented_and_listed_words_stay_whole(real_data, tmp_path):
    sentences = pd.read_csv(real_data / "japanese_sentences/transcripts.tsv", sep="\t")
    sentences["file"] = [real_data / "japanese_sentences" / name for name in sentences["file"]]
    words = words_table(real_data).head(20)
    tests = pd.concat([sentences.assign(task="sentence"), words[:10].assign(task="word")])
    tests[["file", "text", "task"]].to_csv(tmp_path / "test.csv", index=False)
    words[10:].assign(text="猫が好きです")[["file", "text"]].to_csv(
        tmp_path / "train.csv", index=False
    )
    (tmp_path / "text.txt").write_text("\n".join([*sentences["text"]] * 2))
    paths = {
        "corpus.root": "train.csv",
        "test_corpus.root": "test.csv",
        "language_model": "text.txt",
    }
    given = ["+experiment=baseline", "corpus=table", "test_corpus=table", "lexicon=japanese"]
    given += ["+experiment.tasks={S:{items:sentence,grammar:ngram},W:{items:word,grammar:words}}"]
    study = Bench(tmp_path, [*given, *(f"{k}='{tmp_path / v}'" for k, v in paths.items())]).plan()
    assert study.all_systems[0].utterances[0].words == ("猫", "が", "好き", "です")
    continuous, listed = study.all_systems[0].trials
    assert "lacks 0." in continuous.task.description
    assert min(len(each.words) for each in continuous.utterances) > 5
    assert {each.words for each in listed.utterances} == {(word,) for word in words["text"][:10]}


@pytest.mark.slow
def test_real_sentences_are_recognised_under_a_trigram_of_the_training_text(real_data, tmp_path):
    grid = real_data / "grid"
    held_out = (grid / "test.txt").read_text()
    codes = [file.stem for file in (grid / "audio/s1").iterdir() if file.stem not in held_out]
    (tmp_path / "text.txt").write_text("\n".join(" ".join(grid_words(code)) for code in codes))
    model = f"language_model='{tmp_path / 'text.txt'}'"
    (summary,) = pd.read_csv(baseline(grid, tmp_path, model) / "summary.csv").to_dict("records")
    assert (summary["scored"], summary["fmllr_diagonal"] > 100) == (1200, True)
    assert summary["accuracy"] > 97
