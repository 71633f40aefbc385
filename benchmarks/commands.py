"""Every command on a small and a ten times larger input: `python -m benchmarks.commands`.

Each runs twice in a new process. The first time counts from the start of Python; the second is
what its Python function takes. All the speech is synthetic.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import fftconvolve

from lombard.acoustics.room.synthesis import office_responses
from lombard.corpora.demo.corpus import prepare_demo
from lombard.report.results import write_results
from lombard.report.spreadsheet import write_csv
from tests.report.planted import CONDITIONS, SNRS, make_info, make_results

MOST_GROWTH, HELP_SECONDS, REPORT_SECONDS = 12, 1.0, 30.0
_TWICE = """
import sys, time
from lombard.cli.main import main
start, words = float(sys.argv[1]), sys.argv[2:]
for turn in "12":
    main([word.replace("OUT", "made" + turn) for word in words])
    peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
    print("\\nTOOK", time.time() - start, peak)
    start = time.time()
"""
_TRAIN = (
    "train +experiment=baseline corpus=table corpus.root=table.csv snrs=[0] model.gaussians=1000"
)
_COMMANDS = {
    "prepare": "prepare table table.csv OUTmanifest",
    "train": f"{_TRAIN} cache_dir=OUTcache output_dir=OUTrun",
    "transcribe": "transcribe made1run grid-*/*/audio/*.wav",
    "align": "align made1run grid-*/*/audio/*.wav --out OUTgrids",
    "simulate": "simulate plain.csv OUTsimulated --rooms room.wav --snr 10 --lombard 80",
    "analyze": "analyze table.csv OUTanalysis",
    "audit": "audit made1run table.csv OUTaudit --snr 0 --most 1000",
    "report": "report study",
    "lm": "lm text.txt OUT.arpa",
    "room identify": "room identify played.wav heard.wav OUTroom.wav",
    "room measure": "room measure rooms.wav",
    "room synthesize": "room synthesize room.wav OUTrooms --count COUNT",
    "room snr": "room snr made1simulated/audio",
}


def write_inputs(folder: Path, scale: int) -> None:
    rng, said = np.random.default_rng(scale), prepare_demo(folder, 4, 12 * scale, seed=9).utterances
    table = pd.DataFrame(
        {"file": u.origin[0], "text": " ".join(u.words), "speaker": u.speaker}
        | {"style": u.style.name, "split": "test" if u.speaker == "s4" else "train"}
        for u in said
    )
    table.to_csv(folder / "table.csv", index=False)
    table.query("style == 'plain'").to_csv(folder / "plain.csv", index=False)
    for file, text in table[["file", "text"]].to_numpy():
        Path(file).with_suffix(".txt").write_text(text)
    lines = (" ".join(f"w{n}" for n in rng.zipf(1.3, 10) % 5000) for _ in range(1000 * scale))
    (folder / "text.txt").write_text("\n".join(lines))
    room, played = office_responses(16000)[0].samples, rng.normal(0, 0.1, 160_000 * scale)
    sounds = {"room": room, "rooms": np.tile(room[:, None], 2 * scale), "played": played}
    for name, samples in (sounds | {"heard": fftconvolve(played, room)}).items():
        soundfile.write(folder / f"{name}.wav", samples, 16000, "FLOAT")
    _write_study(folder / "study", 467 * scale, rng)


def _write_study(folder: Path, utterances: int, rng: np.random.Generator) -> None:
    """Rows like those of the paper's Table 3, of 54 speakers."""
    cells = pd.MultiIndex.from_product(
        [CONDITIONS, SNRS, range(utterances)], names=["test_condition", "snr_db", "number"]
    ).to_frame(index=False)
    number, first = cells.pop("number"), make_results().iloc[0].drop(list(cells))
    errors = rng.binomial(2, 0.15 - cells["snr_db"] / 30)
    said, heard = (pd.Series(rng.choice([*"abcdefghijk"], len(cells))) for _ in range(2))
    results = cells.assign(**first).assign(
        speaker="s" + (number % 54).astype(str),
        utterance=number.astype(str),
        reference="bin red at " + said + " one " + number.astype(str),
        hypothesis="bin red at " + heard + " one now",
        errors=errors,
    )
    speakers = [f"s{n}" for n in range(54)]
    genders = {name: "fm"[n % 2] for n, name in enumerate(speakers)}
    gains = dict(zip(speakers, rng.normal(6.5, 2, 54), strict=True))
    make_info(reference=("plain", "plain"), genders=genders, gains=gains).write(folder)
    write_results(folder, results)
    write_csv(folder / "glimpses.csv", results.assign(glimpses=rng.normal(16 + cells["snr_db"])))


def time_command(command: str, folder: Path, **environment: str) -> tuple[float, float, float]:
    """Seconds of the command, seconds of its function, and gigabytes. Patterns name files."""
    words = [
        str(each)
        for word in command.split()
        for each in (sorted(folder.glob(word)) if {"*", "?"} & {*word} else [word])
    ]
    printed = subprocess.run(
        [sys.executable, "-c", _TWICE, str(time.time()), *words],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    first, second = (line.split()[1:] for line in printed.splitlines() if line.startswith("TOOK"))
    return float(first[0]), float(second[0]), int(first[1]) / 1e6


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        write_inputs(small, 1)
        write_inputs(large, 10)
        helping = time_command("--help", small)[0]
        print(f"`lombard --help` takes {helping:.2f} s.\n")
        print("| Command | Small: command, function | Large: command, function | Memory |")
        missed = helping > HELP_SECONDS
        for label, command in _COMMANDS.items():
            one, ten = (
                time_command(command.replace("COUNT", count), folder)
                for count, folder in (("5", small), ("50", large))
            )
            slow = ten[0] > MOST_GROWTH * one[0] or (label == "report" and ten[0] > REPORT_SECONDS)
            cells = (f"{each[0]:.1f}, {each[1]:.2f} s" for each in (one, ten))
            print(
                f"| `{label}`{' MISSED' * slow} |",
                " | ".join(cells),
                f"| {ten[2]:.1f} GB |",
                flush=True,
            )
            missed |= slow
        cold = _COMMANDS["train"].replace("OUT", "OUTcold")
        seconds = time_command(cold, small, NUMBA_CACHE_DIR=str(Path(name, "numba")))[0]
        print(f"\nWith every kernel still to compile, the small `train` takes {seconds:.0f} s.")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
