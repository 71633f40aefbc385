"""How much of the gap between a mismatched and a matched system a third one closes."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lombard.analysis.paired import (
    paired_test,
    resampled_interval,
    resampled_weights,
)
from lombard.report.run import RunInfo
from lombard.report.sections import Section, Table, signed, with_interval


def remedy_section(info: RunInfo, rows: dict[tuple, pd.DataFrame]) -> Iterator[Section]:
    found = [next((t for key, t in rows.items() if key[0] == name), None) for name in info.remedy]
    tables = [each for each in found if each is not None]
    if len(tables) != 3:
        return
    title = "How much of the mismatch is closed"
    if info.synthetic:
        why = "No figure is given: synthesis judged on synthetic Lombard speech would be circular."
        yield Section("remedy", title, [why])
        return
    whole = (tables[0] + tables[1] + tables[2]).dropna(axis=1, how="all").dropna()
    weights, data = resampled_weights(len(whole)) / len(whole), []
    for label, columns in [*((name, [name]) for name in whole), ("mean", list(whole))]:
        before, after, matched = (
            t.loc[whole.index, columns].mean(axis=1).to_numpy() for t in tables
        )
        gaps = weights @ (matched - before)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.nan_to_num(
                100 * (weights @ (after - before)) / gaps, nan=0, posinf=np.inf, neginf=-np.inf
            )
        clear = paired_test(matched - before).low > 0
        closed = (shares[0], *resampled_interval(shares, len(whole))) if clear else [math.nan] * 3
        data.append((label, gaps[0], *map(float, closed)))
    table = pd.DataFrame(
        data, columns=["column", "mismatch_points", "closed_percent", "low", "high"]
    )
    cells = [
        [r.column, signed(r.mismatch_points), with_interval(r.closed_percent, r.low, r.high, 0)]
        for r in table.itertuples()
    ]
    caption = "Training on {1} in place of {0}, as a share of what {2} gains".format(*info.remedy)
    note = "No share is given unless the speakers show a mismatch at the 5% level."
    yield Section(
        "remedy",
        title,
        [
            Table(
                "mismatch_closed",
                caption,
                ["At", "Mismatch (points)", "Closed (%, 95%)"],
                cells,
                table,
            ),
            note,
        ],
    )
