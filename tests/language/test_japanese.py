import re

import pytest

from lombard.analysis.scoring import score, score_characters
from lombard.errors import InputError
from lombard.language.japanese import pronunciations, segment
from lombard.language.kana import kana_phones
from lombard.language.lexicon import load_lexicon
from lombard.language.ngram_files import ngrams_of_text

JULIUS = set(
    re.findall(
        r"\S+",
        "a i u e o a: i: u: e: o: N q b by ch d dy f g gy h hy j k ky m my n ny p py r ry s sh t "
        "ts w y z",
    )
)


@pytest.fixture(scope="module")
def sentences(real_data):
    """Text, and its reading as the corpora's authors give it."""
    lines = (
        line for f in (real_data / "japanese_text").iterdir() for line in f.read_text().split()
    )
    pairs = (line.partition(":")[2].split(",") for line in lines if "," in line)
    return [(re.sub(r"\(.*?\)", "", p[0]), re.sub(r"[^ァ-ヶー]", "", p[1])) for p in pairs]


@pytest.mark.parametrize(
    ("kana", "phones"),
    [
        ("がっこう", "g a q k o:"),
        ("せんせい", "s e N s e:"),
        ("きゃっかん", "ky a q k a N"),
        ("しゅうちゃく", "sh u: ch a k u"),
        ("ちぢむ", "ch i j i m u"),
        ("ファイル", "f a i r u"),
        ("ティッシュ", "t i q sh u"),
        ("デューク", "dy u: k u"),
        ("ウィーン", "w i: N"),
        ("ｺｰﾋｰ", "k o: h i:"),
    ],
)
def test_kana_become_julius_phones(kana, phones):
    assert kana_phones(kana, as_spelt=True) == tuple(phones.split())


def test_spelling_is_not_pronunciation():
    assert segment("私は、東京へ行く。") == ("私", "は", "東京", "へ", "行く")
    assert ("w", "a") in pronunciations("は")
    assert ("e",) in pronunciations("へ")
    assert pronunciations("東京") == (("t", "o:", "ky", "o:"),)
    assert ("o", "m", "o", "u") in pronunciations("おもう")


def test_a_word_with_no_reading_is_named():
    with pytest.raises(InputError, match="no pronunciation for 1 of the words: xyz"):
        load_lexicon("japanese", ["猫", "xyz"])


def test_numbers_are_never_guessed():
    assert segment("１０％です") == ("１０", "%", "です")
    assert pronunciations("１０") == pronunciations("%") == ()


def test_every_real_reading_has_only_julius_phones(sentences):
    assert len(sentences) > 5000
    assert {phone for _, reading in sentences for phone in kana_phones(reading)} == JULIUS


def test_real_text_is_read_nearly_as_its_authors_read_it(sentences):
    scores = []
    for text, reading in sentences[::10]:
        if ways := pronunciations(text):
            scores.append(score(kana_phones(reading, as_spelt=True), ways[0]))
    assert len(scores) > 490
    assert sum(each.errors for each in scores) < 0.03 * sum(each.scored for each in scores)


def test_a_language_model_of_real_text_can_all_be_pronounced(sentences, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(text for text, _ in sentences[::5]))
    model = ngrams_of_text(tmp_path / "text.txt", is_japanese=True)
    assert len(load_lexicon("japanese", model.words)) > 3000
    assert model.log10(("まし",), "た") > -0.3


def test_character_errors_ignore_segmentation():
    assert score_characters("東京 へ 行く", "東 京へ 行く") == (5, 0)
    assert score_characters("東京 へ 行く", "京都 へ 行く") == (5, 2)
