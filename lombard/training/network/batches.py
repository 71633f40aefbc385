"""Dry utterances in batches of like length. Their scenes are applied in the training step."""

import random
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from lhotse import CutSet
from lhotse.cut import Cut
from lhotse.dataset import DynamicBucketingSampler
from lightning import LightningDataModule
from torch import Tensor

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.scene import Scene
from lombard.corpora.corpus import Utterance
from lombard.corpora.loading import batch_of, load_waveform
from lombard.corpora.mouths import Mouths
from lombard.features.lips.mouth import Mouth
from lombard.features.streams import Streams
from lombard.training.trainer import rank_and_ranks

_BUCKETS, _BATCHES_IN_A_BUCKET = 10, 4


@dataclass(frozen=True, eq=False)
class Lesson:
    """Utterances that are heard in one scene."""

    scene: Scene
    trained: Sequence[Cut]
    held_out: Sequence[Cut]


class Batch(NamedTuple):
    scene: Scene
    utterances: list[Utterance]
    speech: SpeechBatch | None
    mouths: list[Mouth]
    weight: float  # Zero if this rank has no row of its own, and only keeps step with the others.
    size: int  # Over all the ranks.


class Batches(LightningDataModule):
    """Each rank takes its rows of every batch, so the ranks make one update together."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        streams: Streams,
        mouths: Mouths,
        seconds: float,
        seed: int,
        memory_bytes: float,
    ) -> None:
        super().__init__()
        self._lessons, self._streams, self._mouths = lessons, streams, mouths
        self._seconds, self._seed, self._spare_bytes = seconds, seed, memory_bytes
        cuts = [cut for each in lessons for cut in (*each.trained, *each.held_out)]
        self._utterances = {cut.id: Utterance.of(cut) for cut in cuts}
        self._kept: dict[str, tuple[Tensor, Any]] = {}

    def train_dataloader(self) -> "_Epoch":
        assert self.trainer is not None
        return _Epoch(self, self.plan(self.trainer.current_epoch))

    def val_dataloader(self) -> "_Epoch":
        return _Epoch(self, self.plan(0, held_out=True))

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, _: int) -> Batch:
        return batch._replace(speech=batch.speech and batch.speech.to(device))

    def plan(self, epoch: int, held_out: bool = False) -> list[tuple[Scene, list[Cut]]]:
        """The same for every rank, and after a restart."""
        with warnings.catch_warnings(action="ignore"):  # Lhotse's advice is for lazy manifests.
            batches = list(self._buckets(epoch, held_out))
        random.Random(f"{self._seed} {epoch}").shuffle(batches)
        return batches

    def _buckets(self, epoch: int, held_out: bool) -> Iterator[tuple[Scene, list[Cut]]]:
        for lesson in self._lessons:
            if cuts := lesson.held_out if held_out else lesson.trained:
                durations = sorted(cut.duration for cut in cuts)
                count = min(int(sum(durations) / self._seconds / _BATCHES_IN_A_BUCKET), _BUCKETS)
                bins = {durations[len(cuts) * n // count] for n in range(1, count)}
                sampler = DynamicBucketingSampler(
                    CutSet.from_cuts(cuts),
                    duration_bins=sorted(bins | {durations[-1] + 1}),
                    buffer_size=len(cuts) + 1,
                    max_duration=max(self._seconds, 2 * durations[-1]),
                    shuffle=True,
                    seed=self._seed,
                    world_size=1,
                    rank=0,
                )
                sampler.set_epoch(epoch)
                yield from ((lesson.scene, list(each)) for each in sampler)

    def load(self, scene: Scene, cuts: Sequence[Cut], rank: int = 0, ranks: int = 1) -> Batch:
        own = cuts[rank::ranks] or cuts[:1]
        utterances = [self._utterances[cut.id] for cut in own]
        waveforms, mouths = zip(*map(self._read, own), strict=True)
        speech = None
        if self._streams.modality.hears:
            speech = batch_of(utterances, waveforms, self._streams.front_end.sampling_rate)
        return Batch(scene, utterances, speech, list(mouths), float(rank < len(cuts)), len(cuts))

    def _read(self, cut: Cut) -> tuple[Tensor, Any]:
        if cut.id in self._kept:
            return self._kept[cut.id]
        modality, rate = self._streams.modality, self._streams.front_end.sampling_rate
        waveform = load_waveform(cut, rate) if modality.hears else torch.zeros(0)
        mouth = self._mouths[cut.id] if modality.sees else None
        self._spare_bytes -= waveform.nbytes + sum(each.nbytes for each in mouth or ())
        if self._spare_bytes > 0:
            self._kept[cut.id] = waveform, mouth
        return waveform, mouth


@dataclass(frozen=True)
class _Epoch:
    source: Batches
    plan: list[tuple[Scene, list[Cut]]]

    def __len__(self) -> int:
        return len(self.plan)

    def __iter__(self) -> Iterator[Batch]:
        return (self.source.load(*each, *rank_and_ranks()) for each in self.plan)
