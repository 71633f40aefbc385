"""Finding a corpus's files."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# In order of preference, where a corpus has one utterance in several forms.
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".ogg", ".opus", ".mp3")
VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mov", ".mp4", ".avi", ".mkv")
MEDIA_SUFFIXES = AUDIO_SUFFIXES + VIDEO_SUFFIXES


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


def named_file(name: str, folder: Path) -> Path:
    """The file that a user's list means by `name`, relative to `folder`.

    Lists travel between systems that differ in their separator and in how they store accents.
    """
    forward = name.replace("\\", "/")
    spellings = (name, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD")))
    paths = [folder / os.path.expanduser(spelling) for spelling in spellings]  # noqa: PTH111
    # Unlike Path.exists, this says no to a name that is too long or holds a null.
    return next((path for path in paths if os.path.exists(path)), paths[0])  # noqa: PTH110
