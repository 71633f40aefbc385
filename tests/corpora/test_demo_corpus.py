import json
import shutil
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from lombard.corpora.corpus import Style
from lombard.corpora.demo import corpus as demo
from lombard.corpora.demo.corpus import prepare_demo
from lombard.corpora.lombard_grid import prepare_lombard_grid
from lombard.errors import InputError

KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from lombard.corpora.demo.corpus import prepare_demo

def write_and_die(path, *arguments, write=Path.write_bytes):
    write(path, *arguments)
    if path.name.startswith("s2_"):
        os.truncate(path, 100)
        os.kill(os.getpid(), signal.SIGKILL)

Path.write_bytes = write_and_die
prepare_demo(sys.argv[1], 3, 4, 0)
"""
WRITER = "import sys, lombard.corpora.demo.corpus as demo; demo.prepare_demo(sys.argv[1], 3, 4, 0)"


def finished(root):
    return [path for path in root.iterdir() if not path.name.startswith(".")]


def contents(root):
    (folder,) = finished(root)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run_python(script, root):
    return subprocess.run([sys.executable, "-c", script, root], cwd=Path(__file__).parents[2])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    prepare_demo(root, 3, 4, 0)
    return root


@pytest.fixture(scope="module")
def tree(root):
    return finished(root)[0] / "lombardgrid"


def test_each_sentence_is_in_both_styles_in_one_session(root):
    corpus = prepare_demo(root, 3, 4, 0)
    plain, lombard = (
        {(u.speaker, u.session, u.words) for u in corpus.utterances if u.style is style}
        for style in (Style.plain, Style.lombard)
    )
    assert plain == lombard
    assert len(plain) == 12
    assert {session for _, session, _ in plain} == {"1", "2"}
    assert {u.speaker: u.gender for u in corpus.utterances} == {"s1": "f", "s2": "m", "s3": "f"}
    assert not corpus.left_out


def test_the_real_reader_sees_that_it_is_synthetic(tree):
    assert prepare_lombard_grid(tree).synthetic


@pytest.mark.parametrize(("speakers", "sentences"), [(1, 1), (60, 1)])
def test_any_number_of_speakers(tmp_path, speakers, sentences):
    corpus = prepare_demo(tmp_path, speakers, sentences, 0)
    assert len({utterance.speaker for utterance in corpus.utterances}) == speakers
    assert not corpus.left_out


def test_alignments_cover_unclipped_audio_and_mark_its_silences(tree):
    paths = list((tree / "audio").iterdir())
    assert len(paths) == 24
    for path in paths:
        samples, rate = soundfile.read(path)
        phones = json.loads((tree / "alignment" / f"{path.stem}.json").read_text())[path.stem]
        ends = [phone["offset"] + phone["duration"] for phone in phones]
        assert [0, *ends] == pytest.approx([*(p["offset"] for p in phones), len(samples) / rate])
        assert rate == 16000
        assert np.abs(samples).max() < 0.9
        before = samples[: round((ends[0] - 0.02) * rate)]
        after = samples[round((ends[-2] + 0.02) * rate) :]
        for margin in (before, after):
            assert 0 < margin.std() < samples.std() / 100


def test_annotations_have_the_form_of_the_real_ones(tree, real_data, tmp_path):
    def form(folder):
        rows = json.loads((folder / "json" / "s2.json").read_text())
        phones = [
            phone
            for path in (folder / "alignment").glob("s[23]_*")
            for listed in json.loads(path.read_text()).values()
            for phone in listed
        ]
        return (
            {(key, type(value)) for row in rows for key, value in row.items()},
            {tuple(phone) for phone in phones},
            {phone["phone"] for phone in phones},
        )

    with tarfile.open(real_data / "lombard_grid" / "annotations.tar.xz") as archive:
        wanted = [member for member in archive if Path(member.name).name.startswith(("s2", "s3_"))]
        archive.extractall(tmp_path, wanted, filter="data")
    (*keys, labels), (*real_keys, real_labels) = form(tree), form(tmp_path / "lombardgrid")
    assert keys == real_keys
    assert labels <= real_labels


def test_a_larger_corpus_holds_the_smaller_one(root, tmp_path):
    prepare_demo(tmp_path, 4, 5, 0)
    recordings = {name: data for name, data in contents(root).items() if "_" in name}
    assert len(recordings) == 48
    assert recordings.items() <= contents(tmp_path).items()


def test_another_seed_gives_another_corpus_beside_the_first(tmp_path):
    first, second = ({u.id for u in prepare_demo(tmp_path, 1, 2, s).utterances} for s in (0, 1))
    assert not first & second
    assert len(finished(tmp_path)) == 2


def test_a_tree_is_reused(root, tree):
    written = {path: path.stat().st_mtime_ns for path in tree.rglob("*")}
    prepare_demo(root, 3, 4, 0)
    assert {path: path.stat().st_mtime_ns for path in tree.rglob("*")} == written
    assert len(finished(root)) == 1


def test_a_changed_synthesiser_does_not_reuse_a_tree(tmp_path, monkeypatch):
    source = shutil.copytree(Path(demo.__file__).parent, tmp_path / "source")
    monkeypatch.setattr(demo, "__file__", str(source / "corpus.py"))
    prepare_demo(tmp_path / "root", 1, 1, 0)
    with (source / "phones.py").open("a") as file:
        file.write("PHONES = {}\n")
    prepare_demo(tmp_path / "root", 1, 1, 0)
    assert len(finished(tmp_path / "root")) == 2


def test_a_killed_writer_leaves_no_corpus_and_the_next_one_finishes(root, tmp_path):
    assert run_python(KILLED_WHILE_WRITING, tmp_path).returncode == -signal.SIGKILL
    assert not finished(tmp_path)
    (audio,) = {path.parent for path in tmp_path.rglob("*.wav")}
    assert (audio.parent / "SYNTHETIC.txt").is_file()
    prepare_demo(tmp_path, 3, 4, 0)
    assert contents(tmp_path) == contents(root)
    assert not list(tmp_path.glob(".partial*"))


def test_two_threads_at_once_write_one_tree(root, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        corpora = list(pool.map(lambda _: prepare_demo(tmp_path, 3, 4, 0), range(2)))
    assert [len(corpus.cuts) for corpus in corpora] == [24, 24]
    assert contents(tmp_path) == contents(root)


@pytest.mark.slow
def test_two_processes_at_once_write_one_tree(root, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        codes = list(pool.map(lambda _: run_python(WRITER, tmp_path).returncode, range(2)))
    assert codes == [0, 0]
    assert contents(tmp_path) == contents(root)


@pytest.mark.parametrize("pattern", ["s1_l_*.wav", "SYNTHETIC.txt", "s1.json", "genders.csv"])
def test_a_damaged_tree_is_refused(tmp_path, pattern):
    prepare_demo(tmp_path, 1, 1, 0)
    next(tmp_path.rglob(pattern)).unlink()
    with pytest.raises(InputError, match="Delete that folder") as raised:
        prepare_demo(tmp_path, 1, 1, 0)
    assert "download" not in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 1, 0), "speakers=0"),
        ((True, 1, 0), "speakers=True"),
        ((10**9, 1, 0), "speakers=1000000000"),
        ((1, 2.5, 0), "sentences=2.5"),
        ((1, "3", 0), "sentences='3'"),
        ((1, 64001, 0), "sentences=64001"),
        ((1, 1, -1), "seed=-1"),
        ((1, 1, None), "seed=None"),
        ((1000, 1000, 0), "at most 100000"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        prepare_demo(tmp_path, *arguments)
    assert not list(tmp_path.iterdir())


def test_a_root_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="Cannot write the demo corpus"):
        prepare_demo(tmp_path / "notes", 1, 1, 0)
    assert (tmp_path / "notes").read_text() == "mine"
