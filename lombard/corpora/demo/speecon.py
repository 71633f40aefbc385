"""The demo corpus in SPEECON's layout: digits and commands on four microphones, in five rooms."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lombard.acoustics.room.excitation import Excitation, make_excitation
from lombard.corpora.corpus import Corpus
from lombard.corpora.demo.places import Room, street_noise, through, ventilation
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.tract import SAMPLING_RATE
from lombard.corpora.demo.voice import Stream, make_voice, random_stream
from lombard.corpora.speecon import SpeeconOptions, prepare_speecon
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS

SPEAKERS, SENTENCES, MARKED = 24, 24, ""
_ROOMS = {
    "OFFICE_01": Room((4.6, 3.7, 2.7), (0.88, 0.83)),
    "OFFICE_02": Room((5.2, 3.3, 2.9), (0.90, 0.85)),
    "OFFICE_03": Room((4.3, 4.1, 2.6), (0.87, 0.84)),
    "OFFICE_04": Room((4.9, 3.9, 2.8), (0.89, 0.84)),
    "MEETING_01": Room((7.5, 5.2, 3.0), (0.89, 0.85)),
}
_TRAINING_ROOMS, _TEST_ROOMS = list(_ROOMS)[:3], list(_ROOMS)[3:]
# Metres from the mouth, and the gain of each microphone.
_MICROPHONES = ((0.04, 0.16), (0.2, 0.6), (0.6, 1.5), (2.6, 2.5))
_STREET_RMS, _QUIET_RMS = 0.0042, 0.0002
_NOISE_SECONDS, _PINK_SECONDS, _AFTERWARDS = 8, 4, 0.2
_DIGITS = GRID_SLOTS[4]
_COMMANDS = [
    *((word,) for slot in (0, 1, 5) for word in GRID_SLOTS[slot]),
    *((verb, colour) for verb in GRID_SLOTS[0][:2] for colour in GRID_SLOTS[1]),
]


def read(folder: Path) -> Corpus:
    return prepare_speecon(folder, SpeeconOptions(test_places="|".join(_TEST_ROOMS)), "latin-1")


def write(folder: Path, speakers: int, items: int, seed: int) -> None:
    """Every fourth speaker reads in both test rooms, and the others in one of three offices.

    Each reads once in quiet, and once with a window open to the street.
    """
    database = folder / "ADULT1EN"
    sessions = [
        (speaker, room, noisy)
        for speaker in range(1, speakers + 1)
        for room in (_TEST_ROOMS if speaker % 4 == 0 else [_TRAINING_ROOMS[speaker % 4 - 1]])
        for noisy in (False, True)
    ]
    for number, (speaker, room, noisy) in enumerate(sessions):
        _write_session(database, number, speaker, room, noisy, items, seed)
    lines = [f"{word}\t1\t" + "\t".join(map(" ".join, ways)) for word, ways in GRID_LEXICON.items()]
    (database / "TABLE").mkdir(exist_ok=True)
    _write_lines(
        database / "TABLE" / "LEXICON.TBL", ["Orthography\tFrequency\tPronunciation", *lines]
    )


def _write_session(
    database: Path, number: int, speaker: int, place: str, noisy: bool, items: int, seed: int
) -> None:
    rng, room, voice = (
        random_stream(seed, Stream.PLACES, number),
        _ROOMS[place],
        make_voice(seed, speaker),
    )
    folder = database / f"BLOCK{number // 10:02}" / f"SES{number:03}"
    folder.mkdir(parents=True, exist_ok=True)
    seat = room.seat(rng)
    # The speaker moves, and the two microphones that are not worn stay where they are.
    mouths = [seat + rng.normal(0, 0.05, 3) for _ in range(2)]
    responses = [
        [
            room.response(mouth, (mouth if far < 0.5 else seat) + np.array([far, 0, 0]))
            for far, _ in _MICROPHONES
        ]
        for mouth in mouths
    ]
    street = _STREET_RMS * rng.lognormal(0, 0.2) * noisy
    scenario = f"ENV={place.partition('_')[0]},PLC={place},NOISE={'STREET' if noisy else 'QUIET'}"

    def record(code: str, sound: np.ndarray, text: str, loudness: float = 1.0) -> None:
        sound = np.pad(sound, (0, round(_AFTERWARDS * SAMPLING_RATE)))
        noise = _QUIET_RMS * ventilation(len(sound), rng) + loudness * street * street_noise(
            len(sound), rng
        )
        stem, heard = folder / f"SA{number:03}{code}", responses[rng.integers(len(mouths))]
        for channel, (response, (_, gain)) in enumerate(zip(heard, _MICROPHONES, strict=True)):
            samples = gain * (through(sound, response) + noise) * 32767 + rng.standard_normal(
                len(sound)
            )
            pcm = samples.round().clip(-32767, 32767).astype("<i2")
            stem.with_suffix(f".EN{channel}").write_bytes(pcm.tobytes())
        label = [f"SCD: {speaker:03}", f"SEX: {'F' if voice.female else 'M'}", f"SCC: {scenario}"]
        ending = [f"LBR: 0,{len(sound)},,,,{text}", f"LBO: 0,,{len(sound)},{text}", "ELF:"]
        _write_lines(stem.with_suffix(".ENO"), ["LHD: SAM, 6.1", *label, *ending])

    record("N01", np.zeros(_NOISE_SECONDS * SAMPLING_RATE), "noise_rec")
    pink = 0.15 * make_excitation(Excitation.pink, SAMPLING_RATE, _PINK_SECONDS)
    record("_01", pink, "noise_rec", loudness=0.0)
    for code, words in _prompts(number, items, rng):
        record(code, synthesise(words, voice, False, rng).waveform, " ".join(words))


def _prompts(
    session: int, items: int, rng: np.random.Generator
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A third each, up to ten, of single digits and strings of digits; the rest are commands."""
    each = min(max(items // 3, 1), 10)
    for index in range(each):
        yield f"CI{index}", (_DIGITS[(session * each + index) % len(_DIGITS)],)
        yield f"CC{index}", tuple(map(str, rng.choice(_DIGITS, 4)))
    for index in range(min(max(items - 2 * each, 1), 100)):
        yield f"Y{index:02}", _COMMANDS[(7 * session + index) % len(_COMMANDS)]


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="latin-1", newline="\r\n")
