"""Unseen Japanese words, and MLLR in street noise: `python -m benchmarks.words`. All is real."""

import io
import tempfile
from pathlib import Path

import pandas as pd
from rich.console import Console

from benchmarks.measure import real_data
from lombard.analysis.summary import summarise
from lombard.report.results import read_results
from lombard.study.configuration import load_settings
from lombard.study.running import run_study

SEEDS, CLEAN_TARGET, REMOVED_TARGET = range(3), 95.0, 1 / 3


def words_table(data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "japanese_words/words.tsv", sep="\t")
    files = [data / "japanese_words" / name for name in table["file"]]
    return table.assign(file=files, text=table["reading"], speaker="reader")


def accuracies(data: Path, table: pd.DataFrame, folder: Path, *overrides: str) -> pd.Series:
    """By test condition and adaptation."""
    table[["file", "text", "speaker", "split"]].to_csv(folder / "words.csv", index=False)
    paths = {"corpus.root": folder / "words.csv", "noise": data / "noise/street_cars.flac"}
    paths |= {"output_dir": folder / "runs", "cache_dir": folder / "cache"}
    given = [f"{name}='{path}'" for name, path in paths.items()]
    settings = load_settings(
        ["+experiment=mllr", "corpus=table", "lexicon=japanese", *given, *overrides]
    )
    run = run_study(settings, one_of_many=True, console=Console(file=io.StringIO()))
    return summarise(read_results(run)).set_index(["test_condition", "mllr"])["accuracy"]


def added_errors_removed(found: pd.Series) -> float:
    noisy = found["noisy"]
    return (noisy["average"] - noisy["none"]) / (found["clean", "none"] - noisy["none"])


def main() -> int:
    data = real_data()
    with tempfile.TemporaryDirectory() as folder:
        runs = [accuracies(data, words_table(data), Path(folder), f"seed={n}") for n in SEEDS]
    pooled = sum(runs) / len(runs)
    print(
        pooled.round(1),
        f"MLLR removes {added_errors_removed(pooled):.0%} of the added errors",
        sep="\n",
    )
    missed = pooled["clean", "none"] < CLEAN_TARGET or added_errors_removed(pooled) < REMOVED_TARGET
    print("MISSED a target" * bool(missed))
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
