"""From what a reader knows of each utterance to Lhotse cuts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from lhotse import AudioSource, CutSet, MonoCut, MultiCut, Recording, SupervisionSegment
from lhotse.cut import Cut

from lombard.acoustics.audio import AudioInfo, Headerless, audio_info
from lombard.corpora.corpus import Corpus
from lombard.corpora.problems import refuse, try_each
from lombard.errors import InputError
from lombard.units import Seconds

# Times are commonly written to two decimals, which can round an end beyond the file's.
END_TOLERANCE: Seconds = 0.01


@dataclass(frozen=True)
class Clip:
    """A stretch of an audio file. `channel` None means the mean of all the file's channels."""

    id: str
    path: Path
    text: str
    speaker: str
    gender: str | None = None
    start: Seconds = 0.0
    end: Seconds | None = None
    channel: int | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)

    def with_fields(self, **fields: Any) -> "Clip":
        return replace(self, fields={**self.fields, **fields})


def probe_files(
    paths: Iterable[Path], headerless: Headerless | None = None
) -> dict[Path, AudioInfo | InputError]:
    """Read the header of each distinct file."""
    distinct = list(dict.fromkeys(paths))
    return dict(
        zip(distinct, try_each(partial(audio_info, headerless=headerless), distinct), strict=True)
    )


def require_files(
    paths: Iterable[Path], headerless: Headerless | None = None
) -> dict[Path, AudioInfo]:
    """Read the header of each file, or name all those that cannot be read."""
    probed = probe_files(paths, headerless)
    refuse(
        "Some audio cannot be read",
        [str(info) for info in probed.values() if isinstance(info, InputError)],
        "Replace these files with good copies, or take them out of the corpus.",
    )
    return {path: info for path, info in probed.items() if not isinstance(info, InputError)}


def make_cut(clip: Clip, info: AudioInfo, source: AudioSource | None = None) -> Cut:
    """The cut of `clip`, on whole samples. `source` stands in for `clip.path`."""
    rate = info.sampling_rate
    if clip.end is not None and clip.end > info.duration + END_TOLERANCE:
        raise InputError(
            f"the end is {clip.end:g} s, but {clip.path.name} lasts {info.duration:g} s"
        )
    first = round(min(clip.start, info.duration) * rate)
    last = info.num_samples if clip.end is None else min(round(clip.end * rate), info.num_samples)
    if last <= first:
        raise InputError(
            f"nothing of {clip.path.name} ({info.duration:g} s) lies between the start, "
            f"{clip.start:g} s, and the end"
        )
    channels = list(range(info.num_channels))
    if clip.channel is not None and clip.channel not in channels:
        raise InputError(
            f"{clip.path.name} has channels 0 to {channels[-1]}, and no channel {clip.channel}"
        )
    recording = Recording(
        id=clip.id,
        sources=[source or AudioSource(type="file", channels=channels, source=str(clip.path))],
        sampling_rate=rate,
        num_samples=info.num_samples,
        duration=info.duration,
    )
    averaged = clip.channel is None and len(channels) > 1
    channel = channels if averaged else clip.channel or 0
    duration = (last - first) / rate
    supervision = SupervisionSegment(
        id=clip.id,
        recording_id=clip.id,
        start=0.0,
        duration=duration,
        channel=channel,
        text=clip.text,
        speaker=clip.speaker,
        gender=clip.gender,
    )
    return (MultiCut if averaged else MonoCut)(
        id=clip.id,
        start=first / rate,
        duration=duration,
        channel=channel,
        supervisions=[supervision],
        recording=recording,
        custom={name: value for name, value in clip.fields.items() if value is not None} or None,
    )


def make_corpus(
    cuts: Iterable[Cut], left_out: Mapping[str, str] | None = None, lexicon: str | None = None
) -> Corpus:
    """Put cuts in the order of their ids, so that no result depends on how they were listed."""
    ordered = CutSet.from_cuts(sorted(cuts, key=lambda cut: cut.id))
    return Corpus(ordered, dict(sorted((left_out or {}).items())), lexicon)
