"""Reverberation by measured room responses, with no delay."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from lombard.acoustics.audio import audio_files, audio_info, read_audio, resample
from lombard.acoustics.convolution import Convolution
from lombard.acoustics.draws import digest, draw
from lombard.errors import InputError
from lombard.units import Seconds

LONGEST_RESPONSE: Seconds = 30.0
# What is kept before the direct path: a band-limited impulse rings on both sides of its peak.
_LEAD: Seconds = 0.005
# A reflection can be stronger than the direct path, which is the first to reach this share of it.
_DIRECT_SHARE = 0.25
_DIRECT_WIDTH: Seconds = 0.001


class Rooms:
    """Named impulse responses, each shifted so that its direct path has no delay."""

    def __init__(self, responses: Mapping[str, Tensor], sampling_rate: int) -> None:
        self.names = tuple(responses)
        self.sampling_rate = sampling_rate
        self._lead = round(_LEAD * sampling_rate)
        aligned = [self._align(*response) for response in responses.items()]
        self.fingerprint = digest(*(response.numpy() for response in aligned))
        self._convolve = Convolution(pad_sequence(aligned, batch_first=True), self._lead)

    @classmethod
    def read(cls, path: Path | str, sampling_rate: int) -> "Rooms":
        """Read a response, or every one under a folder. Of several channels, the first is used."""
        responses = {}
        for file in audio_files(path):
            info = audio_info(file)
            if info.duration > LONGEST_RESPONSE:
                raise InputError(
                    f"{file} lasts {info.duration:.0f} s, and a room response may last "
                    f"{LONGEST_RESPONSE:.0f} s. Check that it is an impulse response, and trim it."
                )
            # Averaging two microphones would make a comb filter that neither of them heard.
            response = read_audio(file, info.sampling_rate, channels=0)
            margin = round(_LEAD * info.sampling_rate) * (info.sampling_rate != sampling_rate)
            padded = pad(response, (margin, margin))
            responses[str(file)] = resample(padded, info.sampling_rate, sampling_rate)
        return cls(responses, sampling_rate)

    def __len__(self) -> int:
        return len(self.names)

    def draw(self, utterances: tuple[str, ...], context: str) -> np.ndarray:
        """The index of each utterance's response."""
        return draw(utterances, context, len(self))

    def reverberate(self, waveforms: Tensor, choices: np.ndarray) -> Tensor:
        """Convolve waveforms (B, T) with responses `choices` (B,), keeping the first T samples."""
        return self._convolve(waveforms, choices)

    def _align(self, name: str, response: Tensor) -> Tensor:
        """The response at a peak of 1, with its direct path at sample `_lead`."""
        magnitude = response.abs()
        if not magnitude.max() > 0:
            raise InputError(f"The room response {name} is silent. Use another file.")
        onset = int((magnitude >= _DIRECT_SHARE * magnitude.max()).nonzero()[0])
        width = round(_DIRECT_WIDTH * self.sampling_rate)
        direct = onset + int(magnitude[onset : onset + width].argmax())
        return pad(response / magnitude.max(), (self._lead, 0))[direct:].float()
