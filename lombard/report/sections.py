"""What a page is made of, apart from its medium: sections of tables, figures and sounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

NO_VALUE = "–"


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` are as printed, the first `labels` cells being names. `data` is for the CSV file."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    data: pd.DataFrame
    labels: int = 1


@dataclass(frozen=True, eq=False)
class Drawing:
    name: str
    figure: Figure
    caption: str = ""


@dataclass(frozen=True)
class Sound:
    label: str
    wav: bytes


@dataclass(frozen=True, eq=False)
class Section:
    """A block that is a string is a paragraph."""

    name: str
    title: str
    blocks: Sequence[Table | Drawing | Sound | str]


def signed(value: float, decimals: int = 1) -> str:
    return NO_VALUE if math.isnan(value) else f"{round(value, decimals) + 0.0:+.{decimals}f}"


def with_interval(value: float, low: float, high: float, decimals: int = 1) -> str:
    limits = f" ({signed(low, decimals)} to {signed(high, decimals)})"
    return signed(value, decimals) + limits * (not math.isnan(low))


def p_value(p: float) -> str:
    return NO_VALUE if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
