"""Files are written here as they are reported to be; no real JNAS file has been seen."""

import numpy as np
import pytest
import soundfile

from lombard.acoustics.audio import ByteOrder
from lombard.corpora.jnas import prepare_jnas
from lombard.corpora.loading import load_waveform
from lombard.errors import InputError

SAMPLES = (np.arange(4000) % 2000 - 1000).astype(np.int16)


def write(root, name, kind="WAV"):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "RAW":
        SAMPLES.astype(">i2").tofile(path)
    else:
        soundfile.write(path, SAMPLES, 16000, format=kind)


@pytest.fixture
def root(tmp_path):
    write(tmp_path, "JNAS/WAVES_HS/M001/NP/NM001001_HS.wav")
    write(tmp_path, "JNAS/WAVES_DT/M001/NP/NM001001_DT.wav", "NIST")
    write(tmp_path, "JNAS/WAVES_HS/F143A/PB/BF143A05_HS.wav")
    write(tmp_path, "JNAS/WAVES_HS/F143A/PB/BF143A06_HS.wav")
    for name, text in (
        ("NP/M001", "NM001001 今日は 晴れ。\r\n\r\n"),
        ("PB/F143A", "BF143A05\t雨だ"),
    ):
        path = tmp_path / f"JNAS/Transcription/KANJI/{name}_KAN.txt"
        path.parent.mkdir(parents=True)
        path.write_bytes(text.encode("euc-jp"))
    return tmp_path


def test_both_microphones_and_both_sets_are_read(root):
    corpus = prepare_jnas(root, encoding="euc-jp")
    assert [(u.speaker, u.channel, u.task, u.words) for u in corpus.utterances] == [
        ("F143A", "headset", "balanced", ("雨だ",)),
        ("M001", "desktop", "newspaper", ("今日は", "晴れ")),
        ("M001", "headset", "newspaper", ("今日は", "晴れ")),
    ]
    assert corpus.utterances[1].pair == corpus.utterances[2].pair
    assert (corpus.lexicon, list(corpus.left_out)) == ("japanese", ["F143A_BF143A06_HS"])


def test_neither_encoding_nor_byte_order_is_guessed(root):
    with pytest.raises(InputError, match="`encoding=`"):
        prepare_jnas(root)
    write(root, "JNAS/WAVES_DT/F143A/PB/BF143A05_DT.ad", "RAW")
    with pytest.raises(InputError, match=r"corpus\.byte_order"):
        prepare_jnas(root, encoding="euc-jp")
    for cut in prepare_jnas(root, ByteOrder.big, "euc-jp").cuts:
        assert np.array_equal(load_waveform(cut, 16000) * 32768, SAMPLES)


def test_a_folder_without_the_corpus_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no JNAS recording"):
        prepare_jnas(tmp_path)
