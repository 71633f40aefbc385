import errno
import os
import random
import re
import resource
import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import soundfile

from lombard.acoustics.room.synthesis import office_responses
from lombard.corpora.sources import open_corpus
from lombard.errors import InputError
from lombard.files import alone_in
from tests.study.conftest import Bench, exit_status

ONE = ["+experiment=baseline", "model.transforms=false"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("unbroken"))
    bench.run(*ONE)
    return bench


def outcome(bench):
    return [(bench.out / name).read_bytes() for name in ("results.csv", "glimpses.csv")]


@pytest.mark.parametrize(
    "patterns",
    [["tests/*.json", "features/*.frames"], ["systems/*.safetensors", "features/*.json"]],
)
def test_a_truncated_cache_is_made_again(unbroken, bench, patterns):
    shutil.copytree(unbroken.cache, bench.cache)
    for path in (path for pattern in patterns for path in bench.cache.glob(pattern)):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    bench.run(*ONE)
    assert outcome(bench) == outcome(unbroken)


@pytest.mark.parametrize("writes", [3, 11])
def test_a_full_disk_is_named_and_loses_nothing(unbroken, bench, monkeypatch, writes):
    shutil.copytree(unbroken.cache / "demo", bench.cache / "demo")
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        bench.run(*ONE)
    assert not list(bench.folder.rglob(".partial-*"))
    bench.run(*ONE)
    assert outcome(bench) == outcome(unbroken)


@contextmanager
def room_for(size):
    """The system refuses to write past `size` bytes of any file, as a full disk would."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("command", "again", "made"),
    [
        ("simulate a.csv out --snr 5", "", "out/cuts.jsonl.gz"),
        ("audit model a.csv out --snr 0", "--resume", "out/examples/plain_0dB.wav"),
        ("report run --out out", "", "out/report.html"),
        ("room excite sweep out.wav", "", "out.wav"),
        ("room measure room.wav --plot out.pdf", "", "out.pdf"),
    ],
)
def test_a_command_that_cannot_write_says_why_and_can_be_run_again(
    unbroken, tmp_path, monkeypatch, capsys, command, again, made
):
    monkeypatch.chdir(tmp_path)
    Path("run").symlink_to(unbroken.out)
    Path("model").symlink_to(next(unbroken.out.glob("models/*")))
    shutil.copy(next(unbroken.cache.glob("demo/*/*/audio/*.wav")), "a.wav")
    Path("a.csv").write_text("file,text\na.wav,bin blue")
    soundfile.write("room.wav", office_responses(16000)[0].samples, 16000, "FLOAT")
    words = command.split()
    with room_for(20_000 if "--plot" not in words else 4_000):
        status = exit_status(*words)
    assert status == 2
    assert re.search(r"Cannot write .*out.*: File too large", capsys.readouterr().err)
    assert not list(tmp_path.rglob(".partial-*"))
    assert exit_status(*words, *again.split()) == 0
    assert Path(made).is_file()


MISTAKES = ["absent.wav", "empty.csv", "junk.wav", "junk.csv", "folder", "junk.wav/inside.wav"]


@pytest.mark.parametrize(
    "command",
    [
        "prepare table BAD out",
        "prepare manifest BAD out",
        "prepare lombard_grid BAD out",
        "prepare speecon BAD out",
        "prepare jnas BAD out",
        "prepare grid BAD out",
        "transcribe BAD a.wav",
        "transcribe run BAD",
        "transcribe run a.wav --grammar BAD",
        "transcribe run a.wav --language-model BAD",
        "align run a.wav --text unheard --lexicon BAD",
        "report BAD",
        "report run BAD --out out",
        "analyze BAD out",
        "audit BAD a.csv out",
        "audit run BAD out",
        "audit run a.csv out --noise BAD",
        "audit run a.csv out --rooms BAD",
        "audit run a.csv out --profile BAD",
        "audit run a.csv out --test-list BAD",
        "audit run a.csv out --noise a.wav --real BAD",
        "simulate BAD out --snr 5",
        "simulate a.csv out --conditions BAD",
        "lm BAD out.arpa",
        "room measure BAD",
        "room identify a.wav BAD out.wav",
        "room synthesize BAD out",
        "room snr BAD",
    ],
)
def test_a_wrong_file_gives_a_message(unbroken, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    Path("run").symlink_to(unbroken.out)
    Path("folder").mkdir()
    Path("empty.csv").touch()
    for name in ("junk.wav", "junk.csv"):
        Path(name).write_bytes(random.Random(0).randbytes(3000))
    shutil.copy(next(unbroken.cache.glob("demo/*/*/audio/*.wav")), "a.wav")
    Path("a.csv").write_text("file,text\na.wav,bin blue")
    for mistake in MISTAKES:
        assert exit_status(*command.replace("BAD", mistake).split()) == 2, mistake
        assert "Error: " in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", ["simulate DEMO OUT --snr 5", "analyze DEMO OUT", "audit RUN DEMO OUT"]
)
def test_a_second_command_is_kept_out_of_a_folder(unbroken, tmp_path, capsys, command):
    names = {"DEMO": next(unbroken.cache.glob("demo/[!.]*")), "OUT": tmp_path}
    names["RUN"] = next(unbroken.out.glob("models/*"))
    with alone_in(tmp_path):
        assert exit_status(*(names.get(word, word) for word in command.split())) == 2
    assert "Another run is writing" in capsys.readouterr().err


def test_a_corpus_may_lie_one_folder_deeper_among_stray_files(unbroken, tmp_path):
    tree = next(unbroken.cache.glob("demo/*/lombardgrid"))
    moved = shutil.copytree(tree, tmp_path / "録音 (2)" / "lombardgrid")
    for stray in ("audio/Thumbs.db", "audio/._s1_p_bbaf2n.wav", "json/notes.txt"):
        (moved / stray).write_text("x")
    ids = [[cut.id for cut in open_corpus(root).cuts] for root in (tree, tmp_path)]
    assert ids[0] == ids[1]


@pytest.mark.slow
def test_a_study_stopped_at_random_moments_ends_as_an_unbroken_one(unbroken, bench):
    chance = random.Random(0)
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        process = bench.start(*ONE)
        while "Reading" not in (line := process.stdout.readline()):
            assert line, "it ended before it began"
        time.sleep(chance.uniform(0, 3))
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=120)[0]
    bench.finish(*ONE)
    assert outcome(bench) == outcome(unbroken)
