"""Simulate and extract a condition once, into a file from which every fold reads its share."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from lombard.acoustics.noise import Partition
from lombard.features.frames import Frames
from lombard.features.front_end import FrontEnd
from lombard.files import atomic_write, write_file
from lombard.study.parts import Part, members_of

_FLOAT_BYTES = 4


@dataclass(frozen=True, eq=False)
class Extraction:
    """`path` holds float32 frames end to end, and its index, written last, says whose they are."""

    parts: Sequence[Part]
    partition: Partition
    front_end: FrontEnd
    path: Path

    @property
    def seconds(self) -> float:
        return sum(each.duration for each in members_of(self.parts))

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        return round(self.seconds / self.front_end.analysis.frame_shift) * self._frame_bytes

    def is_done(self) -> bool:
        return self._index_path.is_file() and self.path.is_file()

    def is_whole(self) -> bool:
        try:
            index = json.loads(self._index_path.read_bytes())
        except ValueError:
            return False
        return self.path.stat().st_size == self._frame_bytes * sum(n for _, n in index.values())

    def run(self, device: torch.device, advance: Callable[[float], None]) -> None:
        """`advance` is told the seconds of speech in each batch."""
        index, written = {}, 0
        self._index_path.unlink(missing_ok=True)
        with atomic_write(self.path) as partial, partial.open("wb") as file:
            rate = self.front_end.sampling_rate
            for batch, mixture in chain.from_iterable(
                part.mixtures(self.partition, rate, device) for part in self.parts
            ):
                frames = self.front_end(mixture.waveforms, mixture.lengths)
                file.write(frames.values.cpu().numpy().tobytes())  # `tofile` hides the errors.
                for name, length in zip(batch.utterances, frames.lengths.tolist(), strict=True):
                    index[name], written = (written, length), written + length
                advance(int(batch.lengths.sum()) / rate)
        write_file(self._index_path, json.dumps(index))

    def length(self, utterance: str) -> int:
        return self._index[utterance][1]

    def read(self, utterances: Sequence[str]) -> Frames:
        lengths = torch.tensor([self.length(name) for name in utterances], dtype=torch.int64)
        shape = (int(lengths.sum()), self.front_end.analysis.dimension)
        frames = Frames(torch.from_numpy(np.empty(shape, np.float32)), lengths)
        with self.path.open("rb", buffering=0) as file:
            for name, own in zip(utterances, frames.split(), strict=True):
                file.seek(self._index[name][0] * self._frame_bytes)
                if file.readinto(own.numpy().data) != own.nbytes:
                    raise OSError(f"The cached {self.path} is truncated. Delete it and run again.")
        return frames

    @property
    def _frame_bytes(self) -> int:
        return _FLOAT_BYTES * self.front_end.analysis.dimension

    @property
    def _index_path(self) -> Path:
        return self.path.with_suffix(".json")

    @cached_property
    def _index(self) -> dict[str, tuple[int, int]]:
        return json.loads(self._index_path.read_text(encoding="utf-8"))
