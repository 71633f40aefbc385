"""The synthetic demo corpus, written in the layout of Lombard Grid and read by its reader."""

import hashlib
import json
from numbers import Integral
from pathlib import Path

import soundfile
from filelock import FileLock

from lombard.corpora.corpus import Corpus
from lombard.corpora.demo.sentences import draw_codes
from lombard.corpora.demo.synthesis import Speech, synthesise
from lombard.corpora.demo.tract import SAMPLING_RATE
from lombard.corpora.demo.voice import Stream, Voice, make_voice, random_stream
from lombard.corpora.files import absolute
from lombard.corpora.lombard_grid import FOLDER, SYNTHETIC_MARK, prepare_lombard_grid
from lombard.errors import InputError
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS, grid_words

MAX_SPEAKERS = 1000
MAX_SENTENCES = 1000
MAX_PAIRS = 100_000
MAX_SEED = 2**64 - 1

_GENDERS = "genders.csv"
_NOTICE = (
    "This corpus is synthetic. A formant synthesiser made every recording, and no person speaks "
    "in it.\nIt is not the Lombard Grid corpus, and results on it are not results on speech.\n"
)


def prepare_demo(root: Path, speakers: int = 12, sentences: int = 20, seed: int = 0) -> Corpus:
    """Return `sentences` sentences by each of `speakers` voices, each plain and Lombard.

    The recordings are written once, to a folder of `root` that is named after the arguments and
    the synthesiser's source. That folder is either whole or absent.
    """
    _check_size(speakers, sentences, seed)
    folder = absolute(root) / f"{speakers}x{sentences}-seed{seed}-{_source_digest()}"
    try:
        if not folder.is_dir():
            _write_once(folder, speakers, sentences, seed)
    except (OSError, soundfile.LibsndfileError) as error:
        raise InputError(
            f"Cannot write the demo corpus under {root} ({error}). Set `cache_dir` to a "
            "writable folder with free space."
        ) from error
    return _read(folder, 2 * speakers * sentences)


def _read(folder: Path, recordings: int) -> Corpus:
    damaged = InputError(
        f"Files of the demo corpus in {folder} were changed or removed. Delete that folder, and "
        "it will be made again."
    )
    try:
        corpus = prepare_lombard_grid(folder, folder / _GENDERS)
    except InputError as error:  # Its remedy would be to download the real corpus.
        raise damaged from error
    if not corpus.synthetic or len(corpus.cuts) != recordings:
        raise damaged
    return corpus


def _check_size(speakers: int, sentences: int, seed: int) -> None:
    for name, value, least, most in (
        ("speakers", speakers, 1, MAX_SPEAKERS),
        ("sentences", sentences, 1, MAX_SENTENCES),
        ("seed", seed, 0, MAX_SEED),
    ):
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
            raise InputError(
                f"The demo corpus cannot have {name}={value!r}. Give a whole number from {least} "
                f"to {most}."
            )
    if speakers * sentences > MAX_PAIRS:
        raise InputError(
            f"The demo corpus holds at most {MAX_PAIRS} sentences in all, not {speakers} x "
            f"{sentences}. Ask for fewer speakers or sentences."
        )


def _source_digest() -> str:
    digest = hashlib.sha256(repr((GRID_SLOTS, GRID_LEXICON)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _write_once(folder: Path, speakers: int, sentences: int, seed: int) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.is_dir():
            return
        # What a killed writer left here has the same names, so all of it is overwritten.
        partial = folder.with_name(f".partial-{folder.name}")
        tree = partial / FOLDER
        tree.mkdir(parents=True, exist_ok=True)
        (tree / SYNTHETIC_MARK).write_text(_NOTICE, encoding="utf-8")
        for name in ("audio", "alignment", "json"):
            (tree / name).mkdir(exist_ok=True)
        genders = ["speaker,gender\n"]
        for speaker in range(1, speakers + 1):
            voice = make_voice(seed, speaker)
            _write_speaker(tree, speaker, voice, sentences, seed)
            genders.append(f"s{speaker},{'female' if voice.female else 'male'}\n")
        (partial / _GENDERS).write_text("".join(genders), encoding="utf-8")
        partial.rename(folder)


def _write_speaker(tree: Path, speaker: int, voice: Voice, sentences: int, seed: int) -> None:
    numbered = list(enumerate(draw_codes(seed, speaker, sentences)))
    half = (sentences + 1) // 2
    rows = []
    # Each of two recording sessions is a plain list and then the same list in noise.
    for session, prompts in enumerate((numbered[:half], numbered[half:])):
        for lombard, style in enumerate("pl"):
            for place, (number, code) in enumerate(prompts):
                rng = random_stream(seed, Stream.SPEECH, speaker, number, lombard)
                speech = synthesise(grid_words(code), voice, bool(lombard), rng)
                _write_recording(tree, f"s{speaker}_{style}_{code}", speech)
                rows.append(
                    {
                        "SPKR": f"s{speaker}",
                        "BLOCK": str(session + 1),
                        "INDEX": str(2 * session + lombard + 1),
                        "SUBINDEX": str(place + 1),
                        "COND": style,
                        "UTTERANCE": code,
                        "STATUS": "CORRECT",
                        "TRANSCRIPTION": "-",
                    }
                )
    (tree / "json" / f"s{speaker}.json").write_text(json.dumps(rows, indent=4), encoding="utf-8")


def _write_recording(tree: Path, stem: str, speech: Speech) -> None:
    soundfile.write(tree / "audio" / f"{stem}.wav", speech.waveform, SAMPLING_RATE, "PCM_16")
    phones = [
        {"duration": segment.duration, "offset": segment.start, "phone": segment.label}
        for segment in speech.segments
    ]
    (tree / "alignment" / f"{stem}.json").write_text(json.dumps({stem: phones}), encoding="utf-8")
