"""Time and memory when one size is ten times the usual: `python -m benchmarks.sizes`.

Times are those of a command's function, in a process that has started. All is synthetic.
"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import pandas as pd
import soundfile

from benchmarks.commands import time_command, write_inputs
from lombard.corpora.demo.language import invent_sentences, invent_words

_TRAIN = "train +experiment=baseline corpus=table snrs=[0] cache_dir=OUTcache output_dir=OUTrun"
_GMM = f"{_TRAIN} lexicon=grid grammar=loop"
_SMALL_GMM = f"{_GMM} model.gaussians=1000"
_TRANSCRIBE = "transcribe model/made1run"
_NETWORK = f"{_TRAIN} corpus.root=../short.csv model=neural model.network.epochs=3"
_CONSONANTS, _VOWELS = list("bdfgklmnprstvwz"), ["iy", "eh", "ay", "uw", "ow", "aa"]


class Case(NamedTuple):
    command: str
    usual: str | int
    large: str | int
    most_growth: float = 12.0


_CASES = {
    # The speech is the same, but the first ten alignments search a whole sentence at every frame.
    "`train`: utterances of 2.4 s, 24 s": Case(
        f"{_SMALL_GMM} corpus.root=../{{}}.csv", "short", "long", 2
    ),
    "`transcribe`, likewise": Case(f"{_TRANSCRIBE} {{}}/*.wav", "short", "long", 2),
    "`align`, likewise": Case("align model/made1run {}/*.wav --out OUT{}", "short", "long", 2),
    "`transcribe`: a list of 500 words, 5,000": Case(
        f"{_TRANSCRIBE} short/?.wav --grammar words{{}}.txt --lexicon lexicon.txt", 500, 5000
    ),
    "`transcribe`: a trigram of 3,000 sentences, 30,000": Case(
        f"{_TRANSCRIBE} short/?.wav --language-model text{{}}.txt --lexicon lexicon.txt",
        3000,
        30_000,
    ),
    "`train`: 800 Gaussians, 8,000": Case(
        f"{_GMM} corpus.root=../short.csv model.gaussians={{}}", 800, 8000
    ),
    "`train`: a network 192 wide, 608": Case(f"{_NETWORK} model.network.width={{}}", 192, 608),
    "`prepare`: stretches of a 2 minute track, 20": Case("prepare table film{}.csv OUT{}", 2, 20),
}


def _write_utterances(folder: Path, name: str, joined: int) -> None:
    table, rows = pd.read_csv(folder / "table.csv"), []
    (folder / name).mkdir()
    for number, own in table.groupby(table.index // joined):
        file, text = folder / name / f"{number}.wav", " ".join(own["text"])
        soundfile.write(file, np.concatenate([soundfile.read(f)[0] for f in own["file"]]), 16000)
        file.with_suffix(".txt").write_text(text)
        rows.append({"file": file, "text": text, **own.iloc[0][["speaker", "split"]]})
    pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)


def _write_language(folder: Path, rng: np.random.Generator) -> None:
    lexicon = invent_words(5000, _CONSONANTS, _VOWELS, rng)
    lines = (f"{word} {' '.join(way)}" for word, (way,) in lexicon.items())
    (folder / "lexicon.txt").write_text("\n".join(lines))
    for count in (500, 5000):
        (folder / f"words{count}.txt").write_text("\n".join(list(lexicon)[-count:]))
        sentences = invent_sentences(list(lexicon), 6 * count, rng)
        (folder / f"text{6 * count}.txt").write_text("\n".join(map(" ".join, sentences)))


def _write_film(folder: Path, minutes: int, rng: np.random.Generator) -> None:
    starts = np.arange(0, 60 * minutes, 3)
    with av.open(str(folder / f"film{minutes}.mp4"), "w") as container:
        stream = container.add_stream("aac", 16000, layout="mono")
        for start in starts:
            sound = rng.normal(0, 0.1, (1, 48000)).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(sound, "fltp", "mono")
            frame.sample_rate, frame.pts = 16000, 16000 * int(start)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    table = pd.DataFrame(
        {"file": f"film{minutes}.mp4", "text": "a", "start": starts, "end": starts + 2}
    )
    table.to_csv(folder / f"film{minutes}.csv", index=False)


def _time(command: str, folder: Path) -> tuple[float, float]:
    """Each study has a folder of its own, so that none finds another's cache."""
    if command.startswith("train"):
        folder = Path(tempfile.mkdtemp(dir=folder))
    return time_command(command, folder)[1:]


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder, rng, missed = Path(name), np.random.default_rng(0), False
        write_inputs(folder, 10)
        _write_utterances(folder, "short", 1)
        _write_utterances(folder, "long", 10)
        _write_language(folder, rng)
        for minutes in (2, 20):
            _write_film(folder, minutes, rng)
        (folder / "model").mkdir()
        time_command(f"{_SMALL_GMM} corpus.root=../short.csv", folder / "model")
        print("| Work | Usual | Ten times | Growth | At most |")
        for label, (command, *sizes, most) in _CASES.items():
            one, ten = (_time(command.replace("{}", str(size)), folder) for size in sizes)
            slow = ten[0] > most * one[0] or ten[1] > most * one[1]
            cells = " | ".join(f"{seconds:.1f} s, {size:.1f} GB" for seconds, size in (one, ten))
            print(f"| {label} | {cells} | {ten[0] / one[0]:.1f}×{' MISSED' * slow} | {most:g}× |")
            missed |= slow
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
