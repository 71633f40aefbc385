"""A room's figures, averaged over its responses as ISO 3382 does."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from lombard.acoustics.room.measurement import Figures, Measurement
from lombard.report.wording import printable

_COLUMNS = {
    "t20": ("T20 (s)", ".3f"),
    "t30": ("T30 (s)", ".3f"),
    "edt": ("EDT (s)", ".3f"),
    "c50": ("C50 (dB)", ".1f"),
    "d50": ("D50", ".3f"),
    "drr": ("DRR (dB)", ".1f"),
    "decay_range": ("Range (dB)", ".0f"),
}
_MOST_NOTES = 10


def summarise_room(measurements: Sequence[Measurement]) -> dict[str, Any]:
    """A mean is None unless every response has the figure. `responses` holds each one's own."""

    def mean(values: list[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return fmean(known) if len(known) == len(values) else None

    def means(figures: list[Figures]) -> dict[str, float | None]:
        return {name: mean([getattr(each, name) for each in figures]) for name in _COLUMNS}

    several = len(measurements) > 1
    return {
        **means([each.broadband for each in measurements]),
        "t30_mid": mean([each.mid_band for each in measurements]),
        "octaves": {
            str(band): means([each.octaves[band] for each in measurements])
            for band in measurements[0].octaves
        },
        "notes": [f"{m.name}. " * several + note for m in measurements for note in m.notes],
        "responses": [each.as_dict() for each in measurements],
    }


def print_room(summary: dict[str, Any]) -> None:
    console, count = Console(highlight=False), len(summary["responses"])
    table = Table("Band", box=None)
    for heading, _ in _COLUMNS.values():
        table.add_column(heading, justify="right")
    bands = {"broadband": summary} | {f"{f} Hz": own for f, own in summary["octaves"].items()}
    for band, figures in bands.items():
        cells = (
            "-" if figures[n] is None else f"{figures[n]:{form}}"
            for n, (_, form) in _COLUMNS.items()
        )
        table.add_row(band, *cells)
    console.print(table)
    if summary["t30_mid"] is not None:
        console.print(f"Mid-band reverberation time: {summary['t30_mid']:.3f} s")
    if count > 1:
        console.print(f"These are means of {count} responses. --channel and --position choose one.")
    for note in summary["notes"][:_MOST_NOTES]:
        console.print(Text(printable(note), "dim"))
