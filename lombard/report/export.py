"""A report's figures as PDF and for TensorBoard, and its tables as CSV and LaTeX."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lombard.files import write_file
from lombard.report.board import log_figures
from lombard.report.figures import render
from lombard.report.sections import Drawing, Section, Table
from lombard.report.spreadsheet import write_csv
from lombard.report.wording import printable

FIGURES, TABLES = "figures", "tables"
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # After a line's end they would be its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "→": r"$\rightarrow$",
    "∅": r"$\emptyset$",
    "±": r"$\pm$",
    "–": "--",
}


def export(folder: Path, sections: Iterable[Section], provenance: str) -> None:
    blocks = [block for section in sections for block in section.blocks]
    drawings = [each for each in blocks if isinstance(each, Drawing)]
    for drawing in drawings:
        write_file(folder / FIGURES / f"{drawing.name}.pdf", render(drawing.figure, "pdf"))
    log_figures(folder, {f"{provenance}/{d.name}": render(d.figure, "png") for d in drawings})
    for table in (each for each in blocks if isinstance(each, Table)):
        write_csv(folder / TABLES / f"{table.name}.csv", table.data.assign(data=provenance))
        write_file(folder / TABLES / f"{table.name}.tex", latex_table(table, provenance))


def latex_table(table: Table, provenance: str) -> str:
    """A `table` that needs no package."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(latex_text, cells)) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [
        r"\begin{table}\centering\small",
        rf"\caption{{{latex_text(f'{table.caption} ({provenance})')}}}",
        rf"\begin{{tabular}}{{{columns}}}\hline",
        line(table.header) + r"\hline",
        *map(line, table.rows),
        r"\hline\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    return re.sub(r"(?<![\w-])-(?=\d|inf\b)", "$-$", escaped)
