"""The SPEECON recognisers on real Arabic digits: `python -m benchmarks.digits`.

The speech, rooms and noises are real recordings. The far field is simulated from them.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console

from benchmarks.measure import real_data
from lombard.analysis.summary import summarise
from lombard.report.results import read_results
from lombard.study.configuration import load_settings
from lombard.study.running import run_study

# Under their English glosses. q is the glottal stop, H the voiceless pharyngeal, c the voiced one.
ARABIC_DIGITS = """
zero S i f r
one w aa H i d
two q i th n aa n
three th a l aa th a
four q a r b a c a
five x a m s a
six s i t t a
seven s a b c a
eight th a m aa n i y a
nine t i s c a
"""
UNSEEN_SPEAKERS = range(19, 25)
MODELS = {"whole_word": ("mfcc_39", 95.0), "discrete": ("mfcc_11k", 90.0)}  # And clean targets.
SEEDS = range(3)


def digits_table(data: Path, folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """Write the corpus's table and lexicon, and return the table and the overrides for them."""
    table = pd.DataFrame({"file": sorted((data / "arabic_digits").glob("*/*.flac"))})
    table["text"] = [file.name.partition("_")[0] for file in table["file"]]
    table["speaker"] = [int(file.parent.name) for file in table["file"]]
    table["split"] = np.where(table["speaker"].isin(UNSEEN_SPEAKERS), "test", "train")
    table.to_csv(folder / "digits.csv", index=False)
    (folder / "lexicon.txt").write_text(ARABIC_DIGITS)
    paths = {"corpus.root": folder / "digits.csv", "lexicon": folder / "lexicon.txt"}
    return table, ["corpus=table", *(f"{name}='{path}'" for name, path in paths.items())]


def combined(data: Path, folder: Path, model: str, seed: int) -> pd.Series:
    """Accuracy by test and training condition, in other positions and noise than training had."""
    lecture = data / "rooms/aachen/lecture"
    paths = {"rooms": lecture / "[1-3].wav", "noise": data / "noise/street_tram.flac"}
    paths |= {"test_rooms": lecture / "[4-6].wav", "test_noise": data / "noise/street_cars.flac"}
    paths |= {"output_dir": folder / "runs", "cache_dir": folder / "cache"}
    settings = load_settings(
        [
            *("+experiment=speecon_combined", "tests=simulated", f"seed={seed}"),
            "+experiment.systems.FT_Noisy1=[simulated_far_noisy,close]",  # No clean share.
            *(f"model={model}", f"front_end={MODELS[model][0]}", *digits_table(data, folder)[1]),
            *(f"{name}='{path}'" for name, path in paths.items()),
        ]
    )
    run = run_study(settings, one_of_many=True, console=Console(file=io.StringIO()))
    return summarise(read_results(run)).set_index(["test_condition", "train_condition"])["accuracy"]


def errors_removed(accuracies: pd.Series) -> pd.Series:
    far = accuracies["simulated_far_noisy"]
    return 1 - (100 - far) / (100 - far["CT"])


def main() -> int:
    missed = False
    for model, (_, target) in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            pooled = sum(combined(real_data(), Path(folder), model, s) for s in SEEDS) / len(SEEDS)
        print(f"\n{model}\n{pooled.unstack().round(1)}")
        print(f"Far-field errors removed: {errors_removed(pooled).round(2).to_dict()}")
        missed |= pooled["close", "CT"] < target or errors_removed(pooled)["FT_Noisy1"] < 0.5
    print("MISSED a target" * bool(missed))
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
