"""Lhotse's manifest files, checked before Lhotse acts on anything in them."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lhotse.serialization import deserialize_item

from lombard.corpora.corpus import CUTS_FILE, FORMAT_VERSION, LEFT_OUT_FILE, VERSION_FIELD
from lombard.corpora.files import listed_file
from lombard.corpora.kaldi import require_permission
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import read_text, require_format

SUFFIXES = (".jsonl.gz", ".jsonl", ".json.gz", ".json")
UNREADABLE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AssertionError)


def find_manifest(folder: Path) -> Path:
    """The folder's one file of cuts, or else its one file of supervisions."""
    if (folder / CUTS_FILE).is_file():
        return folder / CUTS_FILE
    files = sorted(path for path in folder.glob("[!.]*") if path.name.endswith(SUFFIXES))
    for kind in ("cuts", "supervisions"):
        found = [path for path in files if kind in path.name]
        if len(found) > 1:
            raise InputError(
                f"{folder} holds several manifests: {name_some(path.name for path in found)}. "
                "Set `corpus.root` to one of them, or join them with `lhotse combine`."
            )
        if found:
            return found[0]
    raise InputError(
        f"{folder} holds no Lhotse cuts or supervisions, and no Kaldi wav.scp. Set `corpus.root` "
        "to a manifest or its folder."
    )


def twin_of(path: Path) -> Path:
    """The recordings that go with a file of supervisions, or the other way round."""
    for kind, other in ("supervisions", "recordings"), ("recordings", "supervisions"):
        if kind in path.name and (twin := path.with_name(path.name.replace(kind, other))).is_file():
            return twin
    raise InputError(
        f"{path} does not hold cuts. Keep recordings and supervisions side by side, in files whose "
        "names differ in just those words."
    )


def read_items(path: Path, encoding: str, allow_commands: bool) -> list[Any]:
    """The cuts, recordings or supervisions in a file, with absolute paths."""
    if not path.name.endswith(SUFFIXES):
        raise InputError(
            f"{path} is not a Lhotse manifest ({', '.join(SUFFIXES)}). For a CSV or TSV file, use "
            "`corpus=table`."
        )
    try:
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding=encoding) as file:
            records = list(_json_lines(file)) if ".jsonl" in path.suffixes else json.load(file)
        mappings = list(_mappings(records))
        for mapping in mappings:
            require_format(path, mapping.pop(VERSION_FIELD, FORMAT_VERSION), FORMAT_VERSION)
        sources = [each for each in mappings if "source" in each and "channels" in each]
        commands = [each["source"] for each in sources if each["type"] != "file"]
        require_permission(commands, path, allow_commands)
        _make_absolute([each for each in sources if each["type"] == "file"], path)
        return [deserialize_item(record) for record in records]
    except (*UNREADABLE, AttributeError) as error:
        raise InputError(
            f"Cannot read {path} as a Lhotse manifest ({type(error).__name__}: "
            f"{str(error)[:200]}). Prepare it again."
        ) from error


def read_left_out(cuts_path: Path) -> dict[str, str]:
    """The list that `Corpus.write` puts beside its cuts, or nothing."""
    path = cuts_path.with_name(LEFT_OUT_FILE)
    if cuts_path.name != CUTS_FILE or not path.is_file():
        return {}
    try:
        stored = json.loads(read_text(path))
        require_format(path, stored[VERSION_FIELD], FORMAT_VERSION)
        return dict(stored["left_out"])
    except UNREADABLE as error:
        raise InputError(f"{path} is damaged ({error!r}). Prepare the corpus again.") from error


def _json_lines(lines: Iterator[str]) -> Iterator[Any]:
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number}: {error.msg}") from error


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    """Every dictionary at any depth: sources are also in tracks, transforms and custom fields."""
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value:
        if isinstance(child, dict | list):
            yield from _mappings(child)


def _make_absolute(sources: list[dict[str, Any]], manifest: Path) -> None:
    found, problems = {}, []
    for name in dict.fromkeys(source["source"] for source in sources):
        try:
            found[name] = str(listed_file(name, manifest))
        except InputError as error:
            problems.append(str(error))
    refuse(
        f"The audio of {manifest} cannot be found",
        problems,
        "If the corpus has moved, prepare or simulate it again.",
    )
    for source in sources:
        source["source"] = found[source["source"]]
