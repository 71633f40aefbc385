"""report.html: one page that needs no other file."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from lombard.files import write_file
from lombard.report import wording
from lombard.report.figures import render
from lombard.report.sections import Drawing, Section, Sound, Table


def write_page(
    path: Path,
    title: str,
    provenance: str,
    cautions: Sequence[str],
    sections: Sequence[Section],
    template: str = "page.html",
    **further: Any,
) -> None:
    """`further` is for a template that extends page.html."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lombard.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["address"] = _data_address
    environment.tests |= {
        kind.__name__.lower(): lambda block, kind=kind: isinstance(block, kind)
        for kind in (Table, Drawing, Sound)
    }
    page = environment.get_template(template).render(
        title=title,
        provenance=provenance,
        cautions=cautions,
        sections=sections,
        wording=wording,
        **further,
    )
    # A file name that is not UTF-8 arrives as surrogates, and is still worth listing.
    write_file(path, page.encode(errors="backslashreplace"))


def _data_address(block: Drawing | Sound) -> str:
    if isinstance(block, Sound):
        return "data:audio/wav;base64," + base64.b64encode(block.wav).decode()
    return "data:image/svg+xml;base64," + base64.b64encode(render(block.figure, "svg")).decode()
