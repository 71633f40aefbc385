"""Lombard synthesis on real GRID speech, on one core: `python -m benchmarks.synthesis`.

Each change is asked for, and then measured by `lombard analyze`, which aligns the audio afresh.
"""

import tempfile
from dataclasses import asdict, astuple, fields
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.measure import measure, real_data
from lombard.acoustics.audio import write_audio
from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.effort.profile import DEFAULT_PROFILE, Change
from lombard.acoustics.effort.voices import RaisedVoices
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.acoustics.scene import Mixture, Scene
from lombard.corpora.grid import prepare_grid
from lombard.corpora.loading import load_batch
from lombard.corpora.splits import apply_test_list
from lombard.study.analysing import analyse_corpus

TOLERANCES = Change(gain=0.5, pitch=0.3, tilt=0.3, f1=3, f2=3, vowels=6, consonants=4)
REQUESTS = Change(gain=6, pitch=3, tilt=2, f1=10, f2=5, vowels=20, consonants=10)
LEAST_SPEED = 100


def spoken_sentences(count: int) -> tuple[SpeechBatch, list[str]]:
    """Test sentences, on none of which the synthesis was calibrated."""
    root = real_data() / "grid"
    corpus = apply_test_list(prepare_grid(root, trim=True), root / "test.txt")
    chosen = [each for each in corpus.utterances if each.split is Partition.TEST]
    chosen = chosen[:: len(chosen) // count][:count]
    batch = load_batch([corpus.cuts_by_id[each.id] for each in chosen], 16000)
    return batch, [" ".join(each.words) for each in chosen]


def _raise(batch: SpeechBatch, change: Change) -> Mixture:
    voices = RaisedVoices(dict.fromkeys(batch.utterances, change))
    return Scene(Level.recorded, voices=voices)(batch, Partition.TEST)


def measured_change(batch: SpeechBatch, texts: list[str], change: Change) -> Change:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for style, sound in (("plain", batch), ("lombard", _raise(batch, change))):
            for row, text in enumerate(texts):
                path = Path(name, f"{style}{row}.wav")
                write_audio(path, sound.waveforms[row, : sound.lengths[row]], batch.sampling_rate)
                rows.append(
                    {"file": path, "text": text, "style": style, "speaker": "s1", "gender": "m"}
                )
        pd.DataFrame(rows).to_csv(Path(name, "table.csv"), index=False)
        return analyse_corpus(Path(name, "table.csv"), Path(name, "out")).profile.mean


def main() -> int:
    torch.set_num_threads(1)
    batch, texts = spoken_sentences(100)
    seconds = measure(lambda: _raise(batch, DEFAULT_PROFILE.mean), repeats=2).seconds
    speed = int(batch.lengths.sum()) / batch.sampling_rate / seconds
    print(f"{speed:.0f} times real time; the target is {LEAST_SPEED}.\n")
    print("| Asked for |", " | ".join(each.name for each in fields(Change)), "|")
    missed = speed < LEAST_SPEED
    for change in [*(Change(**{n: v}) for n, v in asdict(REQUESTS).items()), DEFAULT_PROFILE.mean]:
        found = astuple(measured_change(batch, texts, change))
        wrong = (np.abs(np.subtract(found, astuple(change))) > astuple(TOLERANCES)).any()
        asked = ", ".join(f"{name} {value:+g}" for name, value in asdict(change).items() if value)
        print(f"| {asked}{' MISSED' * int(wrong)} |", " | ".join(f"{v:+.1f}" for v in found), "|")
        missed |= wrong
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
