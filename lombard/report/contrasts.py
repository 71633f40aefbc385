"""Each system against its reference, speaker by speaker: tests, decibels and figures."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lombard.analysis.paired import (
    FEWEST_SPEAKERS,
    FEWEST_TO_RESAMPLE,
    groups_differ,
    paired_test,
)
from lombard.analysis.psychometric import FEWEST_SNRS, equivalent_shifts
from lombard.report.contrast_figures import change_figure, curve_figure, gender_figure
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section, Table, p_value, signed, with_interval
from lombard.report.tables import ROW
from lombard.report.wording import row_label, snr_label

EVERYONE = "all"


class Contrast(NamedTuple):
    """Accuracies by speaker and column, of the speakers and columns that both rows have."""

    label: str
    reference_label: str
    accuracy: pd.DataFrame
    reference: pd.DataFrame


def by_row(speakers: pd.DataFrame) -> dict[tuple, pd.DataFrame]:
    """From arranged speakers: each row's accuracies, by speaker and column."""
    return {
        key: own.pivot(index="speaker", columns="column", values="accuracy")[
            own.sort_values("place")["column"].unique()
        ]
        for key, own in speakers.groupby(ROW, sort=False)
    }


def contrasts_of(
    info: RunInfo, order: Sequence[tuple], rows: dict[tuple, pd.DataFrame]
) -> list[Contrast]:
    """Against the reference, or else the first row with that test; and against other variants."""
    found = []
    for place, key in enumerate(order):
        earlier = order[:place]
        if info.reference:
            named = [other for other in order if other == (*info.reference, key[2]) != key]
        else:
            named = [other for other in earlier if other[1:] == key[1:]]
        variants = [other for other in earlier if other[:2] == key[:2] and not info.simulations]
        for base in named[:1] + variants:
            own, other = rows[key].align(rows[base], join="inner")
            if own.size:
                found.append(Contrast(row_label(*key), row_label(*base), own, other))
    return found


def effect_sections(
    info: RunInfo, contrasts: Sequence[Contrast], snrs: dict[str, float]
) -> Iterator[Section]:
    """`snrs` gives the finite SNR of each column that has one."""
    if not contrasts:
        return
    tests = _tests(info, contrasts)
    blocks: list[Table | Drawing | str] = [_test_table(tests)]
    if (speakers := tests["speakers"].max()) < FEWEST_SPEAKERS:
        blocks.append(f"Tests need {FEWEST_SPEAKERS} speakers or more, and there are {speakers}.")
    else:
        blocks.append(
            "Paired t-tests over speakers, with no allowance for their number. The one-sided p is "
            f"for a gain. A group of fewer than {FEWEST_SPEAKERS} speakers, or with no spread, "
            "has no test."
        )
        changes = {
            f"{c.label} less {c.reference_label}": c.accuracy - c.reference for c in contrasts
        }
        blocks.append(Drawing("speaker_changes", change_figure(info, changes)))
        if tests["group"].nunique() > 1:
            blocks.append(Drawing("mean_changes", gender_figure(info, tests)))
            blocks += _gender_notes(info, contrasts)
    yield Section("effects", "Differences", blocks)
    if info.by_snr and len(snrs) > 1:
        yield Section("shifts", "Differences in decibels", list(_shifts(info, contrasts, snrs)))


def _groups(info: RunInfo, changes: pd.Series) -> dict[str, pd.Series]:
    genders = changes.groupby(changes.index.map(info.genders))
    return {EVERYONE: changes} | (dict(iter(genders)) if genders.ngroups > 1 else {})


def _tests(info: RunInfo, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """With several columns, genders are told apart only in the mean over them."""
    rows = []
    for contrast in contrasts:
        changes = contrast.accuracy - contrast.reference
        names = {"system": contrast.label, "reference": contrast.reference_label}
        whole = changes.columns[0] if changes.shape[1] == 1 else "mean"
        cells = [(c, EVERYONE, changes[c].dropna()) for c in changes if changes.shape[1] > 1]
        cells += [(whole, *each) for each in _groups(info, changes.dropna().mean(axis=1)).items()]
        for column, group, own in cells:
            cell = own.index, list(changes) if column == whole else [column]
            levels = {
                "accuracy": contrast.accuracy.loc[cell].mean(axis=None),
                "reference_accuracy": contrast.reference.loc[cell].mean(axis=None),
            }
            test = paired_test(own.to_numpy())._asdict()
            rows.append(names | {"column": column, "group": group} | levels | test)
    return pd.DataFrame(rows)


def _test_table(tests: pd.DataFrame) -> Table:
    header = [
        "System",
        "Against",
        "At",
        "Speakers",
        "Accuracy",
        "Against",
        "Change (95%)",
        "t",
        "p, one-sided",
        "p",
    ]
    rows = [
        [
            *(row.system, row.reference, row.column),
            f"{row.speakers}" + f" {row.group}" * (row.group != EVERYONE),
            *(f"{row.accuracy:.1f}", f"{row.reference_accuracy:.1f}"),
            with_interval(row.change, row.low, row.high),
            *(signed(row.t, 2), p_value(row.p_greater), p_value(row.p)),
        ]
        for row in tests.itertuples()
    ]
    return Table("paired_tests", "Means over speakers, in percent", header, rows, tests, labels=3)


def _gender_notes(info: RunInfo, contrasts: Sequence[Contrast]) -> Iterator[str]:
    for contrast in contrasts:
        groups = _groups(info, (contrast.accuracy - contrast.reference).dropna().mean(axis=1))
        if len(groups) == 3:
            _, *tests = (paired_test(own.to_numpy()) for own in groups.values())
            if not any(math.isnan(each.t) for each in tests):
                yield (
                    f"{contrast.label} against {contrast.reference_label}: that the genders change "
                    f"alike has p {p_value(groups_differ(*tests))} (Welch, two-sided)."
                )


def _shifts(
    info: RunInfo, contrasts: Sequence[Contrast], snrs: dict[str, float]
) -> Iterator[Table | Drawing | str]:
    data, rows, curves = [], [], dict[str, tuple[np.ndarray, np.ndarray]]()
    for label, against, accuracy, reference in contrasts:
        columns = [name for name in accuracy if name in snrs]
        whole = (accuracy[columns] + reference[columns]).dropna().index
        if len(columns) < FEWEST_SNRS or not len(whole):
            continue
        levels = np.array([snrs[name] for name in columns])
        base, other = (each.loc[whole, columns].to_numpy() for each in (reference, accuracy))
        curves |= {against: (levels, base.mean(0)), label: (levels, other.mean(0))}
        cells = dict(
            zip(columns, zip(*equivalent_shifts(levels, base, other), strict=True), strict=True)
        )
        data += [(label, against, snrs[name], len(whole), *cell) for name, cell in cells.items()]
        rows.append([label, against, *(with_interval(*cells.get(n, [math.nan] * 3)) for n in snrs)])
    if not rows:
        yield f"A psychometric curve needs {FEWEST_SNRS} SNRs or more."
        return
    table = pd.DataFrame(
        data, columns=["system", "reference", "snr_db", "speakers", "shift_db", "low", "high"]
    )
    header = ["System", "Against", *map(snr_label, snrs.values())]
    caption = "The further SNR that the reference needs to be as accurate, in dB (95%)"
    yield Table("equivalent_shifts", caption, header, rows, table, labels=2)
    yield (
        "A cell is empty where the reference is not that accurate at any SNR that was tested, or "
        "is nearly flat there. Intervals come from resampling speakers, and need "
        f"{FEWEST_TO_RESAMPLE}; there are {table['speakers'].max()}. "
        "They take the curves' form as given."
    )
    yield Drawing("psychometric_curves", curve_figure(info, curves))
