import io
import math
import re

from rich.console import Console

from lombard.analysis.summary import summarise
from lombard.report.build import Run
from lombard.report.run import Published
from lombard.report.tables import annotate
from lombard.report.terminal import print_summary
from tests.report.planted import CONDITIONS, SNRS, make_info, make_results


def printed(results, encoding="utf-8", **changes):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    info, summary = annotate(make_info(**changes), summarise(results))
    print_summary(Run(None, info, results, summary), Console(file=stream, width=80))
    stream.seek(0)
    return stream.read()


def test_five_snrs_fit_80_columns_with_the_widest_intervals_and_published_figures():
    published = tuple(Published("plain", test, snr, 100) for test in CONDITIONS for snr in SNRS)
    text = printed(make_results().assign(errors=0), encoding="ascii", published=published)
    assert re.search(r"-12 dB.*-9 dB.*-6 dB.*-3 dB.* 0 dB", text)
    assert re.search(r"-> compensated(\W+80.4-100.0){5}", text)
    assert text.count("pub. 100.0") == 15
    assert "A paper, Table 1" in text
    assert "real speech" in text


def test_more_snrs_go_in_further_tables_and_no_figure_is_cut():
    results = make_results([*range(11), math.inf], ["plain"], synthetic=True)
    text = printed(results, systems=9)
    rows = [line.split()[1:] for line in text.splitlines() if line.startswith("plain")]
    assert [float(cell) for row in rows for cell in row] == [100 - 2.5 * n for n in range(12)]
    assert "…" not in text
    assert "clean" in text
    label = "synthetic speech, PARTIAL: 7 of 9 systems missing"
    assert " ".join(text.split()).count(label) == len(rows) == 3


def test_users_text_is_neither_markup_nor_an_escape_code():
    words = "[/b]:smile:"
    changes = {"title": words, "corpus": words, "measure": words, "notes": (words, "\x1b[2J")}
    text = printed(make_results([0], [words]), **changes)
    assert text.count(words) == 5
    assert "\x1b" not in text
