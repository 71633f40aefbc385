"""Files are written here as they are reported to be; no real database has been seen."""

from pathlib import Path

import numpy as np
import pytest

from lombard.acoustics.noise import Partition
from lombard.corpora.loading import load_waveform
from lombard.corpora.manifest import prepare_manifest
from lombard.corpora.speecon import SpeeconOptions, prepare_speecon
from lombard.errors import InputError
from lombard.language.lexicon import load_lexicon

ENCODING = "iso-8859-2"


def samples(channel):
    return (np.arange(4000 + 10 * channel) * (channel + 1) % 3000 - 1500).astype("<i2")


def write_item(root, session, code, text, place="ENV=OFFICE", channels=range(4)):
    folder = root / "ADULT1CS" / "BLOCK00" / f"SES{session:03}"
    folder.mkdir(parents=True, exist_ok=True)
    for channel in channels:
        samples(channel).tofile(folder / f"SA{session:03}{code}.CS{channel}")
    lines = ["LHD: SAM, 6.1", "SEX: F", "AGE: 31", f"SCC: {place}", "LBR: 0,9,,,,the prompt"]
    label = "\r\n".join([*lines, f"LBO: 0,,9,{text}", "ELF:", ""])
    (folder / f"SA{session:03}{code}.CSO").write_bytes(label.encode(ENCODING))
    return folder


@pytest.fixture
def root(tmp_path):
    for session in range(4):
        write_item(
            tmp_path, session, "CB1", "[sta] čtyři, pět\r\nEXT: šest [spk]", f"PLC=P{session}"
        )
        write_item(tmp_path, session, "N01", "noise_rec")
        write_item(tmp_path, session, "_01", "noise_rec")
    return tmp_path


def test_each_channel_is_a_cut_with_its_sessions_recordings(root):
    corpus = prepare_speecon(root, encoding=ENCODING)
    assert (len(corpus.cuts), corpus.left_out, corpus.synthetic) == (16, {}, False)
    far = corpus.utterances[3]
    assert (far.id, far.words, far.gender) == ("SA000CB1_3", ("čtyři", "pět", "šest"), "f")
    assert (far.channel, far.task, far.place) == ("far", "connected", "PLC=P0")
    assert far.noise_file.name == "SA000N01.CS3"
    assert [[file.name for file in pair] for pair in far.room_recordings] == [
        ["SA000_01.CS0", "SA000_01.CS3"]
    ]
    assert np.array_equal(load_waveform(corpus.cuts_by_id[far.id], 16000) * 32768, samples(3))


def test_a_prepared_manifest_reads_back_the_same(root, tmp_path):
    corpus = prepare_speecon(root, encoding=ENCODING)
    corpus.write(tmp_path / "out")
    again = prepare_manifest(tmp_path / "out", "utf-8", False)
    assert again.utterances == corpus.utterances
    assert np.array_equal(load_waveform(again.cuts_by_id["SA001CB1_1"], 16000) * 32768, samples(1))


@pytest.mark.parametrize(("places", "tested"), [(None, {"SA003"}), ("P[01]", {"SA000", "SA001"})])
def test_whole_speakers_are_tested(root, places, tested):
    corpus = prepare_speecon(root, SpeeconOptions(test_places=places), ENCODING)
    assert {u.speaker for u in corpus.utterances if u.split is Partition.TEST} == tested
    assert not {u.speaker for u in corpus.utterances if u.split is Partition.TRAIN} & tested


def test_unverified_conventions_are_settings(root):
    options = SpeeconOptions(["d", "c", "b", "a"], {"strings": "CB."}, "_01", "N01")
    first = prepare_speecon(root, options, ENCODING).utterances[0]
    assert (first.channel, first.task, first.noise_file.name) == ("d", "strings", "SA000_01.CS0")


def test_what_cannot_be_trained_on_is_listed(root):
    for code, text in {"CI1": "*pět", "CI2": "** pět", "CI3": "pě~", "CI4": "silence_word"}.items():
        write_item(root, 0, code, text)
    write_item(root, 0, "CI5", "pět", channels=())
    folder = write_item(root, 0, "CI6", "pět")
    (folder / "SA000CI6.CSO").unlink()
    (folder / "SA000CB1.CS2").write_bytes(b"")
    (folder / "notes.txt").write_text("stray")
    corpus = prepare_speecon(root, encoding=ENCODING)
    assert set(corpus.left_out) == {"SA000CB1_2", *(f"SA000CI{n}" for n in range(1, 7))}
    assert len(corpus.cuts) == 15


def test_the_encoding_is_never_guessed(root):
    with pytest.raises(InputError, match="`encoding=`"):
        prepare_speecon(root)


def test_a_folder_without_a_database_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no SPEECON files"):
        prepare_speecon(tmp_path)


def test_the_lexicon_table_is_found_and_read(root):
    (root / "ADULT1CS/TABLE").mkdir()
    table = (
        "Orthography\tFrequency\tPronunciation\r\nPět\t12\tp j e t\tp j e\r\nšest\t3\tS e s t\r\n"
    )
    (root / "ADULT1CS/TABLE/LEXICON.TBL").write_bytes(table.encode(ENCODING))
    path = Path(prepare_speecon(root, encoding=ENCODING).lexicon)
    assert load_lexicon(str(path), ["pět"], ENCODING) == {
        "pět": (("p", "j", "e", "t"), ("p", "j", "e"))
    }
    path.write_bytes((table + "sedm\ts e d m\r\n").encode(ENCODING))
    with pytest.raises(InputError, match="line 4"):
        load_lexicon(str(path), ["pět"], ENCODING)
