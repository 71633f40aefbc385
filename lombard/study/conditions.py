"""How a condition is written: which utterances, in which room and noise, or a mix of others."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import Any

from lombard.acoustics.levels import Level
from lombard.acoustics.room.synthesis import MOST_RESPONSES
from lombard.analysis.summary import AVERAGE, UNADAPTED
from lombard.corpora.corpus import Style, Utterance
from lombard.errors import InputError, require_between, require_patterns
from lombard.units import Decibels

_DECIBELS = re.compile(r"[-+−]?[\d.,]+ *(dB\S*)?", re.IGNORECASE)
SPEECH_SHAPED = "speech_shaped"
CORPUS = "corpus"  # What the corpus recorded with the utterances of `recorded_with`.
SESSION = "session"  # Of those, what was recorded in each utterance's own session.


@dataclass
class Selection:
    """Labels are regular expressions that ignore case. A missing label counts as empty."""

    style: Style | None = None
    channel: str | None = None
    speaker: str | None = None
    task: str | None = None
    place: str | None = None  # Unlike the others, it may match a part of the label.
    noise_level: Decibels | None = None

    def __post_init__(self) -> None:
        require_patterns((self.channel, self.speaker, self.task, self.place))

    def admits(self, utterance: Utterance) -> bool:
        labels = (
            (re.fullmatch, self.channel, utterance.channel),
            (re.fullmatch, self.speaker, utterance.speaker),
            (re.fullmatch, self.task, utterance.task),
            (re.search, self.place, utterance.place),
        )
        return (
            self.style in (None, utterance.style)
            and self.noise_level in (None, utterance.noise_level)
            and all(p is None or match(p, label or "", re.IGNORECASE) for match, p, label in labels)
        )

    def given(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(Selection)}
        return {name: getattr(v, "name", v) for name, v in values.items() if v is not None}

    def __str__(self) -> str:
        return ", ".join(f"{name} `{value}`" for name, value in self.given().items()) or "any"


class Per(Enum):
    """What shares one room response."""

    utterance = "utterance"
    session = "session"
    speaker = "speaker"


@dataclass
class RoomChoice:
    source: Any = None  # Files or `corpus`; by default the setting `rooms`, or `test_rooms`.
    recorded_with: Selection = field(default_factory=Selection)
    taps: int | None = None  # By default, a file's own; of the corpus's, a second's.
    synthetic: int = 0  # Use this many imitations in place of the responses themselves.
    per: Per = Per.utterance
    device: Any = None  # A response whose colour is taken out of each: a file, or `corpus`.
    device_recorded_with: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        if self.taps is not None:
            require_between("rooms.taps", self.taps, 1, 1e7)
        require_between("rooms.synthetic", self.synthetic, 0, MOST_RESPONSES)


@dataclass
class NoiseChoice:
    # Files, `speech_shaped`, `corpus` or `session`; by default `noise`, or `test_noise`.
    source: Any = None
    recorded_with: Selection = field(default_factory=Selection)
    of_tests: bool = False  # Training hears the other half of what the test side recorded.
    snr: Any = None  # The mean in dB(A); or recordings, or `corpus`, to fit mean and spread to.
    spread: Decibels = 0.0
    level: Decibels | None = None  # In place of `snr`: the sound pressure, in dB(A).

    def __post_init__(self) -> None:
        if (self.snr is None) == (self.level is None):
            raise InputError("A condition's noise needs an `snr` or a `level`. Give one of them.")
        if isinstance(self.snr, bool) or self.snr in ("", []):
            raise InputError(f"`snr` is {self.snr!r}. Give decibels, or recordings to match.")
        if isinstance(self.snr, str):
            with contextlib.suppress(ValueError):
                self.snr = float(self.snr)
        named = self.snr if isinstance(self.snr, list) else [self.snr] * isinstance(self.snr, str)
        if any(_DECIBELS.fullmatch(str(each)) and not Path(str(each)).exists() for each in named):
            raise InputError(f"`snr` is {self.snr}. Give one mean, as a plain number such as 12.5.")
        if self.level is not None:
            require_between("noise.level", self.level, 0, 140)


@dataclass
class LombardChoice:
    """Plain speech is made Lombard-style, by the setting `lombard_profile`."""

    noise_level: Decibels | None = None  # That the speakers react to. By default, the scene's.
    gain: bool = True  # Otherwise the level stays, as in compensated Lombard speech.

    def __post_init__(self) -> None:
        if self.noise_level is not None:
            require_between("lombard.noise_level", self.noise_level, 0, 130)


@dataclass
class Condition(Selection):
    level: Level | None = None  # By default `normalised` under `snrs`, and otherwise `recorded`.
    # Give each utterance the power of the same speaker's same sentence among these.
    power_of: Selection | None = None
    lombard: LombardChoice | None = None
    rooms: RoomChoice | None = None
    noise: NoiseChoice | None = None
    mix: dict[str, float] = field(default_factory=dict)  # Other conditions, and their weights.
    lombard_share: float | None = None  # Of as many utterances as the smaller style has.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lombard_share is not None:
            require_between("lombard_share", self.lombard_share, 0, 1)
        own = self.level or self.lombard or self.rooms or self.noise or self.power_of
        if self.mix and (self.given() or own or self.lombard_share is not None):
            raise InputError(
                "A `mix` takes all else from its parts. Move the other settings there."
            )
        if not all(0 < weight < math.inf for weight in self.mix.values()):
            raise InputError(f"The weights of the mix {self.mix} must be positive. Correct them.")

    @property
    def has_scene(self) -> bool:
        return bool(self.rooms or self.noise or self.mix or self.power_of)


def check_conditions(conditions: Mapping[str, Condition]) -> None:
    for name, condition in conditions.items():
        require_plain_name(name)
        if name in (UNADAPTED, AVERAGE):
            raise InputError(f"Results use `{name}` for something else. Rename that condition.")
        for part in condition.mix:
            if part not in conditions or conditions[part].mix:
                raise InputError(
                    f"The mix `{name}` names `{part}`, which is not a condition, or is itself a "
                    f"mix. Choose from: {', '.join(n for n, c in conditions.items() if not c.mix)}."
                )


def parts_of(conditions: Mapping[str, Condition], name: str) -> Iterator[tuple[str, float]]:
    """The conditions of a mix with their shares, or else the condition itself."""
    weights = conditions[name].mix or {name: 1.0}
    return ((part, weight / sum(weights.values())) for part, weight in weights.items())


def require_plain_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(
            f"{name!r} cannot name a folder. Name experiments and conditions with letters, "
            "digits and _ . + - only."
        )


@dataclass
class Calibration:
    """The distant microphone's sensitivity: `full_scale`, or a `recording` of a known `level`."""

    full_scale: Decibels | None = None  # The sound pressure that gives an RMS of 1.
    recording: str | None = None
    level: Decibels = 94.0  # In dB(A), as a meter or a calibrator gave it.

    def __post_init__(self) -> None:
        if self.full_scale is not None and self.recording is not None:
            raise InputError("Give `calibration.full_scale` or `calibration.recording`, not both.")
        for name in ("full_scale", "level"):
            if (value := getattr(self, name)) is not None:
                require_between(f"calibration.{name}", value, 0, 200)


@dataclass
class Surroundings:
    """The user's own recordings. Each may be a file, a folder, a pattern, or a list of those."""

    noise: Any = SPEECH_SHAPED
    rooms: Any = None
    test_noise: Any = None  # By default, the other half of `noise`.
    test_rooms: Any = None  # By default, `rooms`.
    calibration: Calibration = field(default_factory=Calibration)
    seed: int = 0
    lombard_profile: str | None = None  # From `lombard analyze`, in place of the default.

    def __post_init__(self) -> None:
        require_between("seed", self.seed, 0, 2**31)
