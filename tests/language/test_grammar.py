import itertools
import json
import math
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lombard.errors import InputError
from lombard.language.acceptor import MAX_ARCS
from lombard.language.grammar import (
    MAX_FILE_BYTES,
    Grammar,
    load_grammar,
    loop_grammar,
    pattern_grammar,
    sentence_grammar,
    word_grammar,
)


def paths(grammar, longest=math.inf, state=0, words=(), score=0.0):
    """Every (sentence, probability), by walking the arcs."""
    for final, last in grammar.finals:
        if final == state:
            yield words, math.exp(score + last)
    for source, destination, word, step in grammar.arcs:
        if source == state and len(words) < longest:
            yield from paths(grammar, longest, destination, (*words, word), score + step)


# A random pattern is drawn together with the sentences that it stands for.
def _sequence(parts):
    expansions = itertools.product(*(sentences for _, sentences in parts))
    return " ".join(text for text, _ in parts), {sum(each, ()) for each in expansions}


def _choice(parts):
    return f"({'|'.join(text for text, _ in parts)})", set().union(*(each for _, each in parts))


PATTERNS = st.recursive(
    st.sampled_from("abc").map(lambda word: (word, {(word,)})),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map(_sequence)
        | st.lists(inner, min_size=2, max_size=3).map(_choice)
        | inner.map(lambda part: (f"[{part[0]}]", part[1] | {()}))
    ),
    max_leaves=8,
).filter(lambda pattern: () not in pattern[1])


@given(st.lists(PATTERNS, min_size=1, max_size=3))
def test_patterns_are_uniform_deterministic_and_minimal(lines):
    sentences = set().union(*(each for _, each in lines))
    grammar = pattern_grammar("\n".join(text for text, _ in lines))
    walked = list(paths(grammar))
    assert len(walked) == len(sentences)
    assert dict(walked) == pytest.approx(dict.fromkeys(sentences, 1 / len(sentences)))
    assert len({(source, word) for source, _, word, _ in grammar.arcs}) == len(grammar.arcs)
    starts = {sentence[:cut] for sentence in sentences for cut in range(len(sentence) + 1)}
    endings = {
        frozenset(each[len(start) :] for each in sentences if each[: len(start)] == start)
        for start in starts
    }
    assert len({destination for _, destination, _, _ in grammar.arcs} | {0}) == len(endings)
    for words in starts | {(*start, "a") for start in starts}:
        assert grammar.accepts(words) == (words in sentences)


@pytest.mark.parametrize(
    ("text", "positions"),
    [
        ("a b", None),
        ("call {ann | bob} at {home} [now]\n(ring | text) {cy} at {work}", (1, 3)),
        ("dial {(one | two) three}", (1, 2)),
        ("(a {b} | c {d}) e", (1,)),
    ],
)
def test_keywords(text, positions):
    assert pattern_grammar(text).keyword_positions == positions


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("(a | b", r"`\(` needs its `\)`"),
        ("[a) b", r"`\[` needs its `\]`"),
        ("a b)", "closes nothing"),
        ("a (b | )", "empty"),
        ("a ()", "empty"),
        ("[a] [b]", "every part is optional"),
        ("(a | b)*", "no repetition"),
        ("<digit> = one | two;", "no rules"),
        ("a (b)?", "ambiguous"),
        ("light[s] on", "splits a word"),
        ("yes,no", "joins two words"),
        ("[a] {b}", "same positions"),
        ("a [{b}]", "same positions"),
        ("{a | b c}", "same positions"),
        ("{a} b", "same positions"),
        ("a " * 101, "more than 100 words"),
        ("(" * 5000 + "a" + ")" * 5000, "more than 20 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_line(line, message):
    with pytest.raises(InputError, match=f"^commands.txt, line 3: .*{message}"):
        pattern_grammar(f"# A comment\nx y\n{line}\n", "commands.txt")


def test_a_file_as_it_is_really_saved(tmp_path):
    text = "\ufeff# Orders\r\n\r\n Un ( CAFÉ|thé ),\t[s’il vous plaît]. # polite\r\n"
    path = tmp_path / "grammar.txt"
    path.write_bytes(unicodedata.normalize("NFD", text).encode())
    assert load_grammar(path) == pattern_grammar("un (café | thé) [s'il vous plaît]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing\n", "no sentences"),
        ("\\data\\\nngram 1=2\n", "ARPA"),
        ("a\n" * (MAX_FILE_BYTES // 2 + 1), "1,000,000 bytes"),
        ("\n".join(f"w{number}" for number in range(MAX_ARCS + 1)), "20,000 word arcs"),
        # The smallest acceptor for "the 30th word from the end is a" has 2^30 states.
        ("[a | b] " * 30 + "a " + "(a | b) " * 30, "20,000 word arcs"),
    ],
    ids=["empty", "arpa", "bytes", "words", "exponential"],
)
def test_files_that_are_refused(tmp_path, text, message):
    (tmp_path / "grammar.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_grammar(tmp_path / "grammar.txt")


def test_a_real_arpa_file_is_named_as_such(real_data):
    with pytest.raises(InputError, match="is an ARPA language model"):
        load_grammar(real_data / "language/sphinx/turtle.lm")


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        load_grammar(tmp_path / "absent.txt")


def test_a_word_list_at_the_limit_is_the_word_grammar():
    words = [f"w{number}" for number in range(MAX_ARCS)]
    assert pattern_grammar("\n".join(words)) == word_grammar(words)


def test_simple_grammars():
    assert dict(paths(word_grammar("bab"))) == pytest.approx({("a",): 0.5, ("b",): 0.5})
    assert list(paths(sentence_grammar(("b", "a", "b")))) == [(("b", "a", "b"), 1.0)]
    assert sentence_grammar(("b", "a", "b")).words == ("a", "b")
    with pytest.raises(InputError, match="at least one word"):
        word_grammar([])


def test_the_loop_is_a_distribution_over_one_or_more_words():
    loop = loop_grammar("ab")
    assert sum(chance for _, chance in paths(loop, 8)) == pytest.approx(1 - (2 / 3) ** 8)
    assert loop.accepts("abba")
    assert not loop.accepts("")
    assert not loop.accepts("abc")


@pytest.mark.parametrize("text", ["a {b | c} [d]", "a [b]"])
def test_json(text):
    grammar = pattern_grammar(text)
    stored = json.loads(json.dumps(grammar.to_json()))
    assert Grammar.from_json(stored) == grammar
