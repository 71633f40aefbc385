import json
import os
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import soundfile

from lombard.corpora.corpus import Style
from lombard.corpora.folds import assign_folds
from lombard.corpora.loading import load_batch
from lombard.corpora.lombard_grid import prepare_lombard_grid
from lombard.corpora.manifest import prepare_manifest
from lombard.corpora.measure import measure_corpus
from lombard.errors import InputError
from lombard.language.grid import GRID_LEXICON
from tests.corpora.standin import LOMBARD_GAIN, build_standin_tree, real_names


@pytest.fixture(scope="module")
def tree(real_data, tmp_path_factory):
    return build_standin_tree(real_data, tmp_path_factory.mktemp("lombard_grid"))


@pytest.fixture(scope="module")
def corpus(tree):
    return prepare_lombard_grid(tree)


@pytest.fixture(scope="module")
def by_id(corpus):
    return {utterance.id: utterance for utterance in corpus.utterances}


@pytest.fixture
def part(tree, tmp_path):
    """A copy with only s31 and s32, to damage."""
    folder = tmp_path / "lombardgrid"
    for kind in "audio", "json":
        (folder / kind).mkdir(parents=True)
        for name in os.listdir(tree / "lombardgrid" / kind):  # noqa: PTH208
            if name.startswith(("s31", "s32")):
                shutil.copy(tree / "lombardgrid" / kind / name, folder / kind)
    return folder


def test_the_published_names_give_5371_cuts_and_19_left_out(corpus, real_data):
    assert Counter(each.style for each in corpus.utterances) == {
        Style.lombard: 2688,
        Style.plain: 2683,
    }
    bad = {name for name in real_names(real_data) if "#" in name} | {"s14_1_50_15_r_prwr3a"}
    assert len(bad) == 19
    assert corpus.left_out.keys() == bad
    assert len({each.speaker for each in corpus.utterances}) == 54
    assert not corpus.synthetic
    assert {each.gender for each in corpus.utterances} == {None}
    assert {(each.style, each.noise_level) for each in corpus.utterances} == {
        (Style.lombard, 80.0),
        (Style.plain, None),
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s10_l_bbat9p", "bin blue at t nine please"),
        ("s13_l_bgan6s_WRONG_bwic1a", "bin white in c one again"),
        ("s46_p_gbszs_WRONG_sgbszs", "set green by s zero soon"),
        ("s13_l_lgwo9az_WRONG_lgwo9a", "lay green with o nine again"),
        # Its metadata says CORRECT; its name and its alignment agree that it is not.
        ("s13_l_bwwx8a_WRONG_lbif7p", "lay blue in f seven please"),
    ],
)
def test_the_transcript_is_what_was_said(by_id, name, text):
    assert by_id[name].words == tuple(text.split())
    assert by_id[name].pair == name[-6:]


def test_transcripts_agree_with_the_published_phone_alignments(corpus):
    files, said_oh = [], 0
    for cut, utterance in zip(corpus.cuts, corpus.utterances, strict=True):
        if "alignment_file" not in cut.custom:
            continue
        files.append(cut.alignment_file)
        (segments,) = json.loads(Path(cut.alignment_file).read_text()).values()
        words = []
        for phone in (each["phone"] for each in segments if not each["phone"].startswith("SIL")):
            if phone.endswith(("_B", "_S")):
                words.append(())
            words[-1] += (phone[:-2],)
        for word, phones in zip(utterance.words, words, strict=True):
            # The corpus's aligner spells the vowel of "j" in its own way.
            known = [("jh", "ax", "iy")] if word == "j" else GRID_LEXICON[word]
            assert phones in known, utterance.id
            said_oh += (word, phones) == ("zero", ("ow",))
    assert len(files) == len(set(files)) == 5361
    assert said_oh == 16


def test_every_speaker_has_two_sessions_with_both_styles(corpus):
    counts = Counter((each.speaker, each.session, each.style) for each in corpus.utterances)
    assert len(counts) == 54 * 2 * 2
    assert max(counts.values()) == 30
    assert (counts["s31", "1", Style.lombard], counts["s31", "1", Style.plain]) == (20, 30)


@pytest.mark.parametrize("folds", [50, 2])
def test_no_test_sentence_reaches_training_and_each_utterance_is_tested_once(corpus, folds):
    utterances = corpus.utterances
    assigned = assign_folds(utterances, folds, seed=0)
    tested = Counter()
    for fold in range(folds):
        test = [each for each, at in zip(utterances, assigned, strict=True) if at == fold]
        train = {each.words for each, at in zip(utterances, assigned, strict=True) if at != fold}
        assert test
        assert not train & {each.words for each in test}
        tested.update(each.id for each in test)
    assert tested == Counter(each.id for each in utterances)

    sentences = defaultdict(lambda: [set() for _ in range(folds)])
    for each, fold in zip(utterances, assigned, strict=True):
        sentences[each.speaker, each.style][fold].add(each.words)
    spreads = [max(map(len, row)) - min(map(len, row)) for row in sentences.values()]
    assert max(spreads) <= 2
    assert sum(spread <= 1 for spread in spreads) >= 0.9 * len(spreads)


def test_float_and_integer_files_are_measured_on_one_scale(part):
    subtypes = {soundfile.info(path).subtype for path in (part / "audio").iterdir()}
    assert subtypes == {"FLOAT", "PCM_16"}
    measured = measure_corpus(prepare_lombard_grid(part), 16_000)
    batch = load_batch(list(measured.cuts), 16_000)
    expected = [LOMBARD_GAIN if "_l_" in name else 1.0 for name in batch.utterances]
    assert batch.lombard_gains.tolist() == pytest.approx(expected, rel=1e-3)


def test_the_root_is_the_folder_or_its_parent(part, monkeypatch):
    expected = prepare_lombard_grid(part.parent)
    monkeypatch.chdir(part)
    assert list(prepare_lombard_grid(Path()).cuts) == list(expected.cuts)
    renamed = part.rename(part.with_name("my copy"))
    assert prepare_lombard_grid(renamed).utterances == expected.utterances


def test_an_incomplete_copy_is_counted_listed_and_warned_of(part, caplog):
    (part / "audio" / "s32_l_pwip9p.wav").unlink()
    (part / "audio" / "s31_l_bbwg8a.wav").unlink()
    (part / "audio" / "._s32_l_pwip9p.wav").write_bytes(b"macOS")
    (part / "audio" / "s32_l_pwip9p (1).wav").write_bytes(b"")
    left_out = prepare_lombard_grid(part).left_out
    assert "metadata" in left_out["s32_l_pwip9p"]
    assert "1 of its 50" in left_out["s31, session 1"]
    assert "not named" in left_out["s32_l_pwip9p (1)"]
    assert sum("whole speaker" in reason for reason in left_out.values()) == 52
    assert "incomplete" in caplog.text


@pytest.mark.parametrize("missing", ["audio", "json", "json/s31.json", "json/s32.json"])
def test_missing_audio_or_metadata_names_the_remedy(part, missing):
    (part / missing).rename(part / "elsewhere")
    with pytest.raises(InputError, match=r"corpus\.download=true.*--download"):
        prepare_lombard_grid(part)


def test_damaged_files_are_named(part):
    (part / "audio" / "s32_l_pwip9p.wav").write_bytes(b"")
    (part / "audio" / "s31_l_bbwg8a.wav").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"(?s)s31_l_bbwg8a.*s32_l_pwip9p"):
        prepare_lombard_grid(part)
    (part / "json" / "s32.json").write_text('[{"SPKR": "s32"')
    with pytest.raises(InputError, match=r"s32\.json"):
        prepare_lombard_grid(part)


def test_videos_that_do_not_decode_are_not_attached(part):
    (part / "front").mkdir()
    for name in "s32_l_pwip9p", "s31_l_bbwg8a":
        (part / "front" / f"{name}.mov").touch()
    videos = {each.id: each.video for each in prepare_lombard_grid(part).utterances if each.video}
    assert videos == {"s31_l_bbwg8a": part / "front" / "s31_l_bbwg8a.mov"}


def test_gender_comes_from_the_users_table(part):
    table = part / "genders.csv"
    table.write_text("Speaker;Gender\r\nS31;Female\r\ns32; m \r\ns2;f\r\n", encoding="utf-8-sig")
    utterances = prepare_lombard_grid(part, table).utterances
    assert {(each.speaker, each.gender) for each in utterances} == {("s31", "f"), ("s32", "m")}
    table.write_text("speaker,gender\ns31,f\ns31,m\n")
    with pytest.raises(InputError, match=r"(?s)row 3: s31.*no row for s32"):
        prepare_lombard_grid(part, table)


def test_the_synthetic_mark_and_the_left_out_list_survive_a_manifest(part, tmp_path):
    (part / "SYNTHETIC.txt").touch()
    written = prepare_lombard_grid(part.parent)
    written.write(tmp_path / "out")
    read = prepare_manifest(tmp_path / "out")
    assert all(cut.synthetic for cut in read.cuts)
    assert read.left_out == written.left_out
    assert list(read.left_out) == ["s31_p_bbin3s_WRONG_#(blin)bin3s"]
    assert list(read.cuts) == list(written.cuts)
