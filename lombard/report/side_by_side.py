"""Several studies on one page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lombard.analysis.summary import summarise_speakers
from lombard.errors import InputError
from lombard.files import write_file
from lombard.report.accuracy import accuracy_section, finite_columns
from lombard.report.build import REPORT_FILE, Run
from lombard.report.contrasts import Contrast, by_row, effect_sections
from lombard.report.export import FIGURES, TABLES, export
from lombard.report.merge import differing_settings
from lombard.report.page import write_page
from lombard.report.run import RUN_FILE
from lombard.report.sections import Section, Table
from lombard.report.tables import arrange
from lombard.report.wording import cautions, flat_settings, printable, provenance, row_label

_MARK = "compared.txt"
_PAIRING = "A run is paired with the first only where they test the same utterances and conditions."


def compare_runs(folders: Sequence[Path], out: Path) -> Path:
    """Write `out`/report.html with its exports. Each run is compared with the first."""
    runs = [Run.read(folder) for folder in folders]
    taken = [name for name in (RUN_FILE, REPORT_FILE, FIGURES, TABLES) if (out / name).exists()]
    if taken and not (out / _MARK).exists():
        raise InputError(f"{out} has its own {taken[0]}. Choose another folder for the comparison.")
    if len({(run.info.measure, run.info.by_snr) for run in runs}) > 1:
        raise InputError(
            "These runs score different words, or only some are by SNR, so one table cannot hold "
            "them. Report on each by itself."
        )
    mixed = len({provenance(run.info) for run in runs}) > 1
    names = [
        f"{number}: {folder.resolve().name}" + f" ({provenance(run.info)})" * mixed
        for number, (folder, run) in enumerate(zip(folders, runs, strict=True), start=1)
    ]
    info = replace(
        runs[0].info,
        synthetic=any(run.info.synthetic for run in runs),
        systems=sum(run.info.systems for run in runs),
        finished_systems=tuple(
            f"{n} {s}" for n, r in enumerate(runs) for s in r.info.finished_systems
        ),
    )

    def labelled(name: str, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(variant=(table["variant"] + f", run {name}").str.removeprefix(", "))

    summary = pd.concat(
        [
            labelled(name, arrange(run.info, run.summary))
            for name, run in zip(names, runs, strict=True)
        ],
        ignore_index=True,
    ).drop(columns="published", errors="ignore")
    sections = [
        accuracy_section(info, summary),
        *effect_sections(info, _contrasts(runs), finite_columns(summary)),
        Section("runs", "What differs", [_settings_table(runs, names), _PAIRING]),
    ]
    warnings = [
        f"{name}. {c}" for name, r in zip(names, runs, strict=True) for c in cautions(r.info)
    ]
    write_file(out / _MARK, "".join(f"{printable(name)}\n" for name in names))
    write_page(out / REPORT_FILE, "Runs side by side", provenance(info), warnings, sections)
    export(out, sections, provenance(info))
    return out / REPORT_FILE


def _contrasts(runs: Sequence[Run]) -> list[Contrast]:
    """Speakers of two corpora may share names, so only runs on one corpus are paired."""
    first, *others = (by_row(arrange(r.info, summarise_speakers(r.results))) for r in runs)
    found = []
    for number, (run, rows) in enumerate(zip(runs[1:], others, strict=True), start=2):
        tested = [{*r.results["utterance"]} for r in (run, runs[0])]
        if run.info.synthetic != runs[0].info.synthetic or tested[0] != tested[1]:
            continue
        # One system is compared with another whatever their names, or their modalities.
        single = len({key[0] for key in first}) == len({key[0] for key in rows}) == 1
        for key, accuracy in rows.items():
            base = (next(iter(first))[0], *key[1:]) if single else key
            base = next(iter(first)) if len(first) == len(rows) == 1 else base
            if base in first and (pair := accuracy.align(first[base], join="inner"))[0].size:
                against = f"run 1, {row_label(*base)}"
                found.append(Contrast(f"run {number}, {row_label(*key)}", against, *pair))
    return found


def _settings_table(runs: Sequence[Run], names: Sequence[str]) -> Table:
    flat = [flat_settings(run.info.settings) for run in runs]
    differing = differing_settings([run.info.settings for run in runs])
    rows = [[name, *(str(each.get(name, "")) for each in flat)] for name in differing]
    header = ["Setting", *names]
    data = pd.DataFrame(rows, columns=header)
    return Table("settings", "Settings that differ", header, rows, data, labels=len(header))
