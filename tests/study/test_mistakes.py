"""What a newcomer gets wrong: each ends in a message that names the cause."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from lombard.acoustics.room.synthesis import office_responses
from lombard.corpora.table import prepare_table
from lombard.errors import InputError
from lombard.study.audit.listeners import open_listener
from lombard.study.configuration import load_settings
from tests.study.conftest import exit_status

ECHO = """# @package _global_
experiment:
  conditions:
    dry: {}
  systems:
    dry: [dry]
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bare").mkdir()
    for name in ("a.wav", "bare/b.wav", "bare/c.wav"):
        soundfile.write(name, np.random.default_rng(0).normal(0, 0.1, 48000), 16000)
    Path("a.csv").write_text("file,text\na.wav,bin blue")


@pytest.fixture
def refusal(capsys):
    def run(command):
        assert exit_status(*command.split()) == 2
        return capsys.readouterr().err

    return run


def stretches(heading, *rows):
    lines = [f"a.wav,word{'s' * number},{row}" for number, row in enumerate(rows)]
    Path("t.csv").write_text("\n".join([f"file,text,{heading}", *lines]))
    return sorted((cut.start, cut.duration) for cut in prepare_table(Path("t.csv")).cuts)


def test_a_stretch_may_have_a_duration_and_only_the_last_may_be_open():
    assert stretches("start,duration", "0,1", "1,0.5", "2,") == [(0, 1), (1, 0.5), (2, 1)]
    assert stretches("duration", "2999") == [(0, 3)]
    for rows in (("0,", "1,2"), (",", "1,2"), (",", "0,1")):
        with pytest.raises(InputError, match=r"row 2: it has no `end`.* row 3"):
            stretches("start,end", *rows)
    with pytest.raises(InputError, match=r"`offset` .* call it `start` or `end`"):
        stretches("offset,duration", "1,1")
    with pytest.raises(InputError, match=r"`length` .* call it `duration`"):
        stretches("start,length", "1,1")


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("baseline", ECHO.encode(), "name of one of lombard's own"),
        ("echo", ECHO.encode("utf-8-sig"), "byte-order mark"),
        ("echo", ECHO.partition("\n")[2].encode(), "@package _global_"),
        ("echo", ECHO.replace("{}", "{").encode(), 'echo.yaml", line'),
        ("echo", (ECHO + "# 事務所").encode("cp932"), "save it as UTF-8"),
        ("echo", ECHO.replace("{}", "{room: a}").encode(), "`experiment.conditions.dry.room`"),
        ("null", ECHO.encode(), "takes a name"),
    ],
)
def test_a_mistake_in_an_experiments_file_is_named(refusal, name, contents, cause):
    Path("studies/experiment").mkdir(parents=True)
    Path(f"studies/experiment/{name}.yaml").write_bytes(contents)
    assert cause in refusal(f"train +experiment={name} --config-dir studies dry_run=true")


def test_the_recorded_command_names_the_users_own_files(monkeypatch):
    Path("studies/experiment").mkdir(parents=True)
    Path("studies/experiment/echo.yaml").write_text(ECHO)
    commands = []
    monkeypatch.setattr("lombard.cli.train.run_study", lambda _, c, **__: commands.append(c))
    assert exit_status("train", "+experiment=echo", "--config-dir", "studies", "seed=1") == 0
    assert commands == ["lombard train --config-dir=studies +experiment=echo seed=1"]


def test_a_japanese_path_needs_no_quotes(refusal):
    given = ["+experiment=baseline", "corpus=table", "corpus.root=録音/表.csv"]
    assert load_settings(given).corpus.root == "録音/表.csv"
    printed = refusal(" ".join(["train", *given]))
    assert "録音/表.csv: No such file" in printed and "executing job" not in printed


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate a.csv out --snr 0 --snr 20", "Give one mean"),
        ("simulate a.csv out --snr 12dB", "plain number"),
        ("simulate a.csv out --snr 5 --profile a.json", "`--profile` has no effect"),
        ("simulate a.xlsx out --snr 5", "as CSV"),
        ("room measure bare", "is a folder"),
        ("room excite sweep a.wav/b.wav", "Choose another place"),
        ("audit mine.py a.csv out", "mine.py:hear"),
    ],
)
def test_a_wrong_argument_is_named(refusal, command, cause):
    assert cause in refusal(command)


def test_new_sounds_are_never_mixed_with_earlier_ones(refusal):
    soundfile.write("room.wav", office_responses(16000)[0].samples, 16000, "FLOAT")
    for first, second, cause in (
        ("room synthesize room.wav r --count 3", "room synthesize room.wav r --count 2", "_003"),
        ("simulate bare s --snr 5", "simulate a.csv s --snr 5", "b.wav"),
        ("simulate bare bare/one --snr 5", "simulate bare bare/two --snr 5", "corpus of its own"),
    ):
        assert exit_status(*first.split()) == 0
        assert cause in refusal(f"{second} --overwrite")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def hear(w, r):\n    raise KeyError('token')", "mine.py, line 2: 'token'"),
        ("def hear(w, r):\n    raise SystemExit", "raised SystemExit"),
        ("def hear(w):\n    pass", "takes 1 positional argument"),
        ("def hear(:", "SyntaxError"),
        ("import absent_package", "install it"),
    ],
)
def test_a_failure_of_the_users_function_is_named(refusal, code, cause):
    Path("mine.py").write_text(code)
    assert cause in refusal("audit mine.py:hear a.csv out --snr 0")


def test_the_users_file_is_an_ordinary_module():
    Path("mine.py").write_text(
        "import pickle\nclass Word(str): pass\n"
        "def hear(w, r): return pickle.loads(pickle.dumps(Word('one')))"
    )
    assert open_listener("mine.py:hear").hear([torch.ones(1)]) == ["one"]
