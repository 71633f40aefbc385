"""Finding the files that a user's list names."""

import os
import unicodedata
from pathlib import Path

from lombard.errors import InputError
from lombard.files import absolute


def named_file(name: str, folder: Path) -> Path | None:
    """The file that a user's list means by `name`, relative to `folder`, if it is there.

    Lists travel between systems that differ in their separator and in how they store accents.
    """
    forward = name.replace("\\", "/")
    spellings = (name, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD")))
    for spelling in spellings:
        # Unlike Path.is_file, this says no to a name that is too long to be one.
        if os.path.isfile(path := folder / spelling):  # noqa: PTH113
            return absolute(path.parent) / path.name
    return None


def listed_file(name: str, manifest: Path) -> Path:
    """The file that a Kaldi or Lhotse manifest means by `name`.

    Those tools take a relative path from the working directory, by custom the recipe's folder,
    which is two above the manifest's (`data/train`, `data/manifests`).
    """
    folders = [Path.cwd()] if Path(name).is_absolute() else [Path.cwd(), *manifest.parents[:3]]
    candidates = (named_file(name, folder) for folder in folders)
    found = {str(path.resolve()): path for path in candidates if path}
    if not found:
        raise InputError(f"there is no file {name}")
    if len(found) > 1:
        raise InputError(f"{name} could be {' or '.join(found)}; make the path absolute")
    return next(iter(found.values()))
