import gzip
import math

import kaldifst
import numpy as np
import pytest

from lombard.corpora.demo.language import invent_sentences
from lombard.errors import InputError
from lombard.language.lexicon import load_lexicon
from lombard.language.ngram import END, START, read_arpa
from lombard.language.ngram_files import load_ngrams
from lombard.language.ngram_training import train_ngrams
from lombard.models.dictation import ngram_graph
from lombard.models.dictation.ngram_graph import word_fst

ARPA = """A note before the data.

\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.6\t</s>
-0.4\tGO\t-0.25
-0.7\tstop

\\2-grams:
-0.1\t<s> GO
-0.2\tGO </s>

\\end\\
"""


def read(tmp_path, text):
    (tmp_path / "lm.arpa").write_text(text, newline="")
    return read_arpa(tmp_path / "lm.arpa")


def graph_log10(graph, words, sentence):
    """Of the best path that writes the sentence."""
    wanted = kaldifst.make_linear_acceptor([words.index(word) for word in sentence])
    best = kaldifst.shortest_path(kaldifst.compose(graph, wanted, match_side="right"))
    return -kaldifst.get_linear_symbol_sequence(best)[3].value / math.log(10)


def defined_log10(path, sentence):
    """The definition, straight from the file's lines."""
    entries = {}
    for line in path.read_text().partition("\\1-grams:")[2].lower().splitlines():
        if line.startswith("-"):
            value, *rest = line.split()
            weight = float(rest.pop()) if rest[-1][-1].isdigit() else 0.0
            entries[tuple(rest)] = float(value), weight

    def chance(ngram):
        if ngram in entries:
            return entries[ngram][0]
        return entries.get(ngram[:-1], (0, 0))[1] + chance(ngram[1:])

    padded = ("<s>", *sentence, "</s>")
    return sum(chance(padded[max(n - 2, 0) : n + 1]) for n in range(1, len(padded)))


@pytest.mark.parametrize("text", [ARPA, "\ufeff" + ARPA.replace("\n", "\r\n").replace("\t", "  ")])
def test_probabilities_back_off_as_the_format_says(tmp_path, text):
    model = read(tmp_path, text)
    assert model.words == ("go", "stop")
    assert model.sentence_log10(["go"]) == pytest.approx(-0.3)
    assert model.sentence_log10(["stop", "go", "go"]) == pytest.approx(-1.2 - 0.4 - 0.65 - 0.2)


def test_punctuation_is_no_word_but_an_abbreviation_keeps_its_stops(tmp_path):
    assert read(tmp_path, ARPA.replace("stop", "、")).words == ("go",)
    (tmp_path / "words.txt").write_text("U.S. y uw eh s\ngo g ow\n")
    words = read(tmp_path, ARPA.replace("stop", "U.S.")).words
    assert list(load_lexicon(str(tmp_path / "words.txt"), words)) == ["go", "u.s."]


def test_a_model_is_written_and_read_back_whole(tmp_path):
    model = read(tmp_path, ARPA)
    for name in ("again.arpa", "again.arpa.gz"):
        model.write(tmp_path / name)
        again = read_arpa(tmp_path / name)
        assert (again.probabilities, again.backoffs) == (model.probabilities, model.backoffs)


def test_a_file_cut_off_anywhere_is_refused(tmp_path):
    for length in range(len(ARPA) - 2):
        with pytest.raises(InputError, match="whole ARPA file"):
            read(tmp_path, ARPA[:length])
    (tmp_path / "lm.gz").write_bytes(gzip.compress(ARPA.encode())[:-30])
    with pytest.raises(InputError, match="whole ARPA file"):
        read_arpa(tmp_path / "lm.gz")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.7\tstop\n", "", "promises 4 1-grams, and has 3"),
        ("stop", "go", "repeats `go`"),
        ("-0.7", "0.7", "line 11"),
        ("-0.7", "nan", "line 11"),
        ("2=2", "2=99999999", "must be pruned"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, ARPA.replace(old, new))


@pytest.fixture(scope="module")
def turtle(real_data):
    path = real_data / "language/sphinx/turtle.lm"
    model, rng = read_arpa(path), np.random.default_rng(0)
    seen = [[w for w in g if w not in (START, END)] for g in model.probabilities if len(g) == 3]
    drawn = [[str(w) for w in rng.choice(model.words, rng.integers(1, 7))] for _ in range(100)]
    return path, model, [*seen, *drawn, *(a + b for a, b in zip(seen, seen[::-1], strict=True))]


def test_the_graph_of_a_real_trigram_gives_the_files_probabilities(turtle):
    path, model, sentences = turtle
    words = ("", *model.words)
    graph = word_fst(model, words)
    for sentence in sentences:
        expected = defined_log10(path, sentence)
        assert model.sentence_log10(sentence) == pytest.approx(expected)
        assert graph_log10(graph, words, sentence) == pytest.approx(expected, abs=1e-4)


def test_a_graph_with_back_off_arcs_never_gives_less(turtle, monkeypatch):
    path, model, sentences = turtle
    monkeypatch.setattr(ngram_graph, "MOST_EXACT_ARCS", 0)
    words = ("", *model.words)
    graph = word_fst(model, words)
    excess = np.array([graph_log10(graph, words, s) - defined_log10(path, s) for s in sentences])
    assert excess.min() > -1e-4
    assert np.mean(excess < 1e-4) > 0.8


def test_the_insertion_penalty_is_paid_for_each_word(tmp_path):
    model, words, sentence = read(tmp_path, ARPA), ("", "go", "stop"), ["go", "stop", "go"]
    plain, taxed = (graph_log10(word_fst(model, words, p), words, sentence) for p in (0, 2))
    assert plain - taxed == pytest.approx(6 / math.log(10))


def test_a_trained_model_sums_to_one_and_learns_the_dependence():
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(60)]
    model = train_ngrams(invent_sentences(words, 3000, rng), words=50)
    assert (len(model.words), model.order) == (50, 3)
    for history in ((START,), ("w0", "w1"), ("w49", "w48")):
        total = sum(10 ** model.log10(history, w) for w in (*model.words, END, "<unk>"))
        assert total == pytest.approx(1, abs=1e-3)
    fresh = [each for each in invent_sentences(words, 200, rng) if set(each) <= set(model.words)]
    forwards, backwards = (sum(model.sentence_log10(s[::step]) for s in fresh) for step in (1, -1))
    assert forwards > backwards + 100


@pytest.mark.parametrize("text", ["", "go\n", "Go left.\nGo right!\n"])
def test_a_text_too_small_for_a_model_is_refused(tmp_path, text):
    (tmp_path / "text.txt").write_text(text)
    with pytest.raises(InputError, match=r"too small|no words"):
        load_ngrams(tmp_path / "text.txt")


def test_a_text_that_only_repeats_gives_a_model_that_allows_it(tmp_path):
    (tmp_path / "text.txt").write_text("A b.\nb a\n" * 3)
    assert 0.4 < 10 ** load_ngrams(tmp_path / "text.txt").sentence_log10(["a", "b"]) <= 0.5
