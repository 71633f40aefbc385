"""Recognising and aligning sound files with a saved recogniser."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from lombard.acoustics.audio import audio_info, read_audio
from lombard.acoustics.levels import SILENT_RMS
from lombard.corpora.measure import LONGEST_UTTERANCE
from lombard.errors import InputError, name_some
from lombard.language.text import split_words
from lombard.training.recogniser import Recogniser, Recognition
from lombard.units import Seconds

_FILES_AT_ONCE = 32


class Transcribed(NamedTuple):
    """What was found in one file, or why nothing was. One bad file does not stop the others."""

    path: Path
    duration: Seconds
    result: Recognition | InputError


def transcribe_files(recogniser: Recogniser, paths: Sequence[Path]) -> Iterator[Transcribed]:
    """The sentence of the recogniser's grammar that best fits each file, in order."""
    return _search(recogniser, paths, None)


def align_files(
    recogniser: Recogniser, paths: Sequence[Path], texts: Sequence[str]
) -> Iterator[Transcribed]:
    """The times of the words and phones of each file's text, in order."""
    return _search(recogniser, paths, [split_words(text) for text in texts])


def _search(
    recogniser: Recogniser, paths: Sequence[Path], transcripts: Sequence[tuple[str, ...]] | None
) -> Iterator[Transcribed]:
    rate = recogniser.front_end.sampling_rate
    for first in range(0, len(paths), _FILES_AT_ONCE):
        batch = range(first, min(first + _FILES_AT_ONCE, len(paths)))
        waveforms: dict[int, Tensor] = {}
        results: dict[int, Recognition | InputError] = {}
        for index in batch:
            try:
                if transcripts is not None:
                    _check_words(paths[index], transcripts[index], recogniser)
                waveforms[index] = _read(paths[index], rate)
            except InputError as error:
                results[index] = error
        frames = recogniser.frames_of(list(waveforms.values())) if waveforms else []
        if transcripts is None:
            found = recogniser.recognise(frames)
        else:
            found = recogniser.align(frames, [transcripts[index] for index in waveforms])
        for index, each in zip(waveforms, found, strict=True):
            too_short = f"{paths[index]} is too short to hold the words. Check that it is whole."
            results[index] = each if each.found else InputError(too_short)
        for index in batch:
            yield Transcribed(paths[index], len(waveforms.get(index, ())) / rate, results[index])


def _check_words(path: Path, words: tuple[str, ...], recogniser: Recogniser) -> None:
    if not words:
        raise InputError(f"The text of {path} has no words. Give what is said in it.")
    if unknown := sorted(set(words) - set(recogniser.lexicon)):
        raise InputError(
            f"The text of {path} has words that the recogniser cannot pronounce: "
            f"{name_some(unknown)}. Correct them, or give `--lexicon`."
        )


def _read(path: Path, rate: int) -> Tensor:
    if (duration := audio_info(path).duration) > LONGEST_UTTERANCE:
        raise InputError(
            f"{path} lasts {duration:.0f} s, and the limit is {LONGEST_UTTERANCE:g} s. Divide it "
            "into utterances."
        )
    waveform = read_audio(path, rate)
    if not waveform.std(correction=0) >= SILENT_RMS:
        raise InputError(f"{path} is silent. Check the recording.")
    return waveform
