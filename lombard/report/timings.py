"""Words and phones in time, as Praat's TextGrid and NIST's CTM."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from praatio.data_classes.interval_tier import IntervalTier
from praatio.data_classes.textgrid import Textgrid

from lombard.files import atomic_write
from lombard.units import Seconds

Segments = Sequence[tuple[str, Seconds, Seconds]]


def write_textgrid(path: Path, tiers: Mapping[str, Segments], duration: Seconds) -> None:
    """An interval tier for each of `tiers`, with empty intervals where nothing is said."""
    grid = Textgrid()
    for name, segments in tiers.items():
        entries = [(start, end, label) for label, start, end in segments]
        grid.addTier(IntervalTier(name, entries, 0, duration))
    with atomic_write(path) as partial:
        grid.save(str(partial), "long_textgrid", includeBlankSpaces=True)


def ctm_lines(recording: str, segments: Segments) -> list[str]:
    """`recording 1 start duration word`. CTM has no quoting, so white space in a name becomes _."""
    name = re.sub(r"\s", "_", recording)
    return [f"{name} 1 {start:.3f} {end - start:.3f} {label}" for label, start, end in segments]
