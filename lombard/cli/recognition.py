"""The files and messages of `lombard transcribe` and `lombard align`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from lombard.corpora.mouths import LandmarkSource
from lombard.errors import InputError, name_some
from lombard.files import read_text, refuse_to_replace, write_file
from lombard.language.grammar import load_grammar
from lombard.language.japanese import JAPANESE
from lombard.language.lexicon import load_lexicon
from lombard.language.ngram_files import load_ngrams
from lombard.language.text import split_words
from lombard.models.dictation.beam_search import BeamOptions, Dictation
from lombard.report.timings import ctm_lines, write_textgrid
from lombard.report.wording import printable
from lombard.training.recogniser import Recogniser, Recognition
from lombard.training.saving import load_recogniser
from lombard.training.transcription import Transcribed, align_files, transcribe_files

_TEXT_SUFFIXES = (".txt", ".lab")


def transcribe(
    model: Path,
    files: Sequence[Path],
    grammar: Path | None,
    language_model: Path | None,
    lexicon: str | None,
    encoding: str,
    device: str,
    face_model: str | None,
) -> None:
    if grammar and language_model:
        raise InputError("`--grammar` and `--language-model` both say what may be heard. Give one.")
    recogniser = _load(model, device)
    if language_model is not None:
        ngrams = load_ngrams(language_model, encoding, lexicon == JAPANESE)
        recogniser = replace(recogniser, grammar=Dictation(ngrams, BeamOptions()))
    if grammar is not None:
        recogniser = replace(recogniser, grammar=load_grammar(grammar, encoding))
    recogniser = _with_words(recogniser, recogniser.grammar.words, lexicon, encoding)
    landmarks = LandmarkSource(None, face_model, encoding)
    for file, found in _successes(transcribe_files(recogniser, files, landmarks)):
        print(printable(str(file.path)), printable(" ".join(found.words)), sep="\t")


def align(
    model: Path,
    files: Sequence[Path],
    text: str | None,
    out: Path | None,
    textgrid: bool,
    overwrite: bool,
    lexicon: str | None,
    encoding: str,
    device: str,
    face_model: str | None,
) -> None:
    suffix = ".TextGrid" if textgrid else ".ctm"
    if textgrid and out is None:
        raise InputError("A TextGrid is a file. Name a folder for it with `--out FOLDER`.")
    names = Counter("_".join(file.stem.casefold().split()) for file in files)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(
            f"Several files are named {name_some(repeated)}, so their times could not be told "
            "apart. Align each folder by itself."
        )
    targets = {} if out is None else {file: out / (file.stem + suffix) for file in files}
    refuse_to_replace(targets.values(), overwrite)
    texts = [_text_beside(file, encoding) if text is None else text for file in files]
    recogniser = _load(model, device)
    if lexicon is not None:
        words = [word for each in texts for word in split_words(each)]
        recogniser = _with_words(recogniser, words, lexicon, encoding)
    landmarks = LandmarkSource(None, face_model, encoding)
    for file, found in _successes(align_files(recogniser, files, texts, landmarks)):
        ctm = "\n".join(ctm_lines(file.path.stem, found.word_segments))
        if out is None:
            print(ctm)
        elif textgrid:
            tiers = {"words": found.word_segments, "phones": found.phone_segments}
            write_textgrid(targets[file.path], tiers, file.duration)
        else:
            write_file(targets[file.path], ctm + "\n")


def require_device(device: str) -> None:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if device not in (choices := ["cpu", *["cuda"][: len(gpus)], *gpus]):
        raise InputError(f"There is no device `{device}` here. Choose from: {', '.join(choices)}.")


def _load(model: Path, device: str) -> Recogniser:
    require_device(device)
    recogniser = load_recogniser(model, device)
    if recogniser.synthetic:
        print("This recogniser was trained on synthetic speech.", file=sys.stderr)
    return recogniser


def _with_words(
    recogniser: Recogniser, words: Iterable[str], lexicon: str | None, encoding: str
) -> Recogniser:
    known = recogniser.lexicon
    if lexicon is not None:
        return replace(recogniser, lexicon=known | load_lexicon(lexicon, words, encoding, known))
    if unknown := sorted(set(words) - set(known)):
        raise InputError(
            f"The recogniser cannot pronounce {name_some(unknown)}. Give `--lexicon FILE`."
        )
    return recogniser


def _text_beside(file: Path, encoding: str) -> str:
    candidates = [file.parent / (file.stem + suffix) for suffix in _TEXT_SUFFIXES]
    if not (found := [path for path in candidates if path.is_file()]):
        raise InputError(
            f"Nothing says what is said in {file}. Give `--text`, or write {candidates[0]}."
        )
    texts = [read_text(path, encoding) for path in found]
    if len({split_words(text) for text in texts}) > 1:
        raise InputError(f"{found[0]} and {found[1]} differ. Keep one of them.")
    return texts[0]


def _successes(results: Iterable[Transcribed]) -> Iterator[tuple[Transcribed, Recognition]]:
    """Name each failure as it comes, and end with an error if there was one."""
    failed = 0
    for each in results:
        if isinstance(each.result, InputError):
            failed += 1
            print(printable(str(each.result)), file=sys.stderr)
        else:
            yield each, each.result
    if failed:
        raise InputError(f"{failed} file(s) could not be used; the reasons are above.")
