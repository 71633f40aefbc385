"""Joining the shards of one study into one run folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd

from lombard.analysis.summary import CELL, check_rows
from lombard.errors import InputError, name_some
from lombard.files import visible_files, write_file
from lombard.report.acoustics import ACOUSTICS_FILE, read_acoustics
from lombard.report.build import REPORT_FILE, SUMMARY_FILE
from lombard.report.examples import EXAMPLES
from lombard.report.export import FIGURES, TABLES
from lombard.report.masking import GLIMPSES_FILE, read_glimpses
from lombard.report.results import RESULTS_FILE, read_results, write_results
from lombard.report.run import RUN_FILE, RunInfo
from lombard.report.spreadsheet import write_csv
from lombard.report.wording import flat_settings, pair_label, snr_label

_TEST = [*CELL, "fold"]  # One system, tested in one condition.
_RERUN = "Leave one of them out, or run that shard again."


@dataclass(frozen=True)
class _Shard:
    folder: Path
    info: RunInfo
    results: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> "_Shard":
        info, results = RunInfo.read(folder), read_results(folder)
        if results.empty and info.finished_systems:
            raise InputError(
                f"{folder} has finished systems, but its {RESULTS_FILE} has no rows. "
                "Run that shard again."
            )
        check_rows(results)
        return cls(folder, info, results)


def merge_runs(folders: Sequence[Path], out: Path) -> RunInfo:
    """Write the run.json and results.csv of the shards together, ready for `write_report(out)`.

    A system that several shards hold counts once, provided that its rows agree. `out` may be one
    of the shards or an earlier merge, but no row that it holds is ever lost.
    """
    if not folders:
        raise InputError("There is nothing to merge. Name at least one run folder.")
    shards = [_Shard.read(folder) for folder in folders]
    _check_one_study(shards)
    results = _join_results(shards)
    info = _join_info([shard.info for shard in shards])
    ours = (out / RUN_FILE).exists()
    if others := [
        n
        for n in (SUMMARY_FILE, REPORT_FILE, FIGURES, TABLES, EXAMPLES)
        if (out / n).exists() and not ours
    ]:
        raise InputError(
            f"{out} is not a run's folder, and has {others[0]}. Choose another folder."
        )
    _check_replaceable(out, info, results)
    # In this order, an interruption cannot leave run.json claiming rows that are not there.
    write_results(out, results)
    for name, read in ((ACOUSTICS_FILE, read_acoustics), (GLIMPSES_FILE, read_glimpses)):
        if measured := [table for table in map(read, folders) if table is not None]:
            write_csv(out / name, pd.concat(measured).drop_duplicates())
    info.write(out)
    for folder in (each for each in folders if not each.samefile(out)):
        for example in visible_files(folder / EXAMPLES):
            write_file(out / EXAMPLES / example.name, example.read_bytes())
    return info


def _check_one_study(shards: Sequence[_Shard]) -> None:
    first = shards[0]
    for shard in shards:
        if _study(shard.info) != _study(first.info):
            differing = differing_settings([first.info.settings, shard.info.settings])
            hint = f" These settings differ: {name_some(differing)}." if differing else ""
            raise InputError(
                f"{first.folder} and {shard.folder} are not shards of one study: their "
                f"fingerprints or numbers of systems differ.{hint} Report on each by itself."
            )


def _study(info: RunInfo) -> tuple[str, int]:
    return info.fingerprint, info.systems


def _join_results(shards: Sequence[_Shard]) -> pd.DataFrame:
    tests: dict[tuple, tuple[Path, set[tuple]]] = {}
    systems: dict[str, Path] = {}
    for shard in shards:
        repeats_rows = False
        for test, rows in _rows_by_test(shard.results).items():
            if test not in tests:
                tests[test] = shard.folder, rows
                continue
            repeats_rows = True
            holder, held = tests[test]
            if rows != held:
                train, tested, *_, snr, fold = test
                raise InputError(
                    f"{holder} and {shard.folder} have different results for "
                    f"{pair_label(train, tested)}, {snr_label(snr)}, fold {fold}. {_RERUN}"
                )
        repeated = [name for name in shard.info.finished_systems if name in systems]
        if repeated and not repeats_rows:
            raise InputError(
                f"{systems[repeated[0]]} and {shard.folder} both finished {name_some(repeated)}, "
                f"but have different results. {_RERUN}"
            )
        systems.update(dict.fromkeys(shard.info.finished_systems, shard.folder))
    rows_of_all = chain.from_iterable(rows for _, rows in tests.values())
    return pd.DataFrame(sorted(rows_of_all), columns=shards[0].results.columns)


def _rows_by_test(results: pd.DataFrame) -> dict[tuple, set[tuple]]:
    tests: dict[tuple, set[tuple]] = {}
    for test, row in zip(_rows(results[_TEST]), _rows(results), strict=True):
        tests.setdefault(test, set()).add(row)
    return tests


def _rows(table: pd.DataFrame) -> Iterator[tuple]:
    return table.itertuples(index=False, name=None)


def _join_info(infos: Sequence[RunInfo]) -> RunInfo:
    notes = [note for info in infos for note in info.notes]
    for kind, differing in {
        "settings": differing_settings([info.settings for info in infos]),
        "versions": differing_settings([info.versions for info in infos]),
    }.items():
        if differing:
            notes.append(
                f"These {kind} differ between shards, and the first shard's are shown: "
                f"{', '.join(differing)}."
            )
    commands = [line for info in infos for line in info.command.splitlines()]
    return replace(
        infos[0],
        synthetic=any(info.synthetic for info in infos),
        command="\n".join(dict.fromkeys(commands)),
        left_out={name: reason for info in infos for name, reason in info.left_out.items()},
        notes=tuple(dict.fromkeys(notes)),
        finished_systems=tuple(sorted({name for info in infos for name in info.finished_systems})),
    )


def differing_settings(settings: Sequence[dict]) -> list[str]:
    first, *others = flat = [flat_settings(each) for each in settings]
    names = sorted(set(chain.from_iterable(flat)))
    return [name for name in names if any(other.get(name) != first.get(name) for other in others)]


def _check_replaceable(out: Path, info: RunInfo, results: pd.DataFrame) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder for the merged run.")
    other_study = (out / RUN_FILE).exists() and _study(RunInfo.read(out)) != _study(info)
    if other_study or (
        (out / RESULTS_FILE).exists() and not set(_rows(read_results(out))) <= set(_rows(results))
    ):
        raise InputError(
            f"{out} holds results that the merge would overwrite. Name another folder for the "
            "merged run or, if it is a shard of this study, list it among the runs."
        )
