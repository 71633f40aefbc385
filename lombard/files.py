"""Finding and reading users' files, and writing files that are either whole or absent."""

import errno
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lombard.errors import InputError, WriteError, name_some

DEFAULT_ENCODING = "utf-8-sig"
LOCK_FILE = ".lock"


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    """Return a text file's contents, with any line ending turned into a newline."""
    try:
        return path.read_text(encoding=encoding)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read {path} as {encoding} ({error}). Save it as UTF-8, or name its encoding "
            "with `encoding=` or `--encoding`."
        ) from error


def refuse_to_replace(paths: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (present := [path for path in paths if path.exists()]):
        raise InputError(
            f"{name_some(present, 3)} would be replaced. Add `--overwrite` to allow it."
        )


def refuse_leftovers(present: Iterable[Path], replaced: Iterable[Path]) -> None:
    """Whoever reads the folder would take an earlier command's files for this one's."""
    if others := sorted(set(present) - set(replaced)):
        raise InputError(
            f"{name_some(others, 2)} would be left among the new files. Remove them, or choose "
            "another folder."
        )


@contextmanager
def writing(place: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {place}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise WriteError(f"{cause} Free some space.") from error
        raise InputError(f"{cause} Choose another place.") from error


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with the same suffixes, that becomes `path` once it is written."""
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def write_file(path: Path, contents: str | bytes) -> None:
    """Text is UTF-8, with its line endings as they are."""
    with atomic_write(path) as partial:
        partial.write_bytes(contents.encode() if isinstance(contents, str) else contents)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Keep other commands from writing to a folder. The lock dies with its process."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(folder / LOCK_FILE).acquire(timeout=0)
        except Timeout as error:
            raise InputError(f"Another run is writing to {folder}. Choose another.") from error
    with held:
        yield


def require_format(path: Path | str, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this version of lombard reads up to "
            f"{newest}. Upgrade lombard."
        )


def absolute(path: Path | str) -> Path:
    return Path(path).expanduser().resolve()


def visible_files(root: Path) -> Iterator[Path]:
    """The files under `root` in a fixed order, through links, without the `._x` of macOS."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
