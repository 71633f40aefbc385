"""Segmental A-weighted SNR: measured from speech and noise apart, or estimated from their sum."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from lombard.acoustics.audio import read_audio
from lombard.acoustics.draws import ranks
from lombard.acoustics.levels import flat_share
from lombard.acoustics.sound_files import Sources, audio_files
from lombard.acoustics.weighting import FRAME, a_weighted_frames
from lombard.errors import InputError, require_between
from lombard.units import Decibels, Seconds

# A frame holds speech if it comes this near to the utterance's loudest.
SPEECH_RANGE: Decibels = 15.0
_TINY = 1e-30
_MOST_CLIPPED = 0.005  # Of the samples; fewer hardly change the power.
_SHORTEST: Seconds = 0.4
_QUIET_SHARE = 0.2
_PAUSE_RANGE: Decibels = 4.0
_DIGITAL_SILENCE: Decibels = 90.0  # Below the loudest frame.
# Steady noise wavers, so a frame holds speech only if it has this much more than the noise's mean.
_LEAST_EXCESS = 0.5
_LONGEST_STRETCH: Seconds = 10.0


def segmental_snr(speech: Tensor, noise: Tensor, lengths: Tensor, sampling_rate: int) -> Tensor:
    """In dB(A), (B,): the mean of 10 log10(speech / noise) over the frames that hold speech.

    Both are (B, T). Pauses and padding do not count, so the figure does not depend on them.
    """
    spoken, inside = a_weighted_frames(speech, lengths, sampling_rate)
    return _mean_ratio(spoken * inside, a_weighted_frames(noise, lengths, sampling_rate)[0])


def _mean_ratio(speech: Tensor, noise: Tensor) -> Tensor:
    active = speech >= speech.amax(-1, keepdim=True) * 10 ** (-SPEECH_RANGE / 10)
    decibels = 10 * (speech.clamp(min=_TINY).log10() - noise.clamp(min=_TINY).log10())
    return (decibels * active).sum(-1) / active.sum(-1)


def estimate_snr(waveform: Tensor, sampling_rate: int, name: str = "The recording") -> Decibels:
    """`segmental_snr` of one noisy utterance (T,), taking its quietest frames for the noise.

    At least a quarter of it must be pauses.
    """
    powers = a_weighted_frames(waveform[None], torch.tensor([len(waveform)]), sampling_rate)[0][0]
    # Digital silence is padding, and so are the frames that reach into it.
    empty = (powers <= powers.max() * 10 ** (-_DIGITAL_SILENCE / 10)).float()[None]
    powers = powers[torch.nn.functional.max_pool1d(empty, 5, 1, 2)[0] == 0]
    if len(powers) * FRAME / 2 < _SHORTEST - FRAME:
        raise InputError(
            f"{name} is silent, or has less than {_SHORTEST} s of sound, so it has no SNR. Give "
            "speech with its pauses."
        )
    if flat_share(waveform.cpu().numpy()) > _MOST_CLIPPED:
        raise InputError(f"{name} is clipped, so its SNR would be false. Leave it out.")
    noise = powers[powers <= powers.quantile(_QUIET_SHARE) * 10 ** (_PAUSE_RANGE / 10)].mean()
    speech = powers - noise
    snr = float(_mean_ratio(speech * (speech > _LEAST_EXCESS * noise), noise))
    if snr < 0:
        raise InputError(
            f"No speech stands out of the noise in {name}, so its SNR cannot be estimated. Leave "
            "it out, or give the SNR as a number."
        )
    return snr


def estimate_files(sources: Sources, sampling_rate: int = 16000) -> dict[str, Decibels]:
    """The blind SNR of each recording; of a long one, that of each 10 s in turn."""
    found = {}
    for file in audio_files(sources):
        waveform = read_audio(file, sampling_rate)
        parts = waveform.tensor_split(
            max(round(len(waveform) / sampling_rate / _LONGEST_STRETCH), 1)
        )
        for number, part in enumerate(parts):
            name = f"{file}" + f" (part {number + 1} of {len(parts)})" * (len(parts) > 1)
            found[name] = estimate_snr(part, sampling_rate, name)
    return found


@dataclass(frozen=True)
class SnrStatistics:
    """The mean and standard deviation, over utterances, of segmental A-weighted SNR."""

    mean: Decibels
    spread: Decibels = 0.0

    def __post_init__(self) -> None:
        require_between("snr", self.mean, -100, 200)
        require_between("spread", self.spread, 0, 50)

    @classmethod
    def of(cls, snrs: Iterable[Decibels]) -> "SnrStatistics":
        """Rounded, so that what is planned from them does not turn on the last bit."""
        values = np.array(list(snrs))
        return cls(round(float(values.mean()), 2), round(float(values.std()), 2))

    def share_out(self, utterances: Sequence[str], context: str) -> dict[str, Decibels]:
        """Normal quantiles in a random order, so that even a small corpus has these statistics."""
        scores = ndtri((ranks(utterances, context) + 0.5) / len(utterances))
        snrs = self.mean + self.spread * scores / (scores.std() or 1)
        return dict(zip(utterances, snrs.tolist(), strict=True))
