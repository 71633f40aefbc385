import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lombard.language.text import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  Place BLUE,\tat A.\r\n", ("place", "blue", "at", "a")),
        ("“Don’t” -- (don't) re-enter!", ("don't", "don't", "re-enter")),
        ("¿Qué? «Straße»", ("qué", "straße")),
        (unicodedata.normalize("NFD", "CAFÉ"), ("café",)),
        ("\u200fوَاحِدٌ، اثنان؟", ("وَاحِدٌ", "اثنان")),
        ("नमस्ते, हिंदी है।", ("नमस्ते", "हिंदी", "है")),
        ("می\u200cروم", ("می\u200cروم",)),
        ("「コーヒー」\u3000です。", ("コーヒー", "です")),
        ("\ufeffone\u00a0two hy\u00adphen", ("one", "two", "hyphen")),
        ("[noise], <unk> noise", ("[noise]", "<unk>", "noise")),
        ("-5 .5 5. (-2.5) 5% c# & ...5", ("-5", ".5", "5", "-2.5", "5%", "c#", "&", "5")),
        ("... !", ()),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


@given(st.text() | st.text("[]-.5aÉ'’ \u0301\u00ad"))
def test_normalising_twice_changes_nothing(text):
    words = split_words(text)
    assert split_words(" ".join(words)) == words
