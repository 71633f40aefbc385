"""The demo corpus with a close and a distant microphone, in quiet and at two levels of noise.

The distant channel is not a convolution of the close one with the measured response. The speaker
moves, the close microphone and the loudspeaker have colours of their own, and the noise is fresh.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.signal import iirpeak, lfilter

from lombard.acoustics.encoding import encode_audio
from lombard.acoustics.room.excitation import Excitation, make_excitation
from lombard.acoustics.weighting import a_weighted_power
from lombard.corpora.corpus import Corpus, with_fields
from lombard.corpora.demo.language import invent_sentences, invent_words
from lombard.corpora.demo.places import Room, street_noise, through, ventilation
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.tract import SAMPLING_RATE
from lombard.corpora.demo.voice import Stream, Voice, in_noise, make_voice, random_stream
from lombard.corpora.table import prepare_table
from lombard.language.lexicon import Lexicon

SPEAKERS, SENTENCES, MARKED = 10, 6, ""
# The synthesiser's phone for each of Julius's.
_VOWELS = {"a": "aa", "i": "iy", "u": "uw", "e": "eh", "o": "ao"}
_PHONES = _VOWELS | {name: name for name in "k s t n m r w y g z d b p f".split()}  # noqa: SIM905
_WORDS, _LISTED_WORDS, _TEXT_SENTENCES = 300, 216, 3000
_TRAINING_VOICES_EACH, _TRAINING_SENTENCES_EACH = 3, 4
_ROOM = Room((5.5, 4.4, 2.7), (0.80, 0.72))
_SEAT, _DISTANT = np.array([1.5, 2.0, 1.2]), np.array([2.5, 2.1, 1.1])
_POSTURES = 3
_FULL_SCALE = 114.0  # dB at the distant microphone.
_QUIET, _NOISE_SECONDS = 30, 20
# What the speaker hears in dB(A), whether the room holds it too, and the degree of Lombard style.
_TAKES = (
    (_QUIET, False, 0.0),
    (60, False, 0.6),
    (70, False, 1.2),
    (60, True, 0.6),
    (70, True, 1.2),
)
_TABLE, _LEXICON, _TEXT = "recordings.csv", "words.dict", "text.txt"


def read(folder: Path) -> Corpus:
    corpus = prepare_table(folder / _TABLE)
    corpus = corpus.with_cuts(with_fields(cut, synthetic=True) for cut in corpus.cuts)
    return replace(corpus, lexicon=str(folder / _LEXICON), language_model=folder / _TEXT)


def write(folder: Path, speakers: int, sentences: int, seed: int) -> None:
    """Each of `speakers` men says `sentences` sentences, and twice as many words, five times."""
    rng = random_stream(seed, Stream.PLACES)
    spelt = invent_words(_WORDS, [p for p in _PHONES if p not in _VOWELS], list(_VOWELS), rng)
    entries = (f"{word}\t[{word}]\t{' '.join(way)}\n" for word, (way,) in spelt.items())
    (folder / _LEXICON).write_text("".join(entries), encoding="utf-8")
    text = invent_sentences(list(spelt), _TEXT_SENTENCES, rng)
    (folder / _TEXT).write_text("".join(" ".join(each) + "\n" for each in text), encoding="utf-8")
    lexicon: Lexicon = {word: (tuple(_PHONES[p] for p in way),) for word, (way,) in spelt.items()}

    rows = list(_training_rows(folder, lexicon, speakers, sentences, seed, rng))
    _write_measurements(folder, rng)
    listed = list(lexicon)[-_LISTED_WORDS:]
    for number in range(speakers):
        prompts = [("sentence", each) for each in invent_sentences(list(lexicon), sentences, rng)]
        words = (listed[(2 * sentences * number + n) % len(listed)] for n in range(2 * sentences))
        prompts += [("word", [word]) for word in words]
        rows += _test_rows(
            folder, f"test{number}", make_voice(seed, 2 * number), prompts, lexicon, rng
        )
    pd.DataFrame(rows).to_csv(folder / _TABLE, index=False)


def _training_rows(
    folder: Path,
    lexicon: Lexicon,
    speakers: int,
    sentences: int,
    seed: int,
    rng: np.random.Generator,
) -> Iterator[dict[str, Any]]:
    for number in range(_TRAINING_VOICES_EACH * speakers):
        voice = make_voice(seed, 2 * (speakers + number))
        for index in range(_TRAINING_SENTENCES_EACH * sentences):
            words = [str(word) for word in rng.choice(list(lexicon), rng.integers(1, 8))]
            sound = _close(synthesise(words, voice, False, rng, lexicon).waveform, rng)
            file = _save(folder, f"train{number}/{index}", sound)
            yield {
                "file": file,
                "text": " ".join(words),
                "speaker": f"train{number}",
                "split": "train",
                "style": "plain",
                "channel": "close",
            }


def _test_rows(
    folder: Path,
    speaker: str,
    voice: Voice,
    prompts: Sequence[tuple[str, list[str]]],
    lexicon: Lexicon,
    rng: np.random.Generator,
) -> Iterator[dict[str, Any]]:
    paths = [_ROOM.response(_SEAT + rng.normal(0, 0.08, 3), _DISTANT) for _ in range(_POSTURES)]
    for heard, aloud, degree in _TAKES:
        place = "noise" if aloud else "quiet"
        for index, (task, words) in enumerate(prompts):
            sound = synthesise(words, in_noise(voice, degree), False, rng, lexicon).waveform
            far = through(sound, paths[rng.integers(_POSTURES)]) + _ambience(
                len(sound), heard if aloud else _QUIET, rng
            )
            channels = {"distant": far} if aloud else {"distant": far, "close": _close(sound, rng)}
            for channel, samples in channels.items():
                yield {
                    "file": _save(folder, f"{speaker}/{place}{heard}_{index}_{channel}", samples),
                    "text": " ".join(words),
                    "speaker": speaker,
                    "split": "test",
                    "style": "lombard" if degree else "plain",
                    "channel": channel,
                    "gender": "m",
                    "pair": f"{speaker}_{index}",
                    "task": task,
                    "place": place,
                    "noise_level": heard,
                    "noise_file": f"{place}.wav",
                    "room_excitation": "pulses.wav",
                    "room_recording": f"pulses_{channel}.wav",
                    "calibration": _FULL_SCALE,
                }


def _write_measurements(folder: Path, rng: np.random.Generator) -> None:
    for place, level in (("quiet", _QUIET), ("noise", 70)):
        _save(folder, place, _ambience(_NOISE_SECONDS * SAMPLING_RATE, level, rng))
    pulses = make_excitation(Excitation.tsp, SAMPLING_RATE, seconds=1)
    played = _coloured(0.05 * pulses, 450, 1.5)
    _save(folder, "pulses", pulses)
    _save(folder, "pulses_close", _close(played, rng))
    far = through(played, _ROOM.response(_SEAT, _DISTANT))
    _save(folder, "pulses_distant", far + _ambience(len(far), _QUIET, rng))


def _coloured(sound: np.ndarray, resonance: float, height: float) -> np.ndarray:
    return sound + height * lfilter(*iirpeak(resonance, 1.5, fs=SAMPLING_RATE), sound)


def _close(sound: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _coloured(sound, 3200, 1.2) + _ambience(len(sound), _QUIET, rng)


def _ambience(length: int, level: float, rng: np.random.Generator) -> np.ndarray:
    noise = (ventilation if level == _QUIET else street_noise)(length, rng)
    power = a_weighted_power(torch.from_numpy(noise), SAMPLING_RATE)
    return noise * 10 ** ((level - _FULL_SCALE) / 20) / np.sqrt(power)


def _save(folder: Path, name: str, samples: np.ndarray) -> str:
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / f"{name}.wav").write_bytes(encode_audio(samples, SAMPLING_RATE))
    return f"{name}.wav"
