import gzip
import json
import shlex

import numpy as np
import pytest
from lhotse import AudioSource, CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet
from lhotse.kaldi import export_to_kaldi
from lhotse.utils import fastcopy

from lombard.corpora.corpus import Style
from lombard.corpora.loading import load_waveform
from lombard.corpora.manifest import prepare_manifest
from lombard.corpora.measure import measure_corpus
from lombard.errors import InputError
from tests.corpora.sounds import RATE, table_corpus, write_sound


@pytest.fixture
def samples(tmp_path):
    return write_sound(tmp_path / "talk.wav", seconds=1, channels=2)


@pytest.fixture
def recording(tmp_path, samples):
    return Recording.from_file(tmp_path / "talk.wav")


def said(name, start, duration, text="yes", channel=0, **rest):
    return SupervisionSegment(name, "talk", start, duration, channel, text=text, **rest)


def read_cuts(folder, *cuts, **options):
    CutSet.from_cuts(cuts).to_file(folder / "cuts.jsonl")
    return prepare_manifest(folder / "cuts.jsonl", **options)


def write_kaldi(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())
    return folder


def test_a_written_corpus_comes_back_whole_and_lhotse_reads_it(tmp_path, samples):
    table = "file,text,speaker,gender,style,start,split\ntalk.wav,Yes,a,f,plain,0.5,test\n"
    corpus = measure_corpus(table_corpus(tmp_path, table + "b.wav,né,a,f,lombard,,train\n"), RATE)
    corpus.left_out["c"] = "lost"
    corpus.write(tmp_path / "out")
    for path in tmp_path / "out", tmp_path / "out/cuts.jsonl.gz":
        read = prepare_manifest(path)
        assert (list(read.cuts), read.left_out) == (list(corpus.cuts), {"c": "lost"})
    by_lhotse = list(CutSet.from_file(tmp_path / "out/cuts.jsonl.gz"))
    np.testing.assert_array_equal(by_lhotse[1].load_audio().T, samples[8000:])


@pytest.mark.parametrize("name", ["cuts.jsonl.gz", "left_out.json"])
def test_a_newer_version_is_refused(tmp_path, name):
    table_corpus(tmp_path, "file,text\na.wav,yes\n").write(tmp_path)
    opener = gzip.open if name.endswith("gz") else open
    with opener(tmp_path / name, "rt") as file:
        stored = json.load(file) | {"new_in_version_2": 1}
    stored.get("custom", stored)["lombard_format"] = 2
    with opener(tmp_path / name, "wt") as file:
        json.dump(stored, file)
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        prepare_manifest(tmp_path)


@pytest.mark.parametrize("given", ["cuts", "", "x_recordings.jsonl.gz", "x_supervisions.jsonl.gz"])
def test_each_supervision_becomes_a_cut(tmp_path, samples, recording, given):
    supervisions = [
        said("a", 0.0, 0.5, speaker="ann", gender="f", custom={"style": "lombard", "session": 1}),
        said("b", 0.25, 0.125, channel=1),
        said("c", 0.5, 0.5, channel=[0, 1]),
        said("d", 0.5, 0.25, text=None),
    ]
    if given == "cuts":
        corpus = read_cuts(tmp_path, fastcopy(recording.to_cut(), supervisions=supervisions))
    else:
        RecordingSet.from_recordings([recording]).to_file(tmp_path / "x_recordings.jsonl.gz")
        SupervisionSet.from_segments(supervisions).to_file(tmp_path / "x_supervisions.jsonl.gz")
        corpus = prepare_manifest(tmp_path / given)
    first = corpus.utterances[0]
    assert [each.id for each in corpus.utterances] == ["a", "b", "c"]
    assert (first.speaker, first.gender, first.style, first.session) == (
        "ann",
        "f",
        Style.lombard,
        "1",
    )
    assert list(corpus.left_out) == ["d"]
    expected = [samples[:8000, 0], samples[4000:6000, 1], samples[8000:].mean(1)]
    for cut, waveform in zip(corpus.cuts, expected, strict=True):
        np.testing.assert_allclose(load_waveform(cut, RATE), waveform, atol=1e-7)


def test_supervisions_that_do_not_fit_are_never_dropped_unsaid(tmp_path, recording):
    supervisions = [said("a", 0, 0.5), said("late", 0.5, 0.75)]
    corpus = read_cuts(tmp_path, fastcopy(recording.to_cut(), supervisions=supervisions))
    assert list(corpus.left_out) == ["late in talk"]
    RecordingSet.from_recordings([recording]).to_file(tmp_path / "recordings.json")
    supervisions.append(fastcopy(said("lost", 0, 1), recording_id="other"))
    SupervisionSet.from_segments(supervisions).to_file(tmp_path / "supervisions.json")
    with pytest.raises(InputError, match=r"(?s)late: .*outside.*lost: .*no recording"):
        prepare_manifest(tmp_path / "supervisions.json")


def test_mixed_and_transformed_cuts_load_through_lhotse(tmp_path, recording):
    left, right = recording.to_cut().to_mono()
    speech = fastcopy(left, supervisions=[said("a", 0, 1)])
    cuts = [speech.mix(right, snr=10).with_id("mixed"), speech.perturb_volume(0.5)]
    corpus = measure_corpus(read_cuts(tmp_path, *cuts), RATE)
    corpus.write(tmp_path / "out")
    read = prepare_manifest(tmp_path / "out")
    assert read.utterances == corpus.utterances
    assert len({each.audio_digest for each in read.utterances} - {None}) == 2
    for cut, original in zip(read.cuts, cuts, strict=True):
        np.testing.assert_array_equal(load_waveform(cut, RATE), original.load_audio()[0])


def test_another_corpus_may_mean_something_else_by_style_and_split(tmp_path, recording):
    def cut(name, **custom):
        return fastcopy(recording.to_cut(), id=name, supervisions=[said(name, 0, 1)], custom=custom)

    (utterance,) = read_cuts(tmp_path, cut("a", style="happy", split="dev")).utterances
    assert (utterance.style, utterance.split) == (None, None)
    with pytest.raises(InputError, match=r"(?s)used 2 times.*'lombrad'"):
        read_cuts(tmp_path, cut("a", style="plain"), cut("a", style="lombrad"))


def test_commands_run_only_when_allowed(tmp_path, samples, recording):
    ran = tmp_path / "ran"
    command = f"touch {shlex.quote(str(ran))}; cat {shlex.quote(str(tmp_path / 'talk.wav'))}"
    piped = fastcopy(recording, sources=[AudioSource("command", [0, 1], command)])
    cut = fastcopy(piped.to_cut(), supervisions=[said("a", 0, 1)])
    CutSet.from_cuts([cut.pad(duration=2)]).to_file(tmp_path / "nested.jsonl")
    kaldi = write_kaldi(tmp_path / "kaldi", wav_scp=f"a {command} |\n", text="a yes\n")
    for path in tmp_path / "nested.jsonl", kaldi:
        with pytest.raises(InputError, match="allow_commands"):
            prepare_manifest(path)
    assert not ran.exists()
    for path in tmp_path / "nested.jsonl", kaldi:
        (allowed,) = prepare_manifest(path, allow_commands=True).cuts
        np.testing.assert_array_equal(load_waveform(allowed, RATE), samples[:, 0])
    write_kaldi(kaldi, wav_scp="a false |\nb echo words |\n", text="a yes\nb no\n")
    with pytest.raises(InputError, match=r"(?s)failed.*does not write audio"):
        prepare_manifest(kaldi, allow_commands=True)


def test_addresses_are_refused_unless_allowed(tmp_path, recording):
    source = AudioSource("url", [0, 1], (tmp_path / "talk.wav").as_uri())
    cut = fastcopy(fastcopy(recording, sources=[source]).to_cut(), supervisions=[said("a", 0, 1)])
    with pytest.raises(InputError, match="allow_commands"):
        read_cuts(tmp_path, cut)


def test_a_kaldi_directory_written_by_lhotse_keeps_gender(tmp_path):
    samples = write_sound(tmp_path / "talk.wav", seconds=1)
    recordings = RecordingSet.from_recordings([Recording.from_file(tmp_path / "talk.wav")])
    supervisions = SupervisionSet.from_segments([said("a", 0.25, 0.5, speaker="ann")])
    export_to_kaldi(recordings, supervisions, tmp_path / "kaldi")
    corpus = prepare_manifest(write_kaldi(tmp_path / "kaldi", spk2gender="ann f\n"))
    assert [(each.id, each.speaker, each.gender) for each in corpus.utterances] == [
        ("a", "ann", "f")
    ]
    np.testing.assert_array_equal(load_waveform(corpus.cuts[0], RATE), samples[4000:12000])


def test_relative_paths_are_found_from_the_recipe_unless_ambiguous(tmp_path, samples, monkeypatch):
    folder = write_kaldi(
        tmp_path / "data/train",
        wav_scp="\ufeffr\ttalk.wav \r\n\r\n",
        segments="a r 0.5 -1 1\nb r 0 0.5\n",
        text="a  null  NA\nb\n",
    )
    corpus = prepare_manifest(folder)
    assert (corpus.utterances[0].words, list(corpus.left_out)) == (("null", "na"), ["b"])
    assert corpus.cuts[0].recording.sources[0].source == str(tmp_path / "talk.wav")
    np.testing.assert_array_equal(load_waveform(corpus.cuts[0], RATE), samples[8000:, 1])
    write_sound(tmp_path / "other/talk.wav")
    monkeypatch.chdir(tmp_path / "other")
    with pytest.raises(InputError, match="could be"):
        prepare_manifest(folder)


def test_every_fault_of_a_kaldi_directory_is_named(tmp_path, samples):
    write_kaldi(
        tmp_path,
        wav_scp="r talk.wav\ngone gone.wav\n",
        segments="a r 0 9\nb r 0,1 0,5\nc q 0 1\nd gone 0 1\ne r 0 1\n",
        text="".join(f"{name} yes\n" for name in "abcdef"),
        utt2spk="a s\nb s\nc s\nd s\n",
    )
    with pytest.raises(InputError) as raised:
        prepare_manifest(tmp_path)
    for expected in "a: .*lasts", "b: its seg", "c: q is", "d: .*gone.wav", "e: utt2spk", "f is in":
        raised.match(expected)
    with pytest.raises(InputError, match="line 2: a is there already"):
        prepare_manifest(write_kaldi(tmp_path, text="a yes\na no\n"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cuts.jsonl.gz", gzip.compress(b"{}\n" * 99)[:-12], "Cannot read"),
        ("cuts.jsonl", b"{}\n{oops\n", "line 2"),
        ("cuts.jsonl", b'{"audio_filepath": "a.wav"}\n', "Cannot read"),
        ("cuts.json", b"7", "Cannot read"),
        ("cuts.jsonl", b"", "no transcribed"),
        ("table.csv", b"file,text\n", "corpus=table"),
    ],
    ids=range(6),
)
def test_files_that_are_not_manifests(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        prepare_manifest(tmp_path / name)


def test_missing_and_ambiguous_places(tmp_path):
    with pytest.raises(InputError, match="holds no"):
        prepare_manifest(tmp_path)
    (tmp_path / "cuts_train.jsonl").touch()
    (tmp_path / "cuts_test.jsonl").touch()
    with pytest.raises(InputError, match="several manifests"):
        prepare_manifest(tmp_path)
    table_corpus(tmp_path, "file,text\na.wav,yes\n").write(tmp_path / "out")
    (tmp_path / "a.wav").unlink()
    with pytest.raises(InputError, match=r"no file .*a\.wav"):
        prepare_manifest(tmp_path / "out")
