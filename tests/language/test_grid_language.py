import json
import math
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

from lombard.errors import InputError
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS, grid_grammar, grid_words


def test_the_grammar_is_uniform_over_64000_sentences():
    grammar = grid_grammar()
    sentence = grid_words("swizzs")
    assert sentence == ("set", "white", "in", "z", "zero", "soon")
    scores = [score for source, _, word, score in grammar.arcs if sentence[source] == word]
    assert sum(scores) == pytest.approx(-math.log(64_000))
    assert [len(slot) for slot in GRID_SLOTS] == [4, 4, 4, 25, 10, 4]
    assert grammar.keyword_positions == (3, 4)
    assert set(grammar.words) == set(GRID_LEXICON)


@pytest.mark.parametrize("code", ["", "bbaf2", "bbaf2nn", "bbaw2n", "bbaf0n", "xbaf2n"])
def test_other_codes_are_refused(code):
    with pytest.raises(InputError, match="not a Grid sentence code"):
        grid_words(code)


def test_codes_spell_what_the_real_alignments_say(real_data):
    paths = list((real_data / "grid/alignments/s1").iterdir())
    assert len(paths) == 800
    for path in paths:
        words = [word for word in path.read_text().split()[2::3] if word not in ("sil", "sp")]
        assert grid_words(path.stem) == tuple(words)


def test_pronunciations_are_those_of_the_real_phone_alignments(real_data):
    aligned = defaultdict(set)
    with tarfile.open(real_data / "lombard_grid/annotations.tar.xz") as archive:
        for member in archive:
            name = Path(member.name)
            if name.parent.name != "alignment" or len(name.stem.split("_")) != 3:
                continue
            (segments,) = json.load(archive.extractfile(member)).values()
            spoken = []
            for phone, _, place in (segment["phone"].partition("_") for segment in segments):
                if phone != "SIL":
                    spoken.append((phone,) if place in "BS" else (*spoken.pop(), phone))
            for word, phones in zip(grid_words(name.stem[-6:]), spoken, strict=True):
                aligned[word].add(phones)
    ours = {word: set(variants) for word, variants in GRID_LEXICON.items()}
    # The corpus writes the vowel of "jay" as two phones, though that of "kay" as one.
    assert aligned == ours | {"j": {("jh", "ax", "iy")}}
