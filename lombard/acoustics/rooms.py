"""Reverberation by a set of room responses, with no delay."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lombard.acoustics.convolution import Convolution
from lombard.acoustics.draws import digest, draw
from lombard.acoustics.room.response import LEAD, SOFA_SUFFIX, Response, read_responses
from lombard.acoustics.sound_files import AUDIO_SUFFIXES, Sources, audio_files


def read_rooms(sources: Sources) -> list[Response]:
    """The first channel of each file, and of each position in a SOFA file."""
    files = audio_files(sources, AUDIO_SUFFIXES | {SOFA_SUFFIX})
    responses = [response for file in files for response in read_responses(file)]
    for response in responses:
        response.require_impulsive()
    return responses


class Rooms:
    """Impulse responses at one rate, each shifted so that its direct path has no delay."""

    def __init__(self, responses: Sequence[Response], sampling_rate: int) -> None:
        self.names = tuple(response.name for response in responses)
        self.sampling_rate = sampling_rate
        lead = round(LEAD * sampling_rate)
        aligned = [_aligned(response.at_rate(sampling_rate), lead) for response in responses]
        self.fingerprint = digest(*(response.numpy() for response in aligned))
        self._convolve = Convolution(pad_sequence(aligned, batch_first=True), lead)

    def __len__(self) -> int:
        return len(self.names)

    def draw(self, keys: tuple[str, ...], context: str) -> np.ndarray:
        """The index of each key's response."""
        return draw(keys, context, len(self))

    def reverberate(self, waveforms: Tensor, choices: np.ndarray) -> Tensor:
        """Convolve waveforms (B, T) with responses `choices` (B,), keeping the first T samples."""
        return self._convolve(waveforms, choices)


def _aligned(response: Response, lead: int) -> Tensor:
    """The response at a peak of 1, with its direct path at sample `lead`."""
    samples = np.pad(response.samples / np.abs(response.samples).max(), (lead, 0))
    return torch.from_numpy(samples[response.direct_path :]).float()
