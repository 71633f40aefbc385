"""Options that several commands share."""

from typing import Annotated

import typer

Encoding = Annotated[str, typer.Option(help="The encoding of the text files that are read.")]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]
Overwrite = Annotated[bool, typer.Option(help="Replace files that are there.")]


def one_or_all(names: list[str] | None) -> list[str] | str | None:
    """A lone name may be a word such as `corpus`, and not a file."""
    return names[0] if names and len(names) == 1 else names
