"""Pooling a study's rows, one for each tested utterance, into accuracies."""

import math

import pandas as pd

from lombard.analysis.intervals import accuracy_interval, accuracy_percent
from lombard.analysis.scoring import score, score_characters
from lombard.errors import InputError, name_some

PAIR = ["train_condition", "test_condition"]
# What else tells one test of a pair of conditions from another.
VARIANTS = ["modality", "task", "grammar_weight", "mllr"]
# Values of `mllr`, besides the name of the condition that a system was adapted to.
UNADAPTED, AVERAGE = "none", "average"
CELL = [*PAIR, *VARIANTS, "snr_db"]
MODALITIES = ("audio", "video", "both")
ADAPTATIONS = ("full", "diagonal", "offset", "none")
FMLLR_COLUMNS = [f"fmllr_{kind}" for kind in ADAPTATIONS]

_TEXT_COUNTS = ("characters", "character_errors", "all_words", "word_errors")

# The papers' order. Other conditions follow by name.
_CONDITION_ORDER = {"plain": 0, "lombard": 1, "compensated": 2}


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each training condition, test condition, task and SNR, pooled over folds.

    The other columns are utterances, speakers, scored, errors, accuracy, accuracy_low and
    accuracy_high (a 95% interval; all three in percent), word_error_rate,
    character_error_rate, fmllr_<kind> (utterances) and synthetic. Tests under MLLR also get a
    row of their average.
    """
    check_rows(results)
    if results.empty:
        raise InputError("There are no results to summarise. Let at least one system finish.")
    cells = sorted(
        _with_averages(_with_text_counts(results)).groupby(CELL),
        key=lambda group: _cell_order(*group[0]),
    )
    return pd.DataFrame([_summarise_cell(cell, rows) for cell, rows in cells])


def summarise_speakers(results: pd.DataFrame) -> pd.DataFrame:
    """Return scored, errors and accuracy for each speaker who has words scored in a cell."""
    counts = ["scored", "errors", "words"]
    speakers = _with_averages(results).groupby([*CELL, "speaker"], as_index=False)[counts].sum()
    speakers = speakers[speakers["scored"] > 0]
    return speakers.assign(accuracy=accuracy_percent(speakers["scored"], speakers["errors"]))


def check_rows(results: pd.DataFrame) -> None:
    """Refuse rows that would be counted twice, or not at all."""
    needed = results[[*CELL, "speaker", "scored", "errors", "synthetic"]]
    repeated = results.duplicated([*CELL, "utterance"])
    unknown_adaptation = ~results["adaptation"].isin(ADAPTATIONS)
    faults = {
        "occur more than once for the same conditions and SNR": repeated,
        "lack a value": needed.isna().any(axis=1),
        "have an SNR of -inf": results["snr_db"] == -math.inf,
        "have a negative count": (results[["scored", "errors"]] < 0).any(axis=1),
        f"have an adaptation other than {', '.join(ADAPTATIONS)}": unknown_adaptation,
        f"have a modality other than {', '.join(MODALITIES)}": ~results["modality"].isin(
            MODALITIES
        ),
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            utterances = name_some(results.loc[is_faulty, "utterance"].unique())
            raise InputError(
                f"The results for {utterances} {fault}. Correct those rows, or run the study again."
            )


def _with_text_counts(results: pd.DataFrame) -> pd.DataFrame:
    pairs = list(zip(results["reference"], results["hypothesis"], strict=True))
    scores = {
        pair: (*score_characters(*pair), *score(*(text.split() for text in pair)))
        for pair in set(pairs)
    }
    columns = zip(*map(scores.__getitem__, pairs), strict=True)
    return results.assign(**dict(zip(_TEXT_COUNTS, columns, strict=True)))


def _with_averages(results: pd.DataFrame) -> pd.DataFrame:
    """Add a row that sums each utterance's scores under MLLR. `words` counts each word once."""
    results = results.assign(words=results["scored"])
    adapted = results[results["mllr"] != UNADAPTED].assign(mllr=AVERAGE)
    keys = [*CELL, "utterance"]
    summed = ("scored", "errors", *_TEXT_COUNTS)
    how = {name: "sum" if name in summed else "first" for name in results if name not in keys}
    return (
        pd.concat([results, adapted.groupby(keys, as_index=False).agg(how)], ignore_index=True)
        if len(adapted)
        else results
    )


def _cell_order(
    train: str, test: str, modality: str, task: str, weight: float, mllr: str, snr: float
) -> tuple:
    last = len(_CONDITION_ORDER)
    return (
        _CONDITION_ORDER.get(train, last),
        train,
        _CONDITION_ORDER.get(test, last),
        test,
        MODALITIES.index(modality),
        task,
        weight,
        mllr != UNADAPTED,
        mllr,
        snr,
    )


def _summarise_cell(cell: tuple, rows: pd.DataFrame) -> dict[str, object]:
    _, test, *_, snr = cell
    scored, errors = int(rows["scored"].sum()), int(rows["errors"].sum())
    if scored == 0:
        raise InputError(
            f"No word was scored in test condition {test} at {snr:g} dB, so it has no accuracy. "
            "Check that the test utterances have transcripts."
        )
    low, high = accuracy_interval(rows["scored"], rows["errors"])
    adapted = rows["adaptation"].value_counts().reindex(ADAPTATIONS, fill_value=0)
    return {
        **dict(zip(CELL, cell, strict=True)),
        "utterances": len(rows),
        "speakers": rows["speaker"].nunique(),
        "scored": scored,
        "errors": errors,
        "accuracy": accuracy_percent(scored, errors),
        "accuracy_low": low,
        "accuracy_high": high,
        "word_error_rate": 100 * rows["word_errors"].sum() / max(rows["all_words"].sum(), 1),
        "character_error_rate": 100
        * rows["character_errors"].sum()
        / max(rows["characters"].sum(), 1),
        **dict(zip(FMLLR_COLUMNS, adapted, strict=True)),
        "synthetic": bool(rows["synthetic"].any()),
    }
