"""Any corpus, from a CSV or TSV table with one row an utterance."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from lombard.acoustics.audio import AudioInfo
from lombard.corpora.clips import Clip, make_corpus, make_cut, probe_files
from lombard.corpora.corpus import Corpus, parse_split, parse_style
from lombard.corpora.files import named_file
from lombard.corpora.genders import parse_gender
from lombard.corpora.problems import refuse
from lombard.corpora.spreadsheet import read_sheet
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, absolute
from lombard.language.text import split_words

REQUIRED = ("file", "text")
OPTIONAL = (
    *("speaker", "gender", "style", "session", "pair", "noise_level"),
    *("channel", "video", "start", "end", "split", "task", "place"),
    *("noise_file", "room_excitation", "room_recording", "calibration"),
)
# A blank among these would quietly move an utterance to another speaker, condition or side.
ALL_OR_NONE = ("speaker", "style", "split")
# Spellings that differ only in case would quietly make two speakers, sessions or sentences of one.
LABELS = ("speaker", "session", "pair", "channel", "task", "place")
FILES = ("video", "noise_file", "room_excitation", "room_recording")

Row = dict[str, str]
Problem = tuple[int, str]


def prepare_table(path: Path, encoding: str = DEFAULT_ENCODING) -> Corpus:
    """Read a table of `file` and `text`, or name everything that is wrong in it, by row."""
    path = absolute(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Set `corpus.root` to the CSV or TSV file itself.")
    sheet = read_sheet(path, REQUIRED, OPTIONAL, encoding)
    if "start" in sheet.columns and "end" not in sheet.columns:
        # Otherwise a duration only describes its file, in any unit.
        sheet = read_sheet(path, REQUIRED, (*OPTIONAL, "duration"), encoding)
    problems = [*_blanks(sheet.rows), *_inconsistencies(sheet.rows)]
    clips = {}
    for number, row in sheet.rows.items():
        values, faults = _parse(row, path.parent)
        problems += [(number, fault) for fault in faults]
        if not faults and "file" in row:
            clips[number] = _clip(values)

    problems += _open_ends(clips)

    infos = probe_files(clip.path for clip in clips.values())
    for number, clip in clips.items():
        if isinstance(info := infos[clip.path], AudioInfo):
            clips[number] = _select_channel(clip, info)
    cuts = []
    first_row: dict[str, int] = {}
    for number, clip in zip(clips, _named(list(clips.values())), strict=True):
        try:
            if first_row.setdefault(clip.id, number) != number:
                raise InputError(f"it names the same utterance as row {first_row[clip.id]}")
            if isinstance(info := infos[clip.path], InputError):
                raise InputError(str(info))
            cuts.append(make_cut(clip, info))
        except InputError as error:
            problems.append((number, str(error)))
    refuse(
        f"The table {path} cannot be used",
        sheet.problems + [f"row {number}: {problem}" for number, problem in sorted(problems)],
        "Correct these rows. Paths are relative to the table's folder, and times are in seconds.",
    )
    return make_corpus(cuts)


def _number(text: str) -> float | None:
    if text.upper() in ("NA", "N/A"):  # How R and people write an empty number.
        return None
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text) or math.isinf(float(text)):
        raise ValueError("it must be a plain number with a decimal point, such as 1.5")
    return float(text)


def _time(text: str) -> float | None:
    if (seconds := _number(text)) and seconds < 0:
        raise ValueError("it must not be negative")
    return seconds


def _text(text: str) -> str:
    if not split_words(text):
        raise ValueError("it has no words")
    return " ".join(text.split())


def _parse(row: Row, folder: Path) -> tuple[dict[str, Any], list[str]]:
    def file(name: str) -> Path:
        if not (path := named_file(name, folder)):
            raise ValueError("there is no such file")
        return path

    parsers: dict[str, Callable[[str], Any]] = {
        "file": file,
        **dict.fromkeys(FILES, lambda name: str(file(name))),
        "text": _text,
        "gender": parse_gender,
        "style": lambda text: parse_style(text).value,
        "split": lambda text: parse_split(text).name.lower(),
        "noise_level": _number,
        "calibration": _number,
        "start": _time,
        "end": _time,
        "duration": _time,
    }
    values, faults = {}, []
    for column, cell in row.items():
        try:
            values[column] = parsers.get(column, str)(cell)
        except ValueError as error:
            faults.append(f"`{column}` is {cell!r}, but {error}")
    if ("room_excitation" in row) != ("room_recording" in row):
        faults.append("`room_excitation` and `room_recording` go together, but one is empty")
    return values, faults


def _clip(values: dict[str, Any]) -> Clip:
    names = (
        "style",
        "session",
        "pair",
        "noise_level",
        "split",
        "task",
        "place",
        "noise_file",
        "calibration",
    )
    fields = {name: values.get(name) for name in names}
    if "room_recording" in values:
        fields["room_recordings"] = [[values["room_excitation"], values["room_recording"]]]
    start, duration = values.get("start") or 0.0, values.get("duration")
    return Clip(
        id="",
        path=values["file"],
        text=values.get("text", ""),
        speaker=values.get("speaker", ""),
        gender=values.get("gender"),
        start=start,
        end=values.get("end") if duration is None else start + duration,
        fields=fields | {"channel_name": values.get("channel"), "video_file": values.get("video")},
    )


def _select_channel(clip: Clip, info: AudioInfo) -> Clip:
    """`channel` labels the microphone; in a file with several channels a number also picks one."""
    label = clip.fields["channel_name"] or ""
    if info.num_channels > 1 and re.fullmatch(r"-?\d{1,9}(\.0+)?", label):
        return replace(clip, channel=int(float(label)))
    return clip


def _named(clips: list[Clip]) -> Iterator[Clip]:
    """Name each clip after its path below the folder that all share, its times and its channel."""
    paths = {clip.path for clip in clips}
    shared = len(Path(os.path.commonpath({path.parent for path in paths})).parts) if paths else 0
    whole = {path: "/".join(path.parts[shared:]) for path in paths}
    short = {path: re.sub(r"[\s/]+", "_", whole[path].removesuffix(path.suffix)) for path in paths}
    uses = Counter(short.values())
    for clip in clips:
        name = short[clip.path] if uses[short[clip.path]] == 1 else whole[clip.path]
        name = unicodedata.normalize("NFC", name)
        if clip.start or clip.end is not None:
            name += f"_{clip.start:09.3f}" + ("" if clip.end is None else f"-{clip.end:09.3f}")
        if clip.channel is not None:
            name += f"_channel{clip.channel}"
        yield replace(clip, id=name, speaker=clip.speaker or name)


def _blanks(rows: dict[int, Row]) -> Iterator[Problem]:
    used = [column for column in ALL_OR_NONE if any(column in row for row in rows.values())]
    for number, row in rows.items():
        for column in (*REQUIRED, *used):
            if column not in row:
                yield number, f"`{column}` is empty"


def _open_ends(clips: dict[int, Clip]) -> Iterator[Problem]:
    """With no end, a row would take in the later utterances of its file."""
    stretches = sorted((c.start, n) for n, c in clips.items() if c.start or c.end is not None)
    last = {(clips[n].path, clips[n].fields["channel_name"]): n for _, n in stretches}
    for number, clip in clips.items():
        later = last.get((clip.path, clip.fields["channel_name"]), number)
        if clip.end is None and later != number:
            yield number, f"it has no `end`, and so would take in row {later}"


def _inconsistencies(rows: dict[int, Row]) -> Iterator[Problem]:
    first: dict[tuple[str, str], tuple[int, str]] = {}
    for number, row in rows.items():
        claims = {
            (column, " ".join(row[column].casefold().split())): row[column]
            for column in LABELS
            if column in row
        }
        if "speaker" in row and "gender" in row:
            claims["gender", row["speaker"]] = parse_gender(row["gender"])
        for (column, subject), value in claims.items():
            earlier_number, earlier = first.setdefault((column, subject), (number, value))
            if value != earlier:
                yield number, f"`{column}` is {value!r}, but {earlier!r} in row {earlier_number}"
