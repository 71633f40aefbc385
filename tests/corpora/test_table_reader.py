import unicodedata

import numpy as np
import pytest

from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Style, Utterance
from lombard.corpora.loading import load_waveform
from lombard.corpora.table import prepare_table
from lombard.errors import InputError
from tests.corpora.sounds import RATE, table_corpus, write_sound


def test_every_column(tmp_path, monkeypatch):
    samples = write_sound(tmp_path / "audio/a.wav", seconds=1)
    (tmp_path / "a.mp4").touch()
    monkeypatch.chdir(tmp_path / "audio")
    corpus = table_corpus(
        tmp_path,
        "file,text,speaker,gender,style,session,pair,noise_level,channel,video,start,end,split,notes\n"
        'audio/a.wav,"Hello, world",ann,Female,Lombard,2,p1,72.5,headset,a.mp4,0.25,.5,TEST,any\n',
    )
    assert corpus.utterances == [
        Utterance(
            id="a_00000.250-00000.500",
            speaker="ann",
            words=("hello", "world"),
            duration=0.25,
            gender="f",
            style=Style.lombard,
            session="2",
            pair="p1",
            split=Partition.TEST,
            channel="headset",
            noise_level=72.5,
            video=tmp_path / "a.mp4",
        )
    ]
    np.testing.assert_array_equal(load_waveform(corpus.cuts[0], RATE), samples[4000:8000])
    np.testing.assert_array_equal(corpus.cuts[0].load_audio()[0], samples[4000:8000])


def test_words_that_look_like_values_stay_text(tmp_path):
    corpus = table_corpus(
        tmp_path, "file,text,speaker\na.wav,null,007\nb.wav,NA,7\nc.wav,007,NaN\n"
    )
    assert [(each.words, each.speaker) for each in corpus.utterances] == [
        (("null",), "007"),
        (("na",), "7"),
        (("007",), "NaN"),
    ]


def test_na_is_an_empty_number(tmp_path):
    corpus = table_corpus(tmp_path, "file,text,noise_level,start,end\na.wav,x,NA,NA,n/a\n")
    assert corpus.utterances == [Utterance("a", "a", ("x",), 0.1)]


def test_ids_tell_files_apart_whatever_the_order_and_stand_in_for_speakers(tmp_path):
    rows = ["x/2/one.wav,one", "x/1/one.wav,one", "x/1_one.wav,one", "x/2/my two.wav,two"]
    utterances = table_corpus(tmp_path, "\n".join(["file,text", *rows])).utterances
    assert [each.id for each in utterances] == ["1/one.wav", "1_one.wav", "2_my_two", "2_one"]
    assert [each.speaker for each in utterances] == [each.id for each in utterances]
    assert table_corpus(tmp_path, "\n".join(["file,text", *rows[::-1]])).utterances == utterances


@pytest.mark.parametrize(
    "text",
    [
        "\ufefffile,text\r\nd/é.wav,café noir\r\n",
        "file\ttext\t\nd/é.wav\tcafé noir\t\n\t\t\n",
        "sep=;\nFile;Text\nd\\é.wav;café noir",
        'My corpus,\n\n"file", "text"\n ./d/é.wav , "café  noir"\n# the end\n',
        ",file,text\n0,d/é.wav,café\u00a0noir\n",
        'file,text\nd/é.wav,"café\nnoir"\n',
        unicodedata.normalize("NFD", "file,text\nd/é.wav,café noir\n"),
    ],
)
@pytest.mark.parametrize("form_on_disk", ["NFC", "NFD"])
def test_tables_as_people_save_them(tmp_path, text, form_on_disk):
    write_sound(tmp_path / unicodedata.normalize(form_on_disk, "d/é.wav"))
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert prepare_table(tmp_path / "t.csv").utterances == [
        Utterance("é", "é", ("café", "noir"), 0.1)
    ]


def test_another_encoding_is_named_not_guessed(tmp_path):
    write_sound(tmp_path / "a.wav")
    (tmp_path / "t.csv").write_text("file,text\na.wav,はい\n", encoding="cp932")
    with pytest.raises(InputError, match="encoding"):
        prepare_table(tmp_path / "t.csv")
    assert prepare_table(tmp_path / "t.csv", "cp932").utterances[0].words == ("はい",)


def test_a_channel_number_picks_from_a_stereo_file(tmp_path):
    stereo = write_sound(tmp_path / "a.wav", channels=2)
    mono = write_sound(tmp_path / "b.wav")
    corpus = table_corpus(
        tmp_path, "file,text,channel\na.wav,x,\na.wav,x,0\na.wav,x,1\nb.wav,x,3\n"
    )
    for cut, expected in zip(corpus.cuts, [stereo.mean(1), *stereo.T, mono], strict=True):
        np.testing.assert_allclose(load_waveform(cut, RATE), expected, atol=1e-7)
    with pytest.raises(InputError, match=r"row 2: a\.wav has channels 0 to 1"):
        table_corpus(tmp_path, "file,text,channel\na.wav,x,2\n")


def test_every_fault_is_in_one_message_with_its_row(tmp_path):
    (tmp_path / "empty.wav").touch()
    rows = [
        ("file,text,speaker,gender,style,start,end,splt", "`splt`.*`split`"),
        ("a.wav,one,ann,f,plain,,,", None),
        ("./a.wav,two,ann,f,plain,,,", "same utterance as row 2"),
        ("b.wav,,ann,f,plain,,,", "`text` is empty"),
        ("c.wav,...,ann,f,plain,,,", "no words"),
        ("d.wav,one,ann,f,loud,,,", "plain or lombard"),
        ("e.wav,one,ann,m,plain,,,", "`gender` is 'm', but 'f' in row 2"),
        ("f.wav,one,Ann,f,plain,,,", "'Ann', but 'ann' in row 2"),
        ("g.wav,one,,f,plain,,,", "`speaker` is empty"),
        ('h.wav,one,ann,f,plain,"0,05",,', "decimal point"),
        ("i.wav,one,ann,f,plain,nan,,", "decimal point"),
        ("j.wav,one,ann,f,plain,-1,,", "negative"),
        ("k.wav,one,ann,f,plain,0.08,0.02,", "between the start"),
        ("l.wav,one,ann,f,plain,0,1500,", "lasts 0.1 s"),
        ("m.wav,one,two,ann,f,plain,,,train", "under no heading"),
        ("absent.flac,one,ann,f,plain,,,", "no such file"),
        ("empty.wav,one,ann,f,plain,,,", r"empty\.wav"),
    ]
    with pytest.raises(InputError) as raised:
        table_corpus(tmp_path, "\n".join(row for row, _ in rows))
    for number, (_, expected) in enumerate(rows, start=1):
        if expected:
            raised.match(f"row {number}: .*{expected}")
    assert "row 2:" not in str(raised.value)


@pytest.mark.parametrize(
    "heading", ["speeker", "Speaker ID", "sex", "start_time", "end (ms)", "text"]
)
def test_a_heading_that_may_mean_a_column_is_refused(tmp_path, heading):
    with pytest.raises(InputError, match="row 1"):
        table_corpus(tmp_path, f"file,text,{heading}\na.wav,one,1\n")


@pytest.mark.parametrize("heading", ["id", "age", "duration", "notes", "snr", "sentence", "room"])
def test_an_unrelated_heading_is_ignored(tmp_path, heading):
    assert len(table_corpus(tmp_path, f"file,text,{heading}\na.wav,one,1\n").cuts) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("a.wav,one\n", "needs a header"),
        ("file,text\n", "no rows"),
        ('file,text\na.wav,"one\nb.wav,two\n', "row 2: the quotation mark"),
        ("file,text\na.flac," + "x" * 200_000, "row 2"),
        ("file,text\n" + "x" * 5000 + ",one", "row 2"),
        ("file,text\na\0.flac,one", "row 2"),
    ],
    ids=range(7),
)
def test_tables_that_cannot_be_read(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table_corpus(tmp_path, text)


def test_a_folder_or_a_missing_table(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        prepare_table(tmp_path)
    with pytest.raises(InputError, match=r"absent\.csv"):
        prepare_table(tmp_path / "absent.csv")
