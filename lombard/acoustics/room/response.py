"""A room's impulse response, and the files that hold them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from lombard.acoustics.audio import limited_info, read_audio
from lombard.acoustics.resampling import resample
from lombard.errors import InputError
from lombard.units import Seconds

LONGEST_RESPONSE: Seconds = 30.0
SOFA_SUFFIX = ".sofa"
# What is kept before the direct path: a band-limited impulse rings on both sides of its peak.
LEAD: Seconds = 0.005
# A reflection can be stronger than the direct path, which is the first to reach this share of it.
_DIRECT_SHARE = 0.25
_DIRECT_WIDTH: Seconds = 0.001
_BLOCK: Seconds = 0.01
_LATEST_PEAK: Seconds = 0.1
_VOICED = 0.55


@dataclass(frozen=True, eq=False)
class Response:
    """`samples` is (T,). `name` starts every message about it."""

    samples: np.ndarray
    sampling_rate: int
    name: str = "The response"

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", np.asarray(self.samples, np.float64))
        if self.samples.ndim != 1 or not np.isfinite(self.samples).all():
            raise InputError(f"{self.name} must be one channel of finite samples.")
        if not self.samples.any():
            raise InputError(f"{self.name} is silent. Use another response.")

    @property
    def direct_path(self) -> int:
        """The sample at which the first arrival peaks."""
        magnitude = np.abs(self.samples)
        onset = int(np.argmax(magnitude >= _DIRECT_SHARE * magnitude.max()))
        width = max(round(_DIRECT_WIDTH * self.sampling_rate), 1)
        return onset + int(magnitude[onset : onset + width].argmax())

    def require_impulsive(self) -> None:
        """Refuse a sweep or a word that is given in place of a room's response."""
        after, block = self.samples[self.direct_path :], round(_BLOCK * self.sampling_rate)
        energies = np.add.reduceat(after**2, np.arange(0, len(after), block))
        # A voice repeats itself after a period of its pitch; a room does not.
        treble = np.diff(after[: round(_LATEST_PEAK * self.sampling_rate)], prepend=0)
        likeness = np.correlate(treble, treble, "full")[len(treble) - 1 :]
        voiced = likeness[block // 4 : 2 * block].max(initial=0) > _VOICED * likeness[0]
        if voiced or energies.argmax() * _BLOCK > _LATEST_PEAK:
            raise InputError(
                f"{self.name} is not an impulse response: it swells, or has a pitch. If it is a "
                "recording of an excitation, give it to `lombard room identify` first."
            )

    def at_rate(self, sampling_rate: int) -> "Response":
        """The same filter at another rate, `LEAD` later so that no ringing is cut off."""
        if sampling_rate == self.sampling_rate:
            return self
        padded = torch.from_numpy(np.pad(self.samples, round(LEAD * self.sampling_rate)))
        samples = resample(padded, self.sampling_rate, sampling_rate).numpy()
        return Response(samples * self.sampling_rate / sampling_rate, sampling_rate, self.name)


def read_responses(
    path: Path | str, channel: int | None = 0, position: int | None = None
) -> list[Response]:
    """Read a sound file, or a SOFA file of many positions. Both count from 0; None means all.

    Channels are never averaged: that would make a comb filter that no microphone heard.
    """
    path = Path(path)
    samples, rate = _read_sofa(path) if path.suffix.lower() == SOFA_SUFFIX else _read_sound(path)
    positions = _chosen(path, "position", position, samples.shape[0])
    channels = _chosen(path, "channel", channel, samples.shape[1])

    def name(place: int, ear: int) -> str:
        parts = [f"position {place}"] * (samples.shape[0] > 1)
        return ", ".join([str(path), *parts, *[f"channel {ear}"] * (samples.shape[1] > 1)])

    return [Response(samples[p, c], rate, name(p, c)) for p in positions for c in channels]


def _chosen(path: Path, kind: str, choice: int | None, count: int) -> range:
    if choice is None:
        return range(count)
    if not 0 <= choice < count:
        raise InputError(f"{path} has {kind}s 0 to {count - 1}, not {choice}. Choose among them.")
    return range(choice, choice + 1)


def _read_sound(path: Path) -> tuple[np.ndarray, int]:
    info = limited_info(
        path, LONGEST_RESPONSE, "Check that it is an impulse response, and trim it."
    )
    channels = [read_audio(path, info.sampling_rate, channels=c) for c in range(info.num_channels)]
    return torch.stack(channels).numpy()[None], info.sampling_rate


def _read_sofa(path: Path) -> tuple[np.ndarray, int]:
    import h5py

    try:
        with h5py.File(path) as file:
            responses, rates = file["Data.IR"], np.unique(file["Data.SamplingRate"])
            if responses.ndim != 3 or len(rates) != 1 or not rates[0] >= 1:
                raise ValueError("it needs one sampling rate, and one source at each position")
            if responses.shape[2] > LONGEST_RESPONSE * rates[0]:
                raise ValueError(f"they last over the limit of {LONGEST_RESPONSE:g} s")
            return responses[:], round(rates[0])
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as SOFA impulse responses ({error}). Give a whole file of data "
            "type FIR, or export the responses as WAV."
        ) from error
