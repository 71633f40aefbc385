"""Recognising and aligning sound and video files with a saved recogniser."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from lombard.acoustics.audio import limited_info, read_audio
from lombard.acoustics.levels import SILENT_RMS
from lombard.acoustics.sound_files import AUDIO_SUFFIXES, CONTAINER_SUFFIXES
from lombard.corpora.measure import LONGEST_UTTERANCE
from lombard.corpora.mouths import LandmarkSource
from lombard.corpora.video_clips import VideoClip
from lombard.errors import InputError, name_some
from lombard.features.lips.mouth import Mouth
from lombard.features.streams import Streams
from lombard.language.text import split_words
from lombard.training.recogniser import Recogniser, Recognition
from lombard.units import Seconds

_FILES_AT_ONCE = 32


class Transcribed(NamedTuple):
    """What was found in one file, or why nothing was. One bad file does not stop the others."""

    path: Path
    duration: Seconds
    result: Recognition | InputError


class _Taken(NamedTuple):
    waveform: Tensor | None
    mouth: Mouth | None
    duration: Seconds


def transcribe_files(
    recogniser: Recogniser, paths: Sequence[Path], landmarks: LandmarkSource | None = None
) -> Iterator[Transcribed]:
    """The sentence of the recogniser's grammar that best fits each file, in order."""
    return _search(recogniser, paths, None, landmarks or LandmarkSource())


def align_files(
    recogniser: Recogniser,
    paths: Sequence[Path],
    texts: Sequence[str],
    landmarks: LandmarkSource | None = None,
) -> Iterator[Transcribed]:
    """The times of the words and phones of each file's text, in order."""
    transcripts = [split_words(text) for text in texts]
    return _search(recogniser, paths, transcripts, landmarks or LandmarkSource())


def _search(
    recogniser: Recogniser,
    paths: Sequence[Path],
    transcripts: Sequence[tuple[str, ...]] | None,
    landmarks: LandmarkSource,
) -> Iterator[Transcribed]:
    for first in range(0, len(paths), _FILES_AT_ONCE):
        batch = range(first, min(first + _FILES_AT_ONCE, len(paths)))
        taken: dict[int, _Taken] = {}
        results: dict[int, Recognition | InputError] = {}
        for index in batch:
            try:
                if transcripts is not None:
                    _check_words(paths[index], transcripts[index], recogniser)
                taken[index] = _take_in(paths[index], recogniser.streams, landmarks)
            except InputError as error:
                results[index] = error
        waveforms = [each.waveform for each in taken.values() if each.waveform is not None]
        mouths = [each.mouth for each in taken.values() if each.mouth is not None]
        frames = recogniser.frames_of(waveforms, mouths) if taken else []
        if transcripts is None:
            found = recogniser.recognise(frames)
        else:
            found = recogniser.align(frames, [transcripts[index] for index in taken])
        for index, each in zip(taken, found, strict=True):
            too_short = f"{paths[index]} is too short to hold the words. Check that it is whole."
            results[index] = each if each.found else InputError(too_short)
        for index in batch:
            duration = taken[index].duration if index in taken else 0.0
            yield Transcribed(paths[index], duration, results[index])


def _take_in(path: Path, streams: Streams, landmarks: LandmarkSource) -> _Taken:
    waveform, mouth, durations = None, None, []
    if streams.modality.sees:
        if path.suffix.lower() in AUDIO_SUFFIXES - CONTAINER_SUFFIXES:
            raise InputError(f"This recogniser reads lips, and {path} is only sound. Give a video.")
        mouth = VideoClip(path, landmarks.of(path, path.stem), encoding=landmarks.encoding).mouth()
        durations.append(float(mouth.duration))
    if streams.modality.hears:
        waveform = _read(path, streams.front_end.sampling_rate)
        durations.append(len(waveform) / streams.front_end.sampling_rate)
    return _Taken(waveform, mouth, max(durations))


def _check_words(path: Path, words: tuple[str, ...], recogniser: Recogniser) -> None:
    if not words:
        raise InputError(f"The text of {path} has no words. Give what is said in it.")
    if unknown := sorted(set(words) - set(recogniser.lexicon)):
        raise InputError(
            f"The text of {path} has words that the recogniser cannot pronounce: "
            f"{name_some(unknown)}. Correct them, or give `--lexicon`."
        )


def _read(path: Path, rate: int) -> Tensor:
    limited_info(path, LONGEST_UTTERANCE, "Divide it into utterances.")
    waveform = read_audio(path, rate)
    if not waveform.std(correction=0) >= SILENT_RMS:
        raise InputError(f"{path} is silent. Check the recording.")
    return waveform
