import unicodedata

import pytest

from lombard.errors import InputError
from lombard.language.lexicon import load_lexicon

CLEAN = "café k a f é\nread r iy d\nread r eh d\n"
READ = {"café": (("k", "a", "f", "é"),), "read": (("r", "iy", "d"), ("r", "eh", "d"))}


def load(tmp_path, text, words=READ, encoding="utf-8"):
    path = tmp_path / "lexicon.txt"
    path.write_bytes(text.encode(encoding))
    return load_lexicon(str(path), words)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace(" ", "\t"),
        ";;; CMU style\nCAFÉ  k a f é # French\nREAD  r iy d\nREAD(2)  r eh d\nother ah",
        "# Kaldi style\nread\tr iy d\ncafé\tk a f é\nread\tr eh d\nread\tr iy d\n<UNK>\tspn\n",
    ],
)
def test_styles_of_file_agree(tmp_path, text):
    assert load(tmp_path, text) == READ


def test_a_real_sphinx_dictionary(real_data):
    lexicon = load_lexicon(str(real_data / "language/sphinx/turtle.dic"), ["and", "a"])
    assert lexicon == {"a": (("AH",), ("EY",)), "and": (("AE", "N", "T"), ("AH", "N", "T"))}


def test_a_real_julius_dictionary_of_categories(real_data):
    path = str(real_data / "language/julius/digit.dict")
    assert load_lexicon(path, ["４", "です"], "shift_jis") == {
        "です": (("d", "e", "s", "u"),),
        "４": (("sh", "i", "q"), ("sh", "i:"), ("y", "o", "N")),
    }
    with pytest.raises(InputError, match="no pronunciation"):
        load_lexicon(path, ["4"], "shift_jis")


def test_a_julius_dictionary_of_words(tmp_path):
    text = "<s>\t[]\tsilB\n今日\t[今日]\tky o:\n、\t[、]\tsp\nはい\t[はい]\th a i sp\n"
    assert load(tmp_path, text, ["今日", "はい"]) == {
        "はい": (("h", "a", "i"),),
        "今日": (("ky", "o:"),),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a ah\nread 0.5 r iy d\n", "line 2: .* probability"),
        ("read 1.0 r iy d\n", "line 1: .* probability"),
        ("read 1e-3 r iy d\n", "line 1: .* probability"),
        ("read 1 r iy d\ncafé 1 k a f e\n", "followed by a number"),
        ("a ah\n\nread\n", "line 3: 'read' has no phones"),
        ('"read"\t"r iy d"\n', "line 1: .* quotation marks"),
        ("read\tr iy d\tverb\n", "line 1: .* more columns"),
        ("read r iy d\0\n", "line 1: .* control character"),
        ("read out\tr iy d aw t\n", "line 1: .* several words"),
    ],
)
def test_lines_that_would_be_misread_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, ["read"])


def test_phones_are_the_users_own(tmp_path):
    lexicon = load(tmp_path, "eux 2\nshh sil S s\n", ["eux", "shh"])
    assert lexicon == {"eux": (("2",),), "shh": (("sil", "S", "s"),)}


def test_punctuated_entries_only_stand_in(tmp_path):
    lexicon = load(tmp_path, "'em ah m\nem eh m\n'twas t w ah z\n", ["em", "twas"])
    assert lexicon == {"em": (("eh", "m"),), "twas": (("t", "w", "ah", "z"),)}


def test_another_encoding_is_named_not_guessed(tmp_path):
    with pytest.raises(InputError, match="encoding"):
        load(tmp_path, CLEAN, encoding="cp1252")
    assert load_lexicon(str(tmp_path / "lexicon.txt"), READ, "cp1252") == READ


def test_english_has_no_stress_and_no_comments():
    assert load_lexicon("english", ["the", "aalborg", "isn't"]) == {
        "the": (("dh", "ah"), ("dh", "iy")),  # Three entries, of which two differ only in stress.
        "aalborg": (("ao", "l", "b", "ao", "r", "g"), ("aa", "l", "b", "ao", "r", "g")),
        "isn't": (
            ("ih", "z", "ah", "n", "t"),
            ("ih", "z", "ah", "n"),
        ),
    }


def test_letters():
    assert load_lexicon("letters", ["don't", "né", "है"]) == {
        "don't": (("d", "o", "n", "t"),),
        "né": (("n", "é"),),
        "है": (("ह", "ै"),),
    }


@pytest.mark.parametrize(
    ("source", "unknown"), [("grid", "purple"), ("english", "bloo2"), ("letters", "+")]
)
def test_unknown_words_are_listed_with_a_remedy(source, unknown):
    with pytest.raises(InputError, match="lexicon=FILE") as caught:
        load_lexicon(source, ["blue", unknown, "$"])
    assert f"2 of the words: $, {unknown}." in str(caught.value)


def test_a_misspelt_source_lists_the_choices():
    with pytest.raises(InputError, match="grid, english, japanese, letters"):
        load_lexicon("englsh", ["blue"])
