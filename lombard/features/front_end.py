"""From waveforms to the frames that a recogniser reads."""

from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any

from torch import Tensor

from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.layout import Energy, Layout
from lombard.features.mfcc import Mfcc
from lombard.features.ratemap import Ratemap


class Normalisation(Enum):
    """Whose mean is taken out of the frames. Hydra matches the names, so they are lower case."""

    utterance = "utterance"
    none = "none"


class FeatureKind(Enum):
    ratemap = "ratemap"
    mfcc = "mfcc"


@dataclass(frozen=True)
class FrontEnd:
    ratemap: Ratemap = field(default_factory=Ratemap)
    normalisation: Normalisation = Normalisation.utterance
    kind: FeatureKind = FeatureKind.ratemap
    mfcc: Mfcc = field(default_factory=Mfcc)

    def __post_init__(self) -> None:
        for kind in set(FeatureKind) - {self.kind}:
            if (unused := getattr(self, kind.name)) != type(unused)():
                raise InputError(
                    f"`front_end.{kind.name}` is changed, but the front end is the "
                    f"{self.kind.name}. Remove that, or choose another with front_end=NAME."
                )

    @property
    def analysis(self) -> Ratemap | Mfcc:
        return self.mfcc if self.kind is FeatureKind.mfcc else self.ratemap

    @property
    def sampling_rate(self) -> int:
        return self.analysis.sampling_rate

    @property
    def layout(self) -> Layout:
        if self.kind is FeatureKind.mfcc:
            return Layout(self.mfcc.dimension, self.mfcc.derivatives, self.mfcc.energy)
        return Layout(self.ratemap.dimension)

    def __call__(self, waveforms: Tensor, lengths: Tensor) -> Frames:
        """Waveforms (B, T) with `lengths` (B,) to frames. No utterance affects another."""
        frames = Frames.from_padded(*self.analysis(waveforms, lengths))
        return frames.less_mean() if self.normalisation is Normalisation.utterance else frames

    def to_json(self) -> dict[str, Any]:
        settings = asdict(self.analysis) | {"kind": self.kind, "normalisation": self.normalisation}
        return {name: getattr(value, "name", value) for name, value in settings.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "FrontEnd":
        own = dict(stored)
        kind, normalisation = FeatureKind[own.pop("kind")], Normalisation[own.pop("normalisation")]
        if kind is FeatureKind.ratemap:
            return cls(Ratemap(**own), normalisation)
        own["energy"] = Energy[own["energy"]]
        return cls(normalisation=normalisation, kind=kind, mfcc=Mfcc(**own))
