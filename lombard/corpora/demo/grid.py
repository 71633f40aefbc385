"""The demo corpus in the layout of Lombard Grid: Grid sentences, each plain and Lombard."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from lombard.acoustics.encoding import encode_audio
from lombard.corpora.corpus import Corpus
from lombard.corpora.demo.prosody import Segment
from lombard.corpora.demo.sentences import draw_codes
from lombard.corpora.demo.synthesis import Speech, synthesise
from lombard.corpora.demo.tract import SAMPLING_RATE
from lombard.corpora.demo.voice import Stream, Voice, in_noise, make_voice, random_stream
from lombard.corpora.lombard_grid import FOLDER, prepare_lombard_grid
from lombard.language.grid import grid_words

SPEAKERS, SENTENCES, MARKED = 12, 20, FOLDER
_GENDERS = "genders.csv"

Film = Callable[[Path, Sequence[Segment], Voice, np.random.Generator], None]


def read(folder: Path) -> Corpus:
    return prepare_lombard_grid(folder, folder / _GENDERS)


def write(folder: Path, speakers: int, sentences: int, seed: int, film: Film | None = None) -> None:
    for name in ("audio", "alignment", "json"):
        (folder / FOLDER / name).mkdir(exist_ok=True)
    genders = ["speaker,gender\n"]
    for speaker in range(1, speakers + 1):
        voice = make_voice(seed, speaker)
        _write_speaker(folder / FOLDER, speaker, voice, sentences, seed, film)
        genders.append(f"s{speaker},{'female' if voice.female else 'male'}\n")
    (folder / _GENDERS).write_text("".join(genders), encoding="utf-8")


def _write_speaker(
    tree: Path, speaker: int, voice: Voice, sentences: int, seed: int, film: Film | None
) -> None:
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
                if film is not None:
                    path = tree / "front" / f"s{speaker}_{style}_{code}.mov"
                    film(path, speech.segments, in_noise(voice) if lombard else voice, rng)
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
    (tree / "audio" / f"{stem}.wav").write_bytes(encode_audio(speech.waveform, SAMPLING_RATE))
    phones = [
        {"duration": segment.duration, "offset": segment.start, "phone": segment.label}
        for segment in speech.segments
    ]
    (tree / "alignment" / f"{stem}.json").write_text(json.dumps({stem: phones}), encoding="utf-8")
