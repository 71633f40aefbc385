"""Which files hold sound, and finding those that a user names."""

import glob
from collections.abc import Sequence, Set
from pathlib import Path

from lombard.errors import InputError
from lombard.files import visible_files

CONTAINER_SUFFIXES = frozenset({".avi", ".m4a", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"})
AUDIO_SUFFIXES = CONTAINER_SUFFIXES | {
    *(".aif", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".sph", ".w64"),
    ".wav",
}
# A file, a folder, a pattern such as `rooms/[1-3].wav`, or a list of those.
Sources = Path | str | Sequence[Path | str]


def audio_files(sources: Sources, suffixes: Set[str] = AUDIO_SUFFIXES) -> list[Path]:
    """The sound files that `sources` name, each once. Those of a folder are in order of name."""
    names = [sources] if isinstance(sources, Path | str) else sources
    paths = [path for name in names for path in _matches(Path(name).expanduser())]
    return list(dict.fromkeys(file for path in paths for file in _files_under(path, suffixes)))


def _matches(path: Path) -> list[Path]:
    """A name that exists is never a pattern, whatever brackets it has."""
    found = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(name) for name in found] or [path]


def _files_under(path: Path, suffixes: Set[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(visible_files(path), key=lambda file: file.parts)
        if file.suffix.lower() in suffixes
    ]
    if not files:
        raise InputError(
            f"{path} holds no sound files ({' '.join(sorted(suffixes))}). Check the path."
        )
    return files
