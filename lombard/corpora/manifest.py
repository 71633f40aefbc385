"""Corpora that are described already: Lhotse manifests and Kaldi data directories."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lhotse import MonoCut, MultiCut, Recording, SupervisionSegment
from lhotse.cut import Cut
from lhotse.utils import fastcopy, to_list

from lombard.corpora.clips import END_TOLERANCE, make_corpus
from lombard.corpora.corpus import (
    Corpus,
    Utterance,
    fields_of,
    parse_split,
    parse_style,
    with_fields,
)
from lombard.corpora.kaldi import NO_TRANSCRIPT, read_kaldi_directory
from lombard.corpora.manifest_files import find_manifest, read_items, read_left_out, twin_of
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import DEFAULT_ENCODING, absolute
from lombard.language.text import split_words


def prepare_manifest(
    path: Path, encoding: str = DEFAULT_ENCODING, allow_commands: bool = False
) -> Corpus:
    """Read Lhotse cuts, Lhotse recordings with their supervisions, or a Kaldi data directory.

    `path` is one of those files or their folder. Commands and addresses that a manifest gives in
    place of files are refused unless `allow_commands` is set.
    """
    path = absolute(path)
    if not path.exists():
        raise InputError(f"There is no {path}. Set `corpus.root` to a manifest or its folder.")
    if path.is_file() and path.name == "wav.scp":
        path = path.parent
    if (path / "wav.scp").is_file():
        corpus = read_kaldi_directory(path, encoding, allow_commands)
    else:
        file = find_manifest(path) if path.is_dir() else path
        corpus = _read_lhotse(file, encoding, allow_commands)
    if not corpus.utterances:
        raise InputError(f"{path} has no transcribed utterances. Check that it is the right one.")
    return corpus


def _read_lhotse(path: Path, encoding: str, allow_commands: bool) -> Corpus:
    items = read_items(path, encoding, allow_commands)
    if any(not isinstance(item, Cut) for item in items):
        items += read_items(twin_of(path), encoding, allow_commands)
    left_out = read_left_out(path)
    cuts = list(_supervised_recordings(items, path, left_out))
    for item in items:
        if isinstance(item, Cut):
            cuts += _trimmed(item, left_out)
    left_out |= {cut.id: NO_TRANSCRIPT for cut in cuts if not _has_words(cut)}
    cuts = _without_foreign_values([cut for cut in cuts if _has_words(cut)])

    uses = Counter(cut.id for cut in cuts)
    problems = [
        f"{name}: the id is used {count} times" for name, count in uses.items() if count > 1
    ]
    if deaf := [cut.id for cut in cuts if not cut.has_recording]:
        problems.append(f"{name_some(deaf)}: there is no recording, and features will not do")
    for cut in cuts:
        try:
            Utterance.of(cut)
        except InputError as error:
            problems.append(str(error))
    refuse(f"The manifest {path} cannot be used", problems, "Correct these cuts.")
    return make_corpus(cuts, left_out)


def _has_words(cut: Cut) -> bool:
    return bool(split_words(cut.supervisions[0].text or ""))


def _supervised_recordings(items: list[Any], path: Path, left_out: dict[str, str]) -> Iterator[Cut]:
    """One cut a supervision. `CutSet.from_manifests` would drop those that do not fit, unsaid."""
    listed = [item for item in items if isinstance(item, Recording)]
    recordings = {recording.id: recording for recording in listed}
    supervisions = [item for item in items if isinstance(item, SupervisionSegment)]
    for name in recordings.keys() - {each.recording_id for each in supervisions}:
        left_out[name] = NO_TRANSCRIPT
    problems = [
        f"{each.id}: the id is used again" for each in listed if recordings[each.id] != each
    ]
    for each in supervisions:
        recording, channels = recordings.get(each.recording_id), to_list(each.channel)
        if recording is None:
            problems.append(f"{each.id}: there is no recording {each.recording_id}")
        elif not _fits(each, recording.duration) or set(channels) - set(recording.channel_ids):
            problems.append(f"{each.id}: its times or channel lie outside {recording.id}")
        else:
            start = max(each.start, 0.0)
            duration = min(each.duration, recording.duration - start)
            channel = channels if len(channels) > 1 else channels[0]
            yield (MultiCut if len(channels) > 1 else MonoCut)(
                id=each.id,
                start=start,
                duration=duration,
                channel=channel,
                supervisions=[fastcopy(each, start=0.0, duration=duration, channel=channel)],
                recording=recording,
            )
    refuse(f"The manifest {path} cannot be used", problems, "Correct these supervisions.")


def _fits(supervision: SupervisionSegment, duration: float) -> bool:
    return -END_TOLERANCE <= supervision.start < supervision.end <= duration + END_TOLERANCE


def _trimmed(cut: Cut, left_out: dict[str, str]) -> Iterator[Cut]:
    """One cut a supervision. The only supervision of a cut leaves it its id."""
    supervisions = cut.supervisions
    if not supervisions:
        left_out[cut.id] = NO_TRANSCRIPT
    for each in supervisions:
        name = cut.id if len(supervisions) == 1 else each.id
        if not _fits(each, cut.duration):
            left_out[f"{each.id} in {cut.id}"] = "the cut holds only a part of the transcript"
            continue
        piece = cut
        if len(supervisions) > 1:
            piece = piece.filter_supervisions(lambda other, name=each.id: other.id == name)
        if each.start > END_TOLERANCE or each.end < cut.duration - END_TOLERANCE:
            start = max(each.start, 0.0)
            piece = piece.truncate(offset=start, duration=min(each.end, cut.duration) - start)
            # A span counts from the start of the cut, which has moved.
            piece = with_fields(piece, speech_span=None)
        if isinstance(piece, MultiCut) and set(to_list(each.channel)) < set(piece.channel):
            piece = piece.with_channels(each.channel)
        yield piece if piece.id == name else piece.with_id(name)


def _without_foreign_values(cuts: list[Cut]) -> list[Cut]:
    """Other corpora use `style` and `split` too, for such things as "happy" and "dev"."""

    def is_ours(cut: Cut, name: str, parse: Callable[[str], object]) -> bool | None:
        if (value := fields_of(cut).get(name)) is None:
            return None
        try:
            parse(value)
        except ValueError:
            return False
        return True

    styles = [is_ours(cut, "style", parse_style) for cut in cuts]
    if False in styles and True not in styles:
        cuts = [with_fields(cut, style=None) for cut in cuts]
    return [
        with_fields(cut, split=None) if is_ours(cut, "split", parse_split) is False else cut
        for cut in cuts
    ]
