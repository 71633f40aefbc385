"""The GRID corpus (Cooke, Barker, Cunningham and Shao, 2006), in the layouts its users keep."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from lhotse.cut import Cut

from lombard.acoustics.audio import AudioInfo
from lombard.acoustics.sound_files import AUDIO_SUFFIXES, CONTAINER_SUFFIXES
from lombard.corpora.clips import Clip, make_corpus, make_cut, probe_files, require_files
from lombard.corpora.corpus import Corpus
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import absolute, read_text, visible_files
from lombard.language.grid import grid_words
from lombard.units import Seconds

GRID_CODE = re.compile(r"[blps][bgrw][abiw][a-vx-z][1-9z][anps]")
SPEAKER_FOLDER = re.compile(r"(s\d+)([._].*)?")
ALIGNMENT_RATE = 25_000
PAUSES = {"sil", "sp"}
MARGIN: Seconds = 0.2
# The published `audio_25k` files are cut to the speech; video and alignments are not.
TRIMMED_FOLDER, TRIMMED_RATE = "audio_25k", 25_000
AS_PUBLISHED = {".wav", ".mpg"}

Segment = tuple[str, Seconds, Seconds]


def read_grid_alignment(path: Path) -> list[Segment]:
    """The (word, start, end) of a `.align` file, without its silences."""
    return _words(_read_segments(Path(path)))


def _words(segments: list[Segment]) -> list[Segment]:
    return [segment for segment in segments if segment[0] not in PAUSES]


def _read_segments(path: Path) -> list[Segment]:
    segments = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        match = re.fullmatch(r"\s*(\d+)\s+(\d+)\s+(\S+)\s*", line)
        if not match or int(match[1]) > int(match[2]):
            raise InputError(f"{path}, line {number}: {line[:40]!r} is not `start end word`.")
        segments.append((match[3], int(match[1]) / ALIGNMENT_RATE, int(match[2]) / ALIGNMENT_RATE))
    if not _words(segments):
        raise InputError(f"{path} has no words.")
    return segments


def is_grid(root: Path) -> bool:
    """Whether it has recordings, and each is named after a Grid sentence, in a speaker's folder."""
    files = [path for path in visible_files(root) if path.suffix.lower() in AUDIO_SUFFIXES]
    return bool(files) and all(GRID_CODE.fullmatch(f.stem) and _speaker_of(f) for f in files)


def prepare_grid(root: Path, trim: bool = False, video: bool = False) -> Corpus:
    """Read every GRID sentence under `root`, from its audio file or else from its video.

    An aligned clip's level is measured over its words and 200 ms on either side, and `trim` cuts
    it to that span. With `video`, trimmed audio yields to the video's own sound.
    """
    root = absolute(root)
    media, alignments, left_out = _find_files(root)
    if not media:
        raise InputError(
            f"There are no GRID recordings, such as s1/bbaf2n.mpg or audio/s1/bbaf2n.wav, under "
            f"{root}. Set `corpus.root` to the folder that holds them."
        )
    infos = _choose_sounds(media, left_out, video)
    cuts, problems = [], []
    for (speaker, code), paths in media.items():
        name, info = f"{speaker}_{code}", infos[paths[0]]
        clip = Clip(name, paths[0], " ".join(grid_words(code)), speaker, fields={"pair": code})
        try:
            if _is_trimmed(paths[0], info):
                cuts.append(make_cut(clip, info))
            else:
                film = next((str(p) for p in paths if _is_video(p)), None)
                clip = replace(clip, fields={**clip.fields, "video_file": film})
                cuts.append(_untrimmed_cut(clip, info, alignments.get(code, []), trim))
        except InputError as error:
            problems.append(f"{name}: {error}")
    refuse(
        f"Some GRID sentences under {root} cannot be used",
        problems,
        "Put the corpus's own alignments under the root, or take these sentences out.",
    )
    return make_corpus(cuts, left_out)


def _choose_sounds(
    media: dict[tuple[str, str], list[Path]], left_out: dict[str, str], video: bool
) -> dict[Path, AudioInfo]:
    """Put each sentence's sound first. One whose sound is in a damaged video is left out."""
    probed = probe_files(paths[0] for paths in media.values())
    for paths in media.values() if video else ():
        if isinstance(info := probed[paths[0]], AudioInfo) and _is_trimmed(paths[0], info):
            paths[:] = [path for path in paths if _is_video(path)] or paths
    probed |= probe_files(paths[0] for paths in media.values() if paths[0] not in probed)
    broken = {
        key: paths[0] for key, paths in media.items() if isinstance(probed[paths[0]], InputError)
    }
    few = len(broken) <= max(len(media) // 10, 1) < len(media)
    for (speaker, code), path in broken.items():
        if few and _is_video(path):
            left_out[f"{speaker}_{code}"] = f"video: {probed[path]}"
            del media[speaker, code]
    require_files(path for key, path in broken.items() if key in media)
    return {path: info for path, info in probed.items() if isinstance(info, AudioInfo)}


def _find_files(
    root: Path,
) -> tuple[dict[tuple[str, str], list[Path]], dict[str, list[Path]], dict[str, str]]:
    """Each sentence's recordings, the best first; its alignments by code; what is left out."""
    media, alignments, left_out, homeless = defaultdict(list), defaultdict(list), {}, []
    for path in visible_files(root):
        suffix = path.suffix.lower()
        if suffix == ".align":
            # By code alone: in the Zenodo copy these sit under the wrong speakers.
            alignments[path.stem].append(path)
        elif suffix not in AUDIO_SUFFIXES:
            continue
        elif not GRID_CODE.fullmatch(path.stem):
            left_out[path.relative_to(root).as_posix()] = "not named after a Grid sentence"
        elif (speaker := _speaker_of(path)) is None:
            homeless.append(path)
        else:
            media[speaker, path.stem].append(path)
    if homeless:
        raise InputError(
            f"No folder names the speaker of {name_some(homeless)}. Keep each speaker's files "
            "under a folder such as s1."
        )
    for paths in media.values():
        paths.sort(key=lambda path: (_is_video(path), path.suffix.lower() not in AS_PUBLISHED))
    return media, alignments, left_out


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in CONTAINER_SUFFIXES


def _speaker_of(path: Path) -> str | None:
    matches = (SPEAKER_FOLDER.fullmatch(folder.name) for folder in path.parents)
    return next((match[1] for match in matches if match), None)


def _is_trimmed(path: Path, info: AudioInfo) -> bool:
    # The rate gives these files away in a folder that has been renamed.
    return TRIMMED_FOLDER in path.parts or info.sampling_rate == TRIMMED_RATE


def _untrimmed_cut(clip: Clip, info: AudioInfo, alignments: list[Path], trim: bool) -> Cut:
    if not alignments:
        if trim:
            raise InputError("it has no alignment, which trimming needs")
        return make_cut(clip, info)
    segments, *others = map(_read_segments, alignments)
    if any(other != segments for other in others):
        raise InputError(f"its alignments differ: {name_some(alignments)}")
    if segments[-1][2] > info.duration + MARGIN:
        raise InputError(
            f"{alignments[0]} covers {segments[-1][2]:g} s, but {clip.path} lasts "
            f"{info.duration:g} s, so it is damaged or has been trimmed"
        )
    words = _words(segments)
    start = round(max(words[0][1] - MARGIN, 0.0), 6)
    end = min(round(words[-1][2] + MARGIN, 6), info.duration)
    fields = {**clip.fields, "alignment_file": str(alignments[0])}
    if trim:
        return make_cut(replace(clip, start=start, end=end, fields=fields), info)
    return make_cut(replace(clip, fields=fields | {"speech_span": [start, end]}), info)
