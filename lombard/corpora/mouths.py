"""The mouths of a corpus's clips, extracted side by side into a cache."""

import functools
import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from lombard.corpora import video_clips
from lombard.corpora.corpus import Corpus, Utterance
from lombard.corpora.problems import refuse
from lombard.corpora.video_clips import LANDMARKS_SUFFIX, VideoClip, load_mouth, store_mouth
from lombard.errors import InputError
from lombard.features import lips
from lombard.features.lips.landmarks import face_model
from lombard.features.lips.mouth import Mouth
from lombard.files import DEFAULT_ENCODING, absolute
from lombard.pool import in_processes
from lombard.units import Seconds

# Lombard Grid's videos end up to 81 ms before their sound. Much more means a truncated file.
_MOST_MISSING: Seconds = 0.3


@dataclass(frozen=True)
class LandmarkSource:
    """Tables in `folder`, by utterance; or else those beside the videos; or else dlib."""

    folder: str | None = None
    model: str | None = None
    encoding: str = DEFAULT_ENCODING

    def of(self, video: Path, name: str) -> Path:
        if self.folder is not None:
            return absolute(self.folder) / f"{name}.csv"
        beside = video.with_name(video.stem + LANDMARKS_SUFFIX)
        return beside if beside.is_file() else face_model(self.model)


@dataclass(frozen=True, eq=False)
class Mouths:
    """By utterance. A file's name is a digest of all that decides its contents."""

    paths: Mapping[str, Path] = field(default_factory=dict)
    durations: Mapping[str, Seconds] = field(default_factory=dict)

    def __getitem__(self, utterance: str) -> Mouth:
        return load_mouth(self.paths[utterance])


def find_mouths(
    corpus: Corpus, source: LandmarkSource, cache: Path, extract: bool = True
) -> tuple[Corpus, Mouths]:
    """The corpus without the utterances whose video cannot be used, and the others' mouths.

    Without `extract`, only missing files are found out.
    """
    clips, paths, faults = {}, {}, {}
    digest = functools.cache(_digest)
    for each in corpus.utterances:
        if each.video is None:
            faults[each.id] = "The corpus has no video of it that decodes."
            continue
        clips[each.id] = clip = _clip(each, each.video, source)
        try:
            parts = digest(clip.path), digest(clip.landmarks), clip.start, clip.duration, _code()
            paths[each.id] = cache / f"{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}.npz"
        except OSError as error:
            faults[each.id] = f"Cannot read {error.filename}: {error.strerror}."
    durations = {name: _stored_duration(path) for name, path in paths.items()}
    if extract:
        pending = [name for name, duration in durations.items() if not duration]
        faults |= _extract({name: (clips[name], paths[name]) for name in pending})
        durations |= {name: _stored_duration(paths[name]) for name in pending}
    for each in corpus.utterances:
        if 0 < (seen := durations.get(each.id, 0)) < each.duration - _MOST_MISSING:
            faults[each.id] = f"{each.video} lasts {seen:.2f} s of its sound's {each.duration:.2f}."
    if 2 * len(faults) > len(corpus.utterances):
        refuse(
            "Most of the corpus has no video that can be used",
            [f"{name}: {fault}" for name, fault in faults.items()],
            "Give each utterance a video of the face, or use modality=audio.",
        )
    kept = corpus.with_cuts(cut for cut in corpus.cuts if cut.id not in faults)
    left_out = corpus.left_out | {name: f"video: {fault}" for name, fault in faults.items()}
    return replace(kept, left_out=left_out), Mouths(paths, durations)


def _clip(utterance: Utterance, video: Path, source: LandmarkSource) -> VideoClip:
    if utterance.origin is None:
        raise InputError(f"{utterance.id} is not a stretch of one file, so no video lines up.")
    landmarks = source.of(video, utterance.id)
    return VideoClip(video, landmarks, utterance.origin[1], utterance.duration, source.encoding)


def _extract(jobs: Mapping[str, tuple[VideoClip, Path]]) -> dict[str, str]:
    """The reason for each failure."""
    faults = in_processes(store_mouth, jobs.values(), len(jobs), "Finding lips")
    return {name: fault for name, fault in zip(jobs, faults, strict=True) if fault}


def _stored_duration(path: Path) -> Seconds:
    """Zero if the file is absent or damaged, so that it is made again."""
    try:
        return float(load_mouth(path).duration)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return 0.0


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _code() -> list[str]:
    sources = [Path(video_clips.__file__), *sorted(Path(lips.__file__).parent.glob("*.py"))]
    return [*map(_digest, sources), version("av"), version("pillow")]
