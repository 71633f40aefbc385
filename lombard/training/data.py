"""A training set in blocks, of which those that do not fit the memory budget wait on disk."""

import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from lightning import LightningDataModule
from torch import Tensor

from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.layout import Layout
from lombard.models.alignment import Alignment
from lombard.models.gmm.mixtures import Groups
from lombard.models.graphs.states import StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.vocabulary import Vocabulary
from lombard.training.options import OVERHEAD_BYTES, UTTERANCE_BYTES

Value = TypeVar("Value")
FrameReader = Callable[[Sequence[int]], Frames]

# For each channel of a frame, a block takes this much at rest, and this much more while in use.
_KEPT_BYTES, _WORKING_BYTES = 16, 40
_WORKING_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Each sequence has an entry for every utterance, and none is too short for its words."""

    vocabulary: Vocabulary
    transcripts: Sequence[tuple[str, ...]]
    speakers: Sequence[str]
    lengths: Sequence[int]
    layout: Layout
    graphs: StateGraphs  # of at least these transcripts
    graph_index: Sequence[int]
    read: FrameReader
    read_dry: FrameReader  # The same utterances without noise or room.
    dry_layout: Layout  # Lips start from dry sound, which has other columns.
    read_lips: FrameReader | None = None  # A second stream, frame for frame.


class Slot(Generic[Value]):
    """A value in memory or, given a folder, in a file that is mapped while it is in use."""

    def __init__(self, folder: Path | None) -> None:
        self._path = None if folder is None else folder / uuid.uuid4().hex
        self._values: list[Value] = []

    def get(self) -> Value:
        if self._path is None:
            return self._values[0]
        # Only this process wrote the file, in a private folder.
        return torch.load(self._path, mmap=True, weights_only=False)

    def set(self, value: Value) -> None:
        self.clear()
        if self._path is None:
            self._values.append(value)
        else:
            try:
                torch.save(value, self._path)
            except RuntimeError as error:  # How PyTorch says that a disk is full.
                raise OSError(f"cannot write {self._path}") from error

    def clear(self) -> None:
        self._values.clear()
        if self._path is not None:
            self._path.unlink(missing_ok=True)


class Block:
    """Some utterances, and what the recipe has so far made of them."""

    def __init__(
        self,
        source: TrainingSet,
        members: list[int],
        speakers: Tensor,
        device: torch.device,
        folder: Path | None,
    ) -> None:
        self.source, self.members, self.speakers, self.device = source, members, speakers, device
        self.frames = Slot[Frames](folder)  # As the current model reads them.
        self.unadapted = Slot[Frames](folder)
        self.tied = Slot[TiedGraphs](folder)
        self.alignment = Slot[Alignment](folder)
        self.dry_contexts = Slot[Tensor](folder)  # Of each frame, kept for a stream of lips.
        self.states = Slot[Tensor](folder)  # The tied state of each frame.
        self.groups = Slot[Groups](folder)

    def read(self, dry: bool = False) -> Frames:
        return (self.source.read_dry if dry else self.source.read)(self.members).to(self.device)

    def read_lips(self) -> Frames:
        assert self.source.read_lips is not None
        return self.source.read_lips(self.members).to(self.device)

    def graphs(self) -> StateGraphs:
        index = torch.tensor([self.source.graph_index[member] for member in self.members])
        return self.source.graphs.select(index).to(self.device)

    def assign(self, states: Tensor, num_states: int) -> None:
        self.states.set(states)
        self.groups.set(Groups.of(states, num_states))


class Blocks(LightningDataModule):
    """One rank's share of a training set. Every rank has as many blocks as the others."""

    def __init__(
        self,
        source: TrainingSet,
        device: torch.device,
        memory_bytes: float,
        scratch: Path,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        super().__init__()
        self.source, self.device = source, device
        numbers = {name: number for number, name in enumerate(sorted(set(source.speakers)))}
        speakers = torch.tensor([numbers[name] for name in source.speakers])
        order, lengths = speakers.argsort(stable=True), torch.tensor(source.lengths)
        self.speaker_frames = torch.bincount(speakers, lengths.double())
        needed = OVERHEAD_BYTES + UTTERANCE_BYTES * len(lengths)
        if memory_bytes <= needed:
            raise InputError(
                f"{len(lengths):,} utterances need more than {needed / 1e9:.1f} GB, even with "
                "their frames on disk. Raise `memory_gb`."
            )
        room = (memory_bytes - needed) / source.layout.channels
        block_frames = _WORKING_SHARE * room / _WORKING_BYTES
        count = ranks * math.ceil(int(lengths.sum()) / block_frames / ranks)
        if len(order) < count:
            raise InputError(
                f"{len(order)} training utterances cannot be divided into {count} blocks. "
                "Use fewer `trainer.devices`, or a larger `memory_gb`."
            )
        self.blocks: list[Block] = []
        spare_frames = (1 - _WORKING_SHARE) * room / _KEPT_BYTES
        for members in _divide(order, lengths[order], count)[rank::ranks]:
            spare_frames -= int(lengths[members].sum())
            folder = None if spare_frames >= 0 else scratch
            self.blocks.append(Block(source, members.tolist(), speakers[members], device, folder))

    def train_dataloader(self) -> list[int]:
        return list(range(len(self.blocks)))


def _divide(items: Tensor, sizes: Tensor, count: int) -> tuple[Tensor, ...]:
    """`count` runs of about equal total size, none of them empty."""
    steps = torch.arange(1, count)
    cuts = torch.searchsorted(sizes.cumsum(0), steps * sizes.sum() // count)
    return items.tensor_split((cuts - steps).clamp(0, len(items) - count).cummax(0).values + steps)
