"""The first stage of a scene, which makes its speakers raise their voices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.effort.profile import Change
from lombard.acoustics.effort.prosody import retime
from lombard.acoustics.effort.spectrum import reshape, spectral_tilt
from lombard.acoustics.levels import rms


@dataclass(frozen=True)
class RaisedVoices:
    """`changes` is by utterance. The work is done on the CPU, wherever the batch is."""

    changes: Mapping[str, Change]

    def __call__(self, batch: SpeechBatch) -> SpeechBatch:
        """Each utterance at its former level. The scene adds `gains`."""
        rate, waveforms, spans = batch.sampling_rate, [], []
        rows = (
            batch.utterances,
            batch.waveforms.cpu(),
            batch.lengths.tolist(),
            batch.level_spans.tolist(),
        )
        for name, padded, length, span in zip(*rows, strict=True):
            change, plain = self.changes[name], padded[:length]
            samples, before, after = retime(plain.numpy(), rate, change)
            tilt = spectral_tilt(plain, rate) + change.tilt
            waveforms.append(reshape(torch.from_numpy(samples), rate, change, tilt))
            spans.append(np.interp(span, before, after).round().astype(np.int64))
        raised = replace(
            batch,
            waveforms=pad_sequence(waveforms, batch_first=True),
            lengths=torch.tensor([len(each) for each in waveforms]),
            level_spans=torch.from_numpy(np.stack(spans)),
            lombard_gains=batch.lombard_gains.cpu(),
        ).to(batch.waveforms.device)
        former, present = (rms(b.waveforms, b.lengths, b.level_spans) for b in (batch, raised))
        raised.waveforms.mul_((former / present)[:, None])
        return raised

    def gains(self, batch: SpeechBatch) -> Tensor:
        decibels = torch.tensor([self.changes[name].gain for name in batch.utterances])
        return (10 ** (decibels / 20)).to(batch.waveforms.device, non_blocking=True)
