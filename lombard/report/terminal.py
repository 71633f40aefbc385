"""The accuracy table, for a terminal."""

import sys
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lombard.report import sections
from lombard.report.build import Run
from lombard.report.tables import AccuracyTable, arrange
from lombard.report.wording import cautions, interval_label, printable, provenance

_CONDITION_WIDTH = 24


def print_summary(run: Run, console: Console) -> None:
    """Print accuracy by condition. Columns that do not fit go in a further table."""
    info, summary, verdicts = run.info, run.summary, run.verdicts
    accuracies = AccuracyTable.of(arrange(info, summary))
    console.print(_text(info.title, "bold"))
    for caution in cautions(info):
        console.print(_text(caution, "bold yellow"))
    for columns in _columns_that_fit(accuracies, console):
        console.print()
        console.print(_text(f"{info.corpus}: {info.measure} in percent ({provenance(info)})"))
        console.print(_table(accuracies, columns))
    console.print(_text("Below each accuracy is its 95% interval over utterances.", "dim"))
    if "published" in summary:
        console.print(_text(f"pub.: published in {info.published_source}", "dim"))
    if info.left_out:
        console.print(_text(f"Files left out: {len(info.left_out)}, listed in report.html", "dim"))
    for name, description in info.conditions.items():
        console.print(_text(f"{name}: {description}", "dim"))
    for note in info.notes:
        console.print(_text(note, "dim"))
    if verdicts:
        console.print(
            _text(f"Simulations within ±{info.margin:g} points of the real accuracy", "bold"),
            _text(f"({provenance(info)})"),
        )
        table = Table(
            "system", "match", "differ", "too little data", box=box.HORIZONTALS, show_lines=True
        )
        for row in verdicts:
            table.add_row(*map(_text, row))
        console.print(table)


def print_table(table: sections.Table, provenance: str, console: Console) -> None:
    printed = Table(*table.header, box=box.HORIZONTALS, pad_edge=False, show_edge=False)
    for row in table.rows:
        printed.add_row(*map(_text, row))
    console.print(_text(f"{table.caption} ({provenance})", "bold"))
    console.print(printed)


def _columns_that_fit(accuracies: AccuracyTable, console: Console) -> list[list[int]]:
    unbounded = console.options.update_width(sys.maxsize)
    groups = [[0]]
    for column in range(1, len(accuracies.columns)):
        wider = _table(accuracies, [*groups[-1], column])
        if console.measure(wider, options=unbounded).maximum <= console.width:
            groups[-1].append(column)
        else:
            groups.append([column])
    return groups


def _table(accuracies: AccuracyTable, columns: Sequence[int]) -> Table:
    table = Table(box=box.HORIZONTALS, show_lines=True, pad_edge=False, show_edge=False)
    table.add_column("train\n-> test", max_width=_CONDITION_WIDTH, overflow="fold")
    for column in columns:
        table.add_column(_text(accuracies.columns[column]), justify="right", no_wrap=True)
    for row in accuracies.rows:
        label = Text("\n-> ").join(
            [_text(row.train_condition), _text(f"{row.test_condition} {row.variant}".strip())]
        )
        table.add_row(label, *(_cell(row.cells[column]) for column in columns))
    return table


def _cell(cell: dict[str, Any] | None) -> Text:
    if cell is None:
        return Text("not run", "dim")
    lines = [
        Text(f"{cell['accuracy']:.1f}", "bold"),
        Text(interval_label(cell["accuracy_low"], cell["accuracy_high"], dash="-"), "dim"),
    ]
    if "published" in cell:
        lines.append(Text(f"pub. {cell['published']:.1f}", "cyan"))
    return Text("\n").join(lines)


def _text(words: str, style: str = "") -> Text:
    """Users' text is neither rich's markup nor the terminal's escape codes."""
    return Text(printable(words), style)
