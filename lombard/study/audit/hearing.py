"""An audit's conditions, heard one after another and written as a run's folder."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from rich.console import Console
from rich.progress import track

from lombard.acoustics.noise import Partition
from lombard.analysis.glimpses import glimpse_percent
from lombard.analysis.scoring import score
from lombard.analysis.summary import UNADAPTED, summarise
from lombard.files import write_file
from lombard.language.numbers import spoken_forms
from lombard.report.build import Run, write_report
from lombard.report.examples import wav_bytes, write_example
from lombard.report.masking import GLIMPSE_COLUMNS, GLIMPSES_FILE
from lombard.report.results import RESULT_COLUMNS, write_results
from lombard.report.run import RunInfo
from lombard.report.spreadsheet import write_csv
from lombard.report.wording import snr_label
from lombard.study.audit.listeners import Listener
from lombard.study.keys import key_of
from lombard.study.parts import Part
from lombard.study.task import ONLY_TASK

REAL = "real"
_CPU = torch.device("cpu")


def run_conditions(
    listener: Listener, folder: Path, parts: list[Part], info: RunInfo, language: str, kept: Path
) -> Run:
    """Each finished condition is stored in `kept`. If it is stopped, those are reported."""
    rows, glimpses, finished = [], [], []
    try:
        for part in track(parts, "Testing", console=Console(stderr=True), transient=True):
            path = kept / f"{key_of(info.by_snr, part.name, part.snr)}.json"
            try:
                heard, seen = json.loads(path.read_bytes())
            except (FileNotFoundError, ValueError):
                heard, seen = _hear(listener, part, language)
                write_file(path, json.dumps([heard, seen]))
            example = part.example(rate := listener.sampling_rate).waveforms[0]
            write_example(folder, part.name, part.snr, wav_bytes(example.numpy(), rate))
            cell = (listener.name, part.name, "audio", ONLY_TASK, 0.0, UNADAPTED, part.snr, 0)
            rows += [(*cell, *row, "none", info.synthetic) for row in heard]
            glimpses += [(part.name, part.snr, *row) for row in seen]
            finished.append(f"{part.name} {snr_label(part.snr)}")
    finally:
        if rows:
            results = pd.DataFrame(rows, columns=list(RESULT_COLUMNS))
            write_results(folder, results)
            write_csv(folder / GLIMPSES_FILE, pd.DataFrame(glimpses, columns=list(GLIMPSE_COLUMNS)))
            replace(
                info,
                fingerprint=key_of(rows),
                notes=(*_offsets(results), *info.notes),
                systems=len(parts),
                finished_systems=tuple(finished),
            ).write(folder)
            run = write_report(folder)
    return run


def _hear(listener: Listener, part: Part, language: str) -> tuple[list[tuple], list[tuple]]:
    """Rows of speaker and utterance: with reference, hypothesis and score; and with glimpses."""
    members, rate = {each.id: each for each in part.utterances}, listener.sampling_rate
    rows, glimpses = [], []
    for batch, mixture in part.mixtures(Partition.TEST, rate, _CPU):
        waveforms = [w[:n] for w, n in zip(mixture.waveforms, mixture.lengths, strict=True)]
        names = [(members[name].speaker, name) for name in batch.utterances]
        if part.scene.noise is not None:
            shares = glimpse_percent(mixture, rate).tolist()
            glimpses += [(*own, *share) for own, share in zip(names, shares, strict=True)]
        for (speaker, name), text in zip(names, listener.hear(waveforms), strict=True):
            references = spoken_forms(" ".join(members[name].words), language)
            pairs = [(r, h) for r in references for h in spoken_forms(text, language)]
            said, heard = min(pairs, key=lambda pair: score(*pair).errors)
            rows.append((speaker, name, " ".join(said), " ".join(heard), *score(said, heard)))
    return rows, glimpses


def _offsets(results: pd.DataFrame) -> Iterator[str]:
    """Over utterances, so that it can be said of a single speaker too."""
    cells = summarise(results).set_index("test_condition")
    if REAL not in cells.index or len(cells) < 2:
        return
    halves = (cells["accuracy_high"] - cells["accuracy_low"]) / 2
    offsets = (cells["accuracy"] - cells.loc[REAL, "accuracy"]).drop(REAL).sort_values(key=abs)
    listed = (
        f"{n} {off:+.1f} ± {math.hypot(halves[n], halves[REAL]):.1f}" for n, off in offsets.items()
    )
    yield (
        f"Points by which each simulation is off, the closest first: {', '.join(listed)}. These "
        "95% margins are over utterances, and unpaired."
    )
