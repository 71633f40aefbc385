"""What a recogniser takes in: sound, lips, or both side by side in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lombard.errors import require_between
from lombard.features.frames import Frames
from lombard.features.front_end import FrontEnd, Normalisation
from lombard.features.layout import Layout
from lombard.features.lips.mouth import PICTURE, ROWS, Mouth
from lombard.units import Seconds


class Modality(Enum):
    audio = "audio"
    video = "video"
    both = "both"

    @property
    def hears(self) -> bool:
        return self is not Modality.video

    @property
    def sees(self) -> bool:
        return self is not Modality.audio


class LipFeatures(Enum):
    dct = "dct"
    pixels = "pixels"


@dataclass(frozen=True)
class Lips:
    """Video is interpolated to `frame_shift`: three states a phone do not fit 25 frames a second.

    Beside sound, it takes the sound's frame shift.
    """

    features: LipFeatures = LipFeatures.dct
    frame_shift: Seconds = 0.04 / 3

    def __post_init__(self) -> None:
        require_between("lips.frame_shift", self.frame_shift, 0.005, 0.1)

    @property
    def layout(self) -> Layout:
        return Layout(len(ROWS) if self.features is LipFeatures.dct else PICTURE[0] * PICTURE[1], 1)


@dataclass(frozen=True)
class Streams:
    """Sound and video start together, and end with the shorter."""

    front_end: FrontEnd = field(default_factory=FrontEnd)
    modality: Modality = Modality.audio
    lips: Lips = field(default_factory=Lips)

    @property
    def frame_shift(self) -> Seconds:
        return (self.front_end.analysis if self.modality.hears else self.lips).frame_shift

    @property
    def lag(self) -> int:
        return self.front_end.analysis.lag if self.modality.hears else 0

    @property
    def layout(self) -> Layout:
        """Of the first stream."""
        return self.front_end.layout if self.modality.hears else self.lips.layout

    def length(self, heard: int, seen: Seconds) -> int:
        """The frames of an utterance, from those of its sound and the duration of its video."""
        if not self.modality.sees:
            return heard
        frames = int(seen / self.frame_shift + 1e-6)
        return min(heard, frames) if self.modality.hears else frames

    def join(self, heard: Frames | None, mouths: Sequence[Mouth]) -> Frames:
        if not self.modality.sees and heard is not None:
            return heard
        if not self.modality.hears or heard is None:
            return Frames.of([self.see(m, self.length(0, float(m.duration))) for m in mouths])
        joined = []
        for sound, mouth in zip(heard.split(), mouths, strict=True):
            count = self.length(len(sound), float(mouth.duration))
            joined.append(torch.cat([sound[:count], self.see(mouth, count).to(sound.device)], 1))
        return Frames.of(joined)

    def see(self, mouth: Mouth, count: int, shift: Seconds | None = None) -> Tensor:
        """(count, channels) at the middle of each frame, by the video's own timestamps."""
        shown = mouth.cosines if self.lips.features is LipFeatures.dct else mouth.pictures
        values = torch.from_numpy(shown).flatten(1).float()
        if self.front_end.normalisation is Normalisation.utterance:
            values = values - values.mean(0)
        times = (np.arange(count) + 0.5) * (shift or self.frame_shift)
        places = torch.from_numpy(np.interp(times, mouth.times, np.arange(len(values))))
        before = places.long().clamp(max=len(values) - 2)
        return torch.lerp(values[before], values[before + 1], (places - before).float()[:, None])

    def in_step(self, heard: Frames, lengths: Sequence[int]) -> Frames:
        """The frames of sound that fall in the middle of each of an utterance's own frames."""
        if not self.modality.sees:
            return heard
        ratio = self.frame_shift / self.front_end.analysis.frame_shift
        return Frames.of(
            [
                sound[((torch.arange(count) + 0.5) * ratio).long().clamp(max=len(sound) - 1)]
                for sound, count in zip(heard.split(), lengths, strict=True)
            ]
        )

    def to_json(self) -> dict[str, Any]:
        return self.front_end.to_json() | {
            "modality": self.modality.name,
            "lip_features": self.lips.features.name,
            "lip_frame_shift": self.lips.frame_shift,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Streams":
        own = dict(stored)
        lips = Lips(LipFeatures[own.pop("lip_features")], own.pop("lip_frame_shift"))
        modality = Modality[own.pop("modality")]
        return cls(FrontEnd.from_json(own), modality, lips)
