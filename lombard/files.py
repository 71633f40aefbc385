"""Reading users' text files, and writing files that are either whole or absent."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lombard.errors import InputError, name_some

DEFAULT_ENCODING = "utf-8-sig"


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    """Return a text file's contents, with any line ending turned into a newline."""
    try:
        return path.read_text(encoding=encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {path} as {encoding} ({error}). Save it as UTF-8, or name its encoding "
            "with the `encoding` setting."
        ) from error


def refuse_to_replace(paths: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (present := [path for path in paths if path.exists()]):
        raise InputError(
            f"{name_some(present, 3)} would be replaced. Add `--overwrite` to allow it."
        )


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffixes, that becomes `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
