"""A corpus: Lhotse cuts with one supervision each, and the names of what was left out."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lhotse import CutSet
from lhotse.cut import Cut, MixedCut
from lhotse.cut.data import DataCut
from lhotse.utils import fastcopy

from lombard.acoustics.audio import ByteOrder, Headerless
from lombard.acoustics.noise import Partition
from lombard.errors import InputError
from lombard.files import atomic_write, write_file
from lombard.language.text import split_words
from lombard.units import Decibels, Seconds

FORMAT_VERSION = 1
VERSION_FIELD = "lombard_format"
CUTS_FILE = "cuts.jsonl.gz"
LEFT_OUT_FILE = "left_out.json"
SYNTHETIC_MARK = "SYNTHETIC.txt"  # In the folder of a corpus whose speech is not real.


class Style(Enum):
    plain = "plain"
    lombard = "lombard"


def fields_of(cut: Cut) -> dict[str, Any]:
    """A cut's custom fields, over those of its supervision."""
    fields: dict[str, Any] = {}
    for supervision in cut.supervisions:
        fields.update(supervision.custom or {})
    if isinstance(cut, MixedCut):
        return fields | (cut.first_non_padding_cut.custom or {})
    return fields | (cut.custom or {})


def with_fields(cut: Cut, **fields: Any) -> Cut:
    """A copy of `cut` with more custom fields. Lhotse's own copies share the original's."""
    if not isinstance(cut, MixedCut):
        return fastcopy(cut, custom=(cut.custom or {}) | fields)
    # A mixed cut has no fields of its own: Lhotse keeps them on its first track of sound.
    holder = cut.first_non_padding_cut
    tracks = [
        fastcopy(track, cut=with_fields(holder, **fields)) if track.cut is holder else track
        for track in cut.tracks
    ]
    return fastcopy(cut, tracks=tracks)


def with_text(cut: Cut, text: str) -> Cut:
    return cut.map_supervisions(lambda supervision: fastcopy(supervision, text=text))


@dataclass(frozen=True)
class Utterance:
    """What a study needs to know of a cut, as plain values.

    `speech_span` is the stretch over which the level is measured, in seconds from the start of
    the cut (None: all of it). `rms`, `lombard_gain` and `audio_digest` come from `measure_corpus`.
    `origin` is the file that the cut comes from, and where in it the cut starts.
    """

    id: str
    speaker: str
    words: tuple[str, ...]
    duration: Seconds
    gender: str | None = None
    style: Style | None = None
    session: str | None = None
    pair: str | None = None
    split: Partition | None = None
    speech_span: tuple[Seconds, Seconds] | None = None
    lombard_gain: float | None = None
    audio_digest: str | None = None
    channel: str | None = None
    noise_level: Decibels | None = None
    video: Path | None = None
    task: str | None = None
    place: str | None = None
    rms: float | None = None
    headerless: Headerless | None = None  # How its files are read, if they have no header.
    # What its microphone also recorded in its session: noise, and (played, recorded) in the room.
    noise_file: Path | None = None
    room_recordings: tuple[tuple[Path, Path], ...] = ()
    calibration: Decibels | None = None  # The sound pressure at which it gives an RMS of 1.
    origin: tuple[str, Seconds] | None = field(default=None, compare=False)

    @property
    def session_key(self) -> str:
        """Sessions may be numbered afresh for each speaker."""
        return f"{self.speaker}, session {self.session or 'unnamed'}"

    @classmethod
    def of(cls, cut: Cut) -> Self:
        if len(cut.supervisions) != 1:
            raise InputError(
                f"{cut.id} has {len(cut.supervisions)} supervisions, where one is needed. "
                "Read its manifest with `prepare_manifest`."
            )
        supervision = cut.supervisions[0]
        fields = fields_of(cut)

        def read(name: str, convert: Any) -> Any:
            value = fields.get(name)
            try:
                return None if value is None or value == "" else convert(value)
            except (TypeError, ValueError) as error:
                raise InputError(f"{cut.id}: `{name}` is {value!r}, but {error}.") from error

        return cls(
            id=cut.id,
            speaker=str(cut.id if supervision.speaker in (None, "") else supervision.speaker),
            words=split_words(supervision.text or ""),
            duration=cut.duration,
            gender=supervision.gender,
            style=read("style", parse_style),
            session=read("session", str),
            pair=read("pair", str),
            split=read("split", parse_split),
            speech_span=read("speech_span", lambda span: _parse_span(span, cut.duration)),
            lombard_gain=read("lombard_gain", float),
            audio_digest=read("audio_digest", str),
            channel=read("channel_name", str),
            noise_level=read("noise_level", float),
            video=read("video_file", Path),
            task=read("task", str),
            place=read("place", str),
            rms=read("rms", float),
            headerless=headerless_of(cut),
            noise_file=read("noise_file", Path),
            room_recordings=read("room_recordings", _parse_pairs) or (),
            calibration=read("calibration", float),
            origin=_origin(cut),
        )


def headerless_of(cut: Cut) -> Headerless | None:
    if (order := fields_of(cut).get("byte_order")) is None:
        return None
    if order not in ByteOrder.__members__:
        raise InputError(f"{cut.id}: `byte_order` is {order!r}, but it must be little or big.")
    return Headerless(cut.sampling_rate, ByteOrder[order])


def _parse_pairs(pairs: Any) -> tuple[tuple[Path, Path], ...]:
    return tuple((Path(played), Path(recorded)) for played, recorded in pairs)


def _origin(cut: Cut) -> tuple[str, Seconds] | None:
    if isinstance(cut, DataCut) and cut.has_recording:
        source = cut.recording.sources[0].source
        return (source, cut.start) if isinstance(source, str) else None
    return None


def parse_style(text: str) -> Style:
    return Style(_value(text, Style))


def parse_split(text: str) -> Partition:
    return Partition(_value(text, Partition))


def _value(text: str, choices: type[Enum]) -> str:
    value, values = str(text).lower(), [choice.value for choice in choices]
    if value not in values:
        raise ValueError(f"it must be {' or '.join(values)}")
    return value


def _parse_span(span: Any, duration: Seconds) -> tuple[Seconds, Seconds]:
    start, end = map(float, span)
    if not 0 <= start < end <= duration + 1e-3:
        raise ValueError(f"it must lie within the cut's {duration:g} s")
    return start, end


@dataclass(frozen=True)
class Corpus:
    """`left_out` gives the reason for each name that the source holds and `cuts` does not."""

    cuts: CutSet
    left_out: dict[str, str] = field(default_factory=dict)
    lexicon: str | None = None  # Its own, as the setting `lexicon` would name it.
    language_model: Path | None = None

    @cached_property
    def cuts_by_id(self) -> dict[str, Cut]:
        return {cut.id: cut for cut in self.cuts}

    @cached_property
    def utterances(self) -> list[Utterance]:
        """One for each cut, in the same order."""
        return [Utterance.of(cut) for cut in self.cuts]

    @cached_property
    def synthetic(self) -> bool:
        """Whether any of the speech is not a real recording."""
        return any(fields_of(cut).get("synthetic") for cut in self.cuts)

    def with_cuts(self, cuts: Iterable[Cut]) -> "Corpus":
        return replace(self, cuts=CutSet.from_cuts(cuts))

    def write(self, folder: Path) -> None:
        """Write `cuts.jsonl.gz` and `left_out.json`, which `prepare_manifest` reads back."""
        folder = Path(folder)
        cuts = CutSet.from_cuts(
            with_fields(cut, **{VERSION_FIELD: FORMAT_VERSION}) for cut in self.cuts
        )
        left_out = {VERSION_FIELD: FORMAT_VERSION, "left_out": self.left_out}
        with atomic_write(folder / CUTS_FILE) as partial:
            cuts.to_file(partial)
            write_file(folder / LEFT_OUT_FILE, json.dumps(left_out, indent=1) + "\n")
