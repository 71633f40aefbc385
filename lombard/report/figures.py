"""The style and the frames that all figures share."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lombard.report.run import RunInfo
from lombard.report.wording import printable, provenance

# Okabe and Ito's colours stay apart for colour-blind readers; markers do so in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_LONGEST_IN_A_COLUMN = 60
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # The browser draws the text, so any script shows.
    "pdf.fonttype": 42,
    "svg.hashsalt": "lombard",
    "figure.figsize": (8.5, 4.6),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
    "legend.fontsize": 9,
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


@house_style()
def render(figure: Figure, kind: str) -> bytes:
    """As svg, pdf or png, with no date, so that the same figure gives the same file."""
    drawn = io.BytesIO()
    metadata = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    figure.savefig(drawn, format=kind, dpi=120, metadata=metadata.get(kind))
    figure.set_layout_engine("none")  # Laying out takes most of the time, and is now done.
    return drawn.getvalue()


def one_panel(info: RunInfo, title: str, ylabel: str, height: float = 4.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8.5, height))
    return figure, figure.add_subplot(
        title=f"{title} ({provenance(info)})", ylabel=printable(ylabel)
    )


def grouped_places(axes: Axes, groups: Sequence[str], members: int) -> tuple[np.ndarray, float]:
    """Where (members, groups) bars stand side by side, and their width. The groups are labelled."""
    labels = ["\n".join(map(printable, name.split("\n"))) for name in groups]
    axes.set_xticks(range(len(groups)), labels)
    axes.set_xlim(-0.6, len(groups) - 0.4)
    width = 0.8 / max(members, 2)
    return np.arange(len(groups)) + width * (np.arange(members)[:, None] - (members - 1) / 2), width


def add_legend(figure: Figure, entries: Mapping[str, Artist]) -> None:
    columns = 1 + (max(map(len, entries)) < _LONGEST_IN_A_COLUMN)
    labels = [printable(name) for name in entries]
    figure.legend([*entries.values()], labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.19 * max(len(entries) / columns - 2, 0))


def panels(
    info: RunInfo, title: str, names: Sequence[str], height: float = 3.8
) -> tuple[Figure, dict[str, Axes]]:
    """A figure with a panel for each name, side by side on one vertical scale."""
    figure = Figure(figsize=(8.5, height))
    figure.suptitle(f"{title} ({provenance(info)})", x=0.01, ha="left", fontsize=11)
    (row,) = figure.subplots(1, len(names), sharey=True, squeeze=False)
    for axes, name in zip(row, names, strict=True):
        axes.set_title(printable(name))
    return figure, dict(zip(names, row, strict=True))


def pen(index: int) -> tuple[str, str]:
    return _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
