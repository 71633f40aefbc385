"""Share utterances between jobs, and write their frames as Kaldi archives."""

import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

# One job's utterances: Kaldi's key to the caller's id. The keys ascend, as Kaldi's readers need,
# and have no white space, whatever the ids are.
Share = dict[str, str]


def share_out(
    groups: Iterable[list[str]], features: Mapping[str, np.ndarray], jobs: int
) -> list[Share]:
    """Deal whole groups of utterances to at most `jobs` jobs, with about equal frames in each."""
    sized = sorted((sum(len(features[name]) for name in group), sorted(group)) for group in groups)
    shares: list[Share] = [{} for _ in range(min(jobs, len(sized)))]
    frames = [0] * len(shares)
    for size, group in reversed(sized):
        job = frames.index(min(frames))
        frames[job] += size
        for name in group:
            shares[job][f"u{job}-{len(shares[job]):08d}"] = name
    return shares


def write_features(
    folder: Path, shares: list[Share], features: Mapping[str, np.ndarray], less_mean: bool = True
) -> None:
    """Write ``raw.JOB``: binary float32 matrices, by default each less its utterance's mean."""
    for job, share in enumerate(shares):
        with (folder / f"raw.{job}").open("wb") as archive:
            for key, name in share.items():
                frames = features[name] - less_mean * features[name].mean(axis=0, dtype=np.float64)
                rows, columns = frames.shape
                archive.write(f"{key} \0BFM ".encode() + struct.pack("<bibi", 4, rows, 4, columns))
                archive.write(frames.astype("<f4").tobytes())
