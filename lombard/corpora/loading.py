"""From cuts to waveforms."""

from collections.abc import Sequence
from pathlib import Path

import torch
from lhotse import MonoCut, MultiCut
from lhotse.cut import Cut
from lhotse.utils import to_list
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lombard.acoustics.audio import read_audio
from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.resampling import resample
from lombard.corpora.corpus import Style, Utterance, headerless_of
from lombard.errors import InputError


def plain_file(cut: Cut) -> tuple[Path, list[int]] | None:
    """The file that holds the cut's samples as they are, and which of its channels; or None."""
    if not isinstance(cut, MonoCut | MultiCut) or not cut.has_recording:
        return None
    if cut.recording.transforms:
        return None
    wanted = to_list(cut.channel)
    for source in cut.recording.sources:
        if source.type == "file" and set(wanted) <= set(source.channels):
            return Path(source.source), [source.channels.index(channel) for channel in wanted]
    return None


def load_waveform(cut: Cut, sampling_rate: int) -> Tensor:
    """The mean of the cut's channels at `sampling_rate`: float32, (samples,)."""
    if file := plain_file(cut):
        path, channels = file
        return read_audio(
            path,
            sampling_rate,
            start=cut.start,
            duration=cut.duration,
            channels=channels,
            headerless=headerless_of(cut),
        )
    try:
        samples = cut.load_audio()
    except Exception as error:  # Lhotse passes on whatever its back ends and commands raise.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Lhotse cannot load {cut.id}: {cause} Check its sources.") from error
    if samples is None or samples.size == 0:
        raise InputError(f"{cut.id} has no audio. Give its cut a recording.")
    waveform = torch.as_tensor(samples, dtype=torch.float32).mean(0)
    if not waveform.isfinite().all():
        raise InputError(f"{cut.id} has samples that are not finite. Replace its recording.")
    return resample(waveform, cut.sampling_rate, sampling_rate)


def level_span(utterance: Utterance, length: int, sampling_rate: int) -> tuple[int, int]:
    """The samples, of `length`, over which the utterance's level is measured."""
    if utterance.speech_span is None:
        return 0, length
    start, end = (round(time * sampling_rate) for time in utterance.speech_span)
    return min(start, length), min(end, length)


def load_batch(cuts: Sequence[Cut], sampling_rate: int) -> SpeechBatch:
    """Load cuts into one zero-padded batch. Lombard cuts must have been measured."""
    waveforms = [load_waveform(cut, sampling_rate) for cut in cuts]
    return batch_of([Utterance.of(cut) for cut in cuts], waveforms, sampling_rate)


def batch_of(
    utterances: Sequence[Utterance], waveforms: Sequence[Tensor], sampling_rate: int
) -> SpeechBatch:
    gains = [_gain(utterance) for utterance in utterances]
    lengths = [len(waveform) for waveform in waveforms]
    spans = [
        level_span(utterance, length, sampling_rate)
        for utterance, length in zip(utterances, lengths, strict=True)
    ]
    return SpeechBatch(
        waveforms=pad_sequence(list(waveforms), batch_first=True),
        lengths=torch.tensor(lengths, dtype=torch.int64),
        utterances=tuple(utterance.id for utterance in utterances),
        level_spans=torch.tensor(spans, dtype=torch.int64),
        lombard_gains=torch.tensor(gains, dtype=torch.float32),
        sampling_rate=sampling_rate,
    )


def _gain(utterance: Utterance) -> float:
    if utterance.lombard_gain is not None:
        return utterance.lombard_gain
    if utterance.style is Style.lombard:
        # A default of 1 would quietly turn Lombard speech into compensated Lombard speech.
        raise InputError(f"{utterance.id} has no Lombard gain yet. Call `measure_corpus` first.")
    return 1.0
