import base64
import math
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

from lombard.analysis.summary import summarise
from lombard.report.build import write_report
from lombard.report.snr_figures import accuracy_figure
from lombard.report.tables import arrange
from tests.report.planted import make_info, make_results, write_run


class Page(HTMLParser):
    """The page's tags and text, the cells of each table row, and the text of each figure."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.text, self.rows, self.captions, self.figures = set(), "", [], [], []
        self.starts = {}
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.starts[tag] = len(self.text)
        if tag == "tr":
            self.rows.append([])
        if tag == "img":
            drawn = dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,")
            self.figures.append("".join(ElementTree.fromstring(base64.b64decode(drawn)).itertext()))

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        inside = " ".join(self.text[self.starts[tag] :].split())
        if tag in ("th", "td"):
            self.rows[-1].append(inside)
        if tag == "caption":
            self.captions.append(inside)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = write_run(tmp_path_factory.mktemp("run"))
    write_report(folder)
    return folder


def test_the_table_is_conditions_by_snr_with_published_figures_beside_ours(run):
    header, plain, lombard, compensated = Page(run).rows[:4]
    assert header[2:] == ["-12 dB", "-9 dB", "-6 dB", "-3 dB", "0 dB"]
    assert plain[:3] == ["plain", "plain", "100.0 80.4–100.0 published 45.6"]
    assert [cell.split()[0] for cell in lombard[2:]] == ["87.5", "85.0", "82.5", "80.0", "77.5"]
    assert "published" not in " ".join(plain[3:] + lombard + compensated)


def test_the_page_has_speakers_counts_and_what_is_needed_to_repeat_the_run(run):
    page = Page(run)
    assert ["s0", "100.0", "87.5", "87.5", "87.5", "87.5"] in page.rows
    assert [
        "plain",
        "lombard",
        "-12 dB",
        "40",
        "5",
        "4.2",
        "1.7",
        "20",
        "0",
        "13",
        "7",
        "0",
    ] in page.rows
    for text in (
        "A paper, Table 1",
        "Files left out: 1",
        "s14_unnamed",
        "no style in its name",
        "Two folds only.",
        "lombard train +experiment=lombard_mismatched",
        "model.gaussians1500",
        "torch2.11.0",
    ):
        assert text in page.text


def test_the_summary_file_has_the_accuracies_and_the_published_figures(run):
    summary = pd.read_csv(run / "summary.csv")
    assert summary["accuracy"].tolist() == [100 - 2.5 * wrong for wrong in range(15)]
    assert summary["published"].dropna().to_dict() == {0: 45.6}
    assert not summary[["synthetic", "partial"]].any(axis=None)


def test_a_whole_real_run_says_real_everywhere(run):
    page = Page(run)
    assert len(page.figures) == 4
    assert all("real speech" in text for text in page.captions + page.figures)
    assert "synthetic" not in page.text
    assert "PARTIAL" not in page.text


def test_writing_again_changes_nothing(run):
    before = [(run / name).read_bytes() for name in ("report.html", "summary.csv")]
    write_report(run)
    assert [(run / name).read_bytes() for name in ("report.html", "summary.csv")] == before


@pytest.mark.parametrize("rows_know", [True, False])
def test_a_partial_synthetic_run_says_so_everywhere(tmp_path, rows_know):
    results = make_results([0], ["plain"], synthetic=rows_know)
    write_report(write_run(tmp_path, results, synthetic=not rows_know, systems=5))
    page = Page(tmp_path)
    for text in page.captions + page.figures:
        assert "synthetic speech, PARTIAL: 3 of 5 systems missing" in text
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary[["synthetic", "partial", "missing_systems"]].values.tolist() == [[True, True, 3]]
    assert "published" not in summary


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(tmp_path):
    text = '=<script>x</script> {{ 1 }} $\\nonsense$ "雑音" &amp;'
    results = make_results([0, math.inf], [text]).assign(speaker=text)
    names = ("experiment", "title", "corpus", "measure", "command", "fingerprint")
    write_run(
        tmp_path,
        results,
        **dict.fromkeys(names, text),
        settings={text: text, "root": "caf\udce9"},
        versions={text: text},
        left_out={text: text, "caf\udce9": "not UTF-8"},
        notes=(text,),
    )
    write_report(tmp_path)
    page = Page(tmp_path)
    assert not page.tags & {"script", "link"}
    assert page.rows[1][1] == text
    assert sum(text in figure for figure in page.figures) == 3  # All but the confusions.
    assert set(pd.read_csv(tmp_path / "summary.csv")["test_condition"]) == {f"'{text}"}


def test_a_cell_that_was_not_run_is_not_filled_from_its_neighbour(tmp_path):
    results = make_results([-6, 0], ["plain", "lombard"]).iloc[20:]
    write_report(write_run(tmp_path, results))
    assert [cell[:4] for cell in Page(tmp_path).rows[1][2:]] == ["not ", "97.5"]


def test_clean_speech_is_drawn_apart_from_the_curve():
    summary = summarise(make_results([-7.5, 0, math.inf], ["plain"]))
    (axes,) = accuracy_figure(make_info(), arrange(make_info(), summary)).axes
    curve, points = axes.lines[:2]
    assert curve.get_xydata().tolist() == [[-7.5, 100], [0, 97.5]]
    clean = axes.get_xticklabels()[-1]
    assert clean.get_text() == "clean"
    assert points.get_xydata()[-1].tolist() == [clean.get_position()[0], 95]
    assert 0 < clean.get_position()[0] < axes.get_xlim()[1]
