import csv
import json
import math
from enum import Enum
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lombard.errors import InputError
from lombard.report.results import read_results, write_results
from lombard.report.run import Published, RunInfo
from tests.report.planted import make_info, make_results

FORMULAS = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "\r=a", "-12"]
AWKWARD = ["007", "null", "NA", "", " ", 'a, "b"', "صفر 零", "a\r\nb", "'em", "'=a", "''-", "1e5"]


def with_text(texts):
    results = make_results([0], ["plain"]).head(len(texts))
    return results.assign(speaker=texts, reference=texts, hypothesis=texts)


def cells(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def save(folder, rows, encoding="utf-8", **dialect):
    with (folder / "results.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


@pytest.mark.parametrize(
    "results",
    [with_text(FORMULAS + AWKWARD), make_results([-12, -7.5, 1 / 3, math.inf], synthetic=True)],
)
def test_results_round_trip(tmp_path, results):
    write_results(tmp_path, results)
    pd.testing.assert_frame_equal(read_results(tmp_path), results, check_exact=True)


@settings(deadline=None, max_examples=60)
@given(st.lists(st.text() | st.text("'=-\t\r\n \"a,"), min_size=1, max_size=20))
def test_any_text_round_trips(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("run")
    write_results(folder, with_text(texts))
    assert read_results(folder)["hypothesis"].tolist() == texts


def test_a_shard_with_no_rows_round_trips(tmp_path):
    write_results(tmp_path, pd.DataFrame())
    pd.testing.assert_frame_equal(read_results(tmp_path), make_results().head(0))


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    write_results(tmp_path, with_text(FORMULAS).assign(snr_db=-12.0))
    header, *rows = cells(tmp_path)
    assert [row[header.index("speaker")] for row in rows] == [f"'{text}" for text in FORMULAS]
    assert {row[header.index("snr_db")] for row in rows} == {"-12"}


def test_excel_and_plain_pandas_can_open_the_file(tmp_path):
    results = make_results([-12, math.inf])
    write_results(tmp_path, results)
    assert (tmp_path / "results.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "results.csv").drop(columns="checksum"),
        results.astype({"grammar_weight": int}),
    )


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    write_results(tmp_path, make_results())

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="csv: No space"):
        write_results(tmp_path, make_results([0]))
    pd.testing.assert_frame_equal(read_results(tmp_path), make_results())
    assert [path.name for path in tmp_path.iterdir()] == ["results.csv"]


def test_a_column_is_never_dropped_in_silence(tmp_path):
    with pytest.raises(ValueError, match="confidence"):
        write_results(tmp_path, make_results().assign(confidence=1))


def test_a_harmless_resave_reads_the_same(tmp_path):
    results = make_results([-0.0, -7.5, math.inf])
    write_results(tmp_path, results)
    respelt = {"False": "FALSE", "-0": "0", "2": "2.0"}
    rows = [[respelt.get(cell, cell) for cell in [*row[::-1], "remark"]] for row in cells(tmp_path)]
    save(tmp_path, [*rows, [""] * 14, []], quoting=csv.QUOTE_ALL, lineterminator="\n")
    pd.testing.assert_frame_equal(read_results(tmp_path), results)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("007", "7", "line 2 .* has changed"),
        ("صفر", "???", "line 3 .* has changed"),
        ("False", "FALSCH", "'FALSCH' is not a value for synthetic"),
        ("2", "2.5", "'2.5' is not a value for scored"),
        ("errors", "scored", "does not name scored, errors once"),
    ],
)
def test_values_that_a_spreadsheet_altered_are_refused(tmp_path, before, after, message):
    write_results(tmp_path, with_text(["007", "صفر"]))
    save(tmp_path, [[after if cell == before else cell for cell in row] for row in cells(tmp_path)])
    with pytest.raises(InputError, match=message):
        read_results(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"), [({"delimiter": ";"}, "commas"), ({"encoding": "cp1252"}, "UTF-8")]
)
def test_another_dialect_is_refused(tmp_path, options, message):
    write_results(tmp_path, with_text(["José"]))
    save(tmp_path, cells(tmp_path), **options)
    with pytest.raises(InputError, match=message):
        read_results(tmp_path)


def test_lost_rows_are_refused_until_the_checksums_are_deleted(tmp_path):
    write_results(tmp_path, make_results())
    save(tmp_path, cells(tmp_path)[:101])
    with pytest.raises(InputError, match=r"one of 300 rows, .* now has 100 .*delete the checksum"):
        read_results(tmp_path)
    save(tmp_path, [row[:-1] for row in cells(tmp_path)])
    pd.testing.assert_frame_equal(read_results(tmp_path), make_results().head(100))


def test_run_info_round_trips(tmp_path):
    info = make_info(title="雑音", published=(Published("all", "all", math.inf, 99.0),))
    info.write(tmp_path)
    assert RunInfo.read(tmp_path) == info


def test_run_info_is_strict_json(tmp_path):
    search = Enum("Search", ["builtin"])
    given = {"snrs": (0, math.inf), "root": Path("data"), "search": search.builtin}
    make_info(settings=given).write(tmp_path)
    stored = json.loads((tmp_path / "run.json").read_text(), parse_constant=pytest.fail)
    assert stored["settings"] == {"snrs": [0, "inf"], "root": "data", "search": "builtin"}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2.*Upgrade"),
        ('"title"', '"name"', "lacks 'title'"),
        ('"synthetic": false', '"synthetic": "no"', "synthetic cannot be 'no'"),
        ('"systems": 2', '"systems": 1', "more systems are finished"),
        ("}\n", "", "damaged"),
    ],
)
def test_newer_or_damaged_run_info_is_refused(tmp_path, before, after, message):
    make_info().write(tmp_path)
    path = tmp_path / "run.json"
    path.write_text(path.read_text().replace(before, after))
    with pytest.raises(InputError, match=message):
        RunInfo.read(tmp_path)


def test_a_folder_that_is_no_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="output folder of a run"):
        RunInfo.read(tmp_path)
    with pytest.raises(InputError, match="Cannot read"):
        read_results(tmp_path)
