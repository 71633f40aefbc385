"""`lombard prepare`, `transcribe`, `align` and `report`, and the recognisers that they open."""

import json
import shutil
from pathlib import Path

import lhotse
import numpy as np
import parselmouth
import pytest
import soundfile
from parselmouth.praat import call
from scipy.signal import resample_poly

from lombard.acoustics.noise import Partition
from lombard.corpora.loading import load_batch
from lombard.errors import InputError
from lombard.report.results import read_results
from lombard.training.saving import load_recogniser, save_recogniser
from tests.study.conftest import SMALL, Bench, exit_status


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A recogniser of clean synthetic speech, and the cuts that it was not trained on."""
    bench = Bench(tmp_path_factory.mktemp("clean"), [*SMALL, "corpus.sentences=30"])
    arguments = ("+experiment=baseline", "snrs=[inf]", "model.gaussians=500")
    bench.run(*arguments)
    study = bench.plan(*arguments)
    unseen = {each.id for each in study.all_systems[0].trials[0].utterances}
    return bench.out / "models/all_clean_fold0", [c for c in study.corpus.cuts if c.id in unseen]


def path_of(cut):
    return cut.recording.sources[0].source


def lombard(capsys, *arguments):
    return exit_status(*arguments), *capsys.readouterr()


def test_a_saved_recogniser_hears_what_the_study_heard(finished, capsys, tmp_path):
    (system,) = [each for each in finished.plan().all_systems if each.name == "lombard_0dB_fold1"]
    features, files = system.trials[0].features, []
    rows = read_results(finished.out).query("train_condition == 'lombard' and fold == 1")
    for cut in (cut for cut in features.parts[0].cuts if cut.id in set(rows["utterance"])):
        files.append(tmp_path / f"{cut.id}.wav")
        mixture = features.parts[0].scene(load_batch([cut], 16000), Partition.TEST).waveforms[0]
        soundfile.write(files[-1], mixture.numpy(), 16000, "FLOAT")
    status, out, err = lombard(capsys, "transcribe", finished.out / "models" / system.name, *files)
    assert (status, "synthetic" in err) == (0, True)
    heard = {Path(name).stem: words for name, words in (x.split("\t") for x in out.splitlines())}
    assert heard == dict(zip(rows["utterance"], rows["hypothesis"], strict=True))


def test_other_rates_are_heard_alike_and_bad_files_do_not_stop_the_rest(clean, capsys, tmp_path):
    model, cuts = clean
    sound = soundfile.read(path_of(cuts[0]))[0]
    stereo = np.stack([resample_poly(sound, 441, 160)] * 2, axis=1)
    soundfile.write(tmp_path / "stereo.flac", 0.5 * stereo, 44100, "PCM_24")
    soundfile.write(tmp_path / "silent.wav", 0 * sound, 16000)
    soundfile.write(tmp_path / "short.wav", sound[8000:8100], 16000)
    bad = [tmp_path / name for name in ("silent.wav", "short.wav", "absent.wav")]
    status, out, err = lombard(
        capsys, "transcribe", model, *bad, tmp_path / "stereo.flac", path_of(cuts[0])
    )
    first, second = (line.split("\t")[1] for line in out.splitlines())
    assert first == second
    assert status == 2
    assert all(path.name in err for path in bad)


def test_word_times_are_those_at_which_the_words_were_synthesised(clean, capsys, tmp_path):
    model, cuts = clean
    files, truths = [], []
    for cut in cuts:
        files.append(Path(shutil.copy(path_of(cut), tmp_path)))
        files[-1].with_suffix(".lab").write_text(cut.supervisions[0].text.upper() + ".\r\n")
        phones = json.loads(Path(cut.alignment_file).read_text())[cut.id]
        starts = [p for p in phones if p["phone"][-2:] in ("_B", "_S") and "SIL" not in p["phone"]]
        truths += [phone["offset"] for phone in starts]
    lines = [line.split() for line in lombard(capsys, "align", model, *files)[1].splitlines()]
    assert [line[4] for line in lines[:6]] == cuts[0].supervisions[0].text.split()
    errors = np.array([float(line[2]) for line in lines]) - truths
    assert abs(np.median(errors)) < 0.015
    assert np.mean(np.abs(errors) < 0.0501) > 0.85

    assert lombard(capsys, "align", model, files[0], "--out", tmp_path / "grids")[0] == 0
    grid = parselmouth.read(str(tmp_path / "grids" / f"{cuts[0].id}.TextGrid"))
    assert call(grid, "Get end time") == pytest.approx(cuts[0].duration)
    assert call(grid, "Get label of interval", 1, 2) == lines[0][4]
    assert call(grid, "Get start time of interval", 2, 2) == pytest.approx(float(lines[0][2]))
    status, _, err = lombard(capsys, "align", model, files[0], "--out", tmp_path / "grids")
    assert (status, "--overwrite" in err) == (2, True)


def test_new_words_need_pronunciations_in_the_models_phones(clean, capsys, tmp_path):
    model, (cut, *_) = clean
    align = ("align", model, path_of(cut), "--text", "bin blew")
    assert "cannot pronounce: blew" in lombard(capsys, *align)[2]
    (tmp_path / "more.txt").write_text("blew b l UW1\n")
    assert (
        "no model of the phones UW1"
        in lombard(capsys, *align, "--lexicon", tmp_path / "more.txt")[2]
    )
    (tmp_path / "more.txt").write_text("blew b l uw\n")
    assert lombard(capsys, *align, "--lexicon", tmp_path / "more.txt")[1].split()[-1] == "blew"


def test_a_recogniser_is_saved_again_unchanged(clean, tmp_path):
    save_recogniser(load_recogniser(clean[0]), tmp_path)
    assert (tmp_path / "recogniser.json").read_text() == (clean[0] / "recogniser.json").read_text()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("parameters.safetensors", lambda data: data[:-100], "Cannot read"),
        ("parameters.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "has changed"),
        ("recogniser.json", lambda data: data[:-100], "damaged"),
        ("recogniser.json", lambda data: data.replace(b'ion": 1', b'ion": 2', 1), "Upgrade"),
        ("recogniser.json", lambda data: data.replace(b'ters": "', b'ters": "0'), "different"),
        ("recogniser.json", lambda data: data.replace(b'nels": 32', b'nels": 28'), "has changed"),
    ],
)
def test_a_damaged_or_later_recogniser_is_refused(clean, tmp_path, name, spoil, message):
    model = Path(shutil.copytree(clean[0], tmp_path / "model"))
    (model / name).write_bytes(spoil((model / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        load_recogniser(model)


def test_a_run_of_several_recognisers_is_not_one(finished):
    with pytest.raises(InputError, match="holds 6 recognisers"):
        load_recogniser(finished.out)


def test_a_prepared_manifest_gives_the_same_study(finished, capsys, tmp_path):
    (root,) = finished.cache.glob("demo/grid-3x12-*")
    status, out, _ = lombard(capsys, "prepare", "lombard_grid", root, tmp_path)
    assert (status, "72 cuts of synthetic speech" in out) == (0, True)
    assert len(lhotse.load_manifest(tmp_path / "cuts.jsonl.gz")) == 72
    manifest = Bench(finished.folder, SMALL[2:])
    study = manifest.plan(
        "corpus=manifest", f"corpus.root='{tmp_path}'", "model.mono_gaussians=500"
    )
    assert all(system.is_done() for system in study.all_systems)


def test_a_report_is_made_again_from_the_results(finished, capsys, tmp_path):
    for name in ("run.json", "results.csv"):
        shutil.copy(finished.out / name, tmp_path)
    assert lombard(capsys, "report", tmp_path)[0] == 0
    assert (tmp_path / "summary.csv").read_bytes() == (finished.out / "summary.csv").read_bytes()
