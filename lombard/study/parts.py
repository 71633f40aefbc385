"""A condition's utterances in one scene, and what they sound like there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from lhotse import CutSet
from lhotse.cut import Cut
from lhotse.dataset import SimpleCutSampler

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.noise import Partition
from lombard.acoustics.scene import Mixture, Scene
from lombard.analysis.glimpses import glimpse_percent
from lombard.corpora.corpus import Utterance
from lombard.corpora.loading import load_batch
from lombard.units import Decibels

_SECONDS_AT_ONCE = {"cpu": 80.0, "cuda": 800.0}


@dataclass(frozen=True, eq=False)
class Part:
    """A condition's utterances in one scene. A mix has several parts."""

    name: str
    utterances: tuple[Utterance, ...]
    cuts: tuple[Cut, ...]
    scene: Scene
    snr: Decibels  # The mean that is planned; inf if no noise is added.
    description: str

    def mixtures(
        self, partition: Partition, sampling_rate: int, device: torch.device
    ) -> Iterator[tuple[SpeechBatch, Mixture]]:
        by_length = CutSet.from_cuts(sorted(self.cuts, key=lambda cut: -cut.duration))
        # The rank is given, or Lhotse would split the cuts among a DDP group and pad with copies.
        sampler = SimpleCutSampler(
            by_length, max_duration=_SECONDS_AT_ONCE[device.type], world_size=1, rank=0
        )
        for cuts in sampler:
            batch = load_batch(list(cuts), sampling_rate).to(device)
            yield batch, self.scene(batch, partition)

    def example(self, sampling_rate: int) -> Mixture:
        """As tested. Conditions that hold the same sentences show the same one."""
        _, cut = min(
            zip(self.utterances, self.cuts, strict=True),
            key=lambda p: (p[0].speaker, p[0].words, p[0].id),
        )
        return self.scene(load_batch([cut], sampling_rate), Partition.TEST)


def members_of(parts: Iterable[Part]) -> list[Utterance]:
    return [each for part in parts for each in part.utterances]


def describe(parts: Sequence[Part]) -> str:
    if len(parts) == 1:
        return parts[0].description
    total = len(members_of(parts))
    return " ".join(f"{len(part.utterances) / total:.0%}: {part.description}" for part in parts)


def measure_glimpses(
    parts: Sequence[Part], gains: Sequence[Decibels], rate: int, device: torch.device
) -> Iterator[tuple[str, list[float]]]:
    """Each tested utterance's glimpse proportion, at each of these gains in SNR."""
    for part in parts:
        for batch, mixture in part.mixtures(Partition.TEST, rate, device):
            percent = glimpse_percent(mixture, rate, gains)
            yield from zip(batch.utterances, percent.tolist(), strict=True)
