import random
import shutil
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Style, Utterance
from lombard.corpora.folds import assign_folds
from lombard.corpora.measure import measure_corpus
from lombard.corpora.splits import apply_test_list, check_split
from lombard.errors import InputError
from tests.corpora.sounds import RATE, table_corpus


@pytest.fixture
def listed(tmp_path):
    rows = "s1/one.wav,x\ns2/one.wav,x\ns2/two.wav,x\ns2/v1.5.wav,x,0.01,0.05\ns2/v1.5.wav,x,0.05\n"
    corpus = table_corpus(tmp_path, "file,text,start,end\n" + rows)

    def tested(text):
        (tmp_path / "test.txt").write_bytes(text.encode())
        utterances = apply_test_list(corpus, tmp_path / "test.txt").utterances
        assert all(each.split for each in utterances)
        return [each.id for each in utterances if each.split is Partition.TEST]

    return tested


@pytest.mark.parametrize(
    "entry",
    [
        "s2_two",
        "s2/two",
        "two",
        "two.wav",
        "./s2/two.wav",
        "s2\\two.mpg",
        '\ufeff "two" \r\n\r\n# a',
    ],
)
def test_ways_to_name_an_utterance(listed, entry):
    assert listed(entry) == ["s2_two"]


def test_a_file_stands_for_all_its_segments(listed, tmp_path):
    assert len(listed("v1.5")) == len(listed(str(tmp_path / "s2/v1.5.wav"))) == 2


def test_unknown_and_ambiguous_entries_are_named(listed):
    with pytest.raises(InputError, match=r"(?s)line 1: 'one' could be.*line 3: 's3/one' is not"):
        listed("one\ntwo\ns3/one\n")
    with pytest.raises(InputError, match="empty"):
        listed("\n")


def test_check_split(tmp_path):
    def corpus(first, second):
        return table_corpus(tmp_path, f"file,text,split\na.wav,x,{first}\nb.wav,x,{second}\n")

    check_split(measure_corpus(corpus("train", "test"), RATE))
    for sides, message in [
        (("", ""), "whether to test on a, b"),
        (("train", "train"), "nothing to test on"),
        (("test", "test"), "nothing to train on"),
        (("train", "test"), "measure_corpus"),
    ]:
        with pytest.raises(InputError, match=message):
            check_split(corpus(*sides))
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    with pytest.raises(InputError, match="a = b"):
        check_split(measure_corpus(corpus("train", "test"), RATE))


def sentences(speakers=3, count=12):
    return [
        Utterance(f"{speaker}-{style}-{n}", str(speaker), ("say", str(n)), 1.0, style=style)
        for speaker in range(speakers)
        for style in Style
        for n in range(4 * speaker, 4 * speaker + count)
    ]


def digits(speakers, repetitions=5):
    return [
        Utterance(f"{speaker}-{word}-{take}", str(speaker), (str(word),), 1.0)
        for speaker in range(speakers)
        for word in range(10)
        for take in range(repetitions)
    ]


def folds_by(key, utterances, folds, seed=0):
    found = defaultdict(set)
    for utterance, fold in zip(utterances, assign_folds(utterances, folds, seed), strict=True):
        found[key(utterance)].add(fold)
    return found


def test_a_sentence_has_one_fold_and_speakers_are_balanced():
    utterances = sentences()
    assert {len(folds) for folds in folds_by(lambda u: u.words, utterances, 4).values()} == {1}
    speakers = [each.speaker for each in utterances]
    counts = Counter(zip(speakers, assign_folds(utterances, 4, 0), strict=True))
    assert list(counts.values()) == [6] * 12


@pytest.mark.parametrize("utterances", [sentences(), digits(4)], ids=["sentences", "digits"])
def test_folds_depend_on_the_seed_and_not_on_the_order(utterances):
    shuffled = random.Random(0).sample(utterances, len(utterances))
    expected = folds_by(lambda u: u.id, utterances, 4, seed=0)
    assert folds_by(lambda u: u.id, shuffled, 4, seed=0) == expected
    assert folds_by(lambda u: u.id, utterances, 4, seed=1) != expected


def test_pair_joins_readings_that_differ_and_takes_unpaired_ones_along():
    twins = [
        Utterance("a", "s", ("go", "left"), 1.0, pair="p"),
        Utterance("b", "s", ("go", "er", "left"), 1.0, pair="p"),
        Utterance("c", "s", ("go", "left"), 1.0),
    ]
    assert len(set(assign_folds(twins + sentences(1, 3), 4, 0)[:3])) == 1


@pytest.mark.parametrize("speakers", [1, 2, 24])
@pytest.mark.parametrize("folds", [2, 5])
def test_an_isolated_word_always_stays_in_training(speakers, folds):
    for seed in range(5):
        of_word = folds_by(lambda u: u.words, digits(speakers), folds, seed)
        assert min(map(len, of_word.values())) >= 2


def test_repetitions_of_a_word_stay_together():
    two_channels = [replace(each, channel=each.id[-1]) for each in digits(1, repetitions=2)]
    for utterances in digits(3), two_channels:
        groups = folds_by(lambda u: (u.speaker, u.words), utterances, 5)
        assert {len(folds) for folds in groups.values()} == {1}


def test_impossible_folds():
    with pytest.raises(InputError, match="12 distinct sentences, too few for folds=13"):
        assign_folds(sentences(speakers=1), 13, 0)
    with pytest.raises(InputError, match="2 or more"):
        assign_folds(sentences(), 1, 0)
    with pytest.raises(InputError, match="same audio"):
        assign_folds([replace(each, audio_digest="same") for each in sentences()], 2, 0)
