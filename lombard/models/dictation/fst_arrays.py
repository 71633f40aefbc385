"""An OpenFst transducer as arrays, by way of its file of type `const`, which is little else."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import kaldifst
import numpy as np

Fst = Any
ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("destination", "<i4")])
_STATE = np.dtype([("final", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("epsilons", "<u4", 2)])
# A magic number, two names, version, flags, properties, the start, and counts of states and arcs.
_HEADER = struct.Struct("<ii5si8siiQqqq")
_MAGIC, _VERSION, _EXPANDED = 2125659606, 2, 1


class FstArrays(NamedTuple):
    start: int
    finals: np.ndarray  # (states,) costs; inf if a state is not final
    sources: np.ndarray  # (arcs,)
    arcs: np.ndarray  # (arcs,) of `ARC`

    @classmethod
    def of(cls, fst: Fst, scratch: Path) -> "FstArrays":
        if not kaldifst.StdConstFst(fst).write(str(scratch)):
            raise OSError(f"Cannot write {scratch}. Check that its disk has space.")
        with scratch.open("rb") as file:
            *_, start, num_states, num_arcs = _HEADER.unpack(file.read(_HEADER.size))
            states, arcs = np.fromfile(file, _STATE, num_states), np.fromfile(file, ARC, num_arcs)
        return cls(start, states["final"], np.arange(num_states).repeat(states["arcs"]), arcs)

    def write(self, path: Path) -> None:
        """For `kaldifst.StdConstFst.read`."""
        states = np.zeros(len(self.finals), _STATE)
        states["final"], states["arcs"] = (
            self.finals,
            np.bincount(self.sources, minlength=len(states)),
        )
        states["first"] = states["arcs"].cumsum() - states["arcs"]
        for column, side in enumerate(("input", "output")):
            states["epsilons"][:, column] = np.bincount(
                self.sources[self.arcs[side] == 0], minlength=len(states)
            )
        sizes = self.start, len(states), len(self.arcs)
        with path.open("wb") as file:
            file.write(
                _HEADER.pack(_MAGIC, 5, b"const", 8, b"standard", _VERSION, 0, _EXPANDED, *sizes)
            )
            file.write(states.data)
            file.write(self.arcs[self.sources.argsort(kind="stable")].data)
