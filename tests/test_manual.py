"""Every shell and Python example of the manual runs, on small stand-ins for its files."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import fftconvolve

from lombard.acoustics.room.excitation import Excitation, make_excitation
from lombard.acoustics.room.synthesis import office_responses
from lombard.corpora.demo.corpus import DemoForm, prepare_demo
from lombard.study.configuration import load_settings
from tests.study.conftest import exit_status

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
# A block marked `sh elsewhere` needs a download, a licence or a GPU, so it is only parsed.
BLOCK = re.compile(r"^```(sh|python|yaml)(?: (\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
OTHER_PROGRAMS = {"make", "pip", "tensorboard", "."}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    files = folder / "files"
    said = prepare_demo(folder, 3, 12, form=DemoForm.audiovisual).utterances
    table = pd.DataFrame(
        {"file": u.origin[0], "text": " ".join(u.words), "speaker": u.speaker, "video": u.video}
        | {"style": u.style.name, "split": "test" if u.speaker == "s3" else "train"}
        for u in said
    )
    (files / "samples").mkdir(parents=True)
    for name in ("words", "paired", "read", "filmed"):
        table.to_csv(files / f"{name}.csv", index=False)
    plain = table.query("style == 'plain'")
    plain.to_csv(files / "clean.csv", index=False)
    (files / "text.txt").write_text("\n".join(table["text"]))
    (files / "a.txt").write_text(table["text"][0])
    (files / "mine.py").write_text("def hear(waveform, rate):\n    return 'Bin blue at F2 now.'\n")
    for name in ("a.wav", "b.flac", "new.wav"):
        soundfile.write(files / name, soundfile.read(table["file"][0])[0], 16000)
    for name in ("car", "fan", "noise"):
        soundfile.write(files / f"{name}.wav", rng.normal(0, 0.05, 80_000), 16000)
    for path in map(Path, plain["file"]):
        speech = soundfile.read(path)[0]
        soundfile.write(
            files / "samples" / path.name, speech + rng.normal(0, 0.001, len(speech)), 16000
        )
    plain.assign(file=["samples/" + Path(f).name for f in plain["file"]]).to_csv(
        files / "noisy.csv"
    )
    room = office_responses(48000)[0].samples
    for name in ("office", "desk", "wall"):
        soundfile.write(files / f"{name}.wav", room, 48000, "FLOAT")
    heard = fftconvolve(make_excitation(Excitation.sweep, 48000, None, None, 0), room)
    soundfile.write(files / "heard.wav", heard + rng.normal(0, 1e-5, len(heard)), 48000, "FLOAT")
    for suffix in (".mov", ".landmarks.csv"):
        shutil.copy(said[0].video.with_suffix(suffix), files / f"clip{suffix}")
    for name, seed in (("mine", 0), ("other", 1)):
        given = [f"corpus.root={files / 'words.csv'}", f"output_dir={files / 'runs' / name}"]
        given += [f"cache_dir={folder / 'cache'}", "model.gaussians=150", f"seed={seed}"]
        assert exit_status("train", "+experiment=baseline", "corpus=table", *given) == 0
    return files


def made_small(arguments, cache):
    """The same study, in seconds."""
    given = " ".join(arguments)
    small = [f"cache_dir={cache}", "model.gaussians=150", "model.mono_gaussians=150"]
    if "corpus" not in given:
        small += ["corpus.speakers=4", "corpus.sentences=6"]
        # That experiment's own test runs it whole.
        small += ["dry_run=true"] if "simulation_accuracy" in given else ["folds=2"]
    if "experiment=lombard" in given and "visual" not in given and "snrs=" not in given:
        small += ["snrs=[0]"]
    return [*arguments, *small, *["model.network.epochs=2"] * ("neural" in given)]


def run_line(line, mark, cache):
    program, *words = shlex.split(line, comments=True)
    if program in OTHER_PROGRAMS or words[:1] == ["-m"]:
        return
    words = ["train", *words[1:]] if program == "python" else words
    if mark == "elsewhere":
        if words[0] == "train":
            load_settings(words[1:])
        return
    if words[0] == "train":
        flags = words[1:3] if words[1] == "--config-dir" else []
        words = ["train", *flags, *made_small(words[1 + len(flags) :], cache)]
    assert exit_status(*words) == 0, line


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "here"))
    for language, mark, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "yaml":  # Its mark is its file's name.
            Path(mark).parent.mkdir(parents=True, exist_ok=True)
            Path(mark).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {"__name__": "__main__"})
        else:
            for line in text.replace("\\\n", " ").splitlines():
                if shlex.split(line, comments=True):
                    run_line(line, mark, stand_ins.parent / "cache")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
