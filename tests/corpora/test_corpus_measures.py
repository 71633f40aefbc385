import shutil
from dataclasses import replace

import lhotse
import numpy as np
import pytest

from lombard.corpora.corpus import with_fields
from lombard.corpora.loading import load_batch
from lombard.corpora.measure import measure_corpus
from lombard.errors import InputError
from tests.corpora.sounds import RATE, table_corpus, write_sound


def styled_corpus(folder, rows):
    """Each row is (speaker, session, channel, style, RMS); the durations all differ."""
    lines = ["file,text,speaker,session,channel,style"]
    for index, (*labels, rms) in enumerate(rows):
        write_sound(folder / f"{index:02}.wav", seconds=0.05 * (index + 1), rms=rms)
        lines.append(",".join([f"{index:02}.wav", "yes", *labels]))
    return table_corpus(folder, "\n".join(lines))


def test_the_gain_is_the_ratio_of_mean_rms_in_the_speakers_session(tmp_path):
    rows_and_gains = [
        (("a", "1", "near", "plain", 0.01), 1),
        (("a", "1", "near", "plain", 0.03), 1),
        (("a", "1", "near", "lombard", 0.04), 3),
        (("a", "1", "near", "lombard", 0.08), 3),
        (("a", "2", "near", "plain", 0.08), 1),
        (("a", "2", "near", "lombard", 0.12), 1.5),
        (("a", "3", "near", "lombard", 0.2), 0.2 / 0.04),
        (("a", "1", "far", "plain", 0.001), 1),
        (("a", "1", "far", "lombard", 0.004), 4),
        (("b", "1", "near", "plain", 0.1), 1),
        (("b", "1", "near", "lombard", 0.09), 0.9),
    ]
    rows, gains = zip(*rows_and_gains, strict=True)
    corpus = styled_corpus(tmp_path, rows)
    measured = measure_corpus(corpus, RATE)
    assert [each.lombard_gain for each in measured.utterances] == pytest.approx(gains, rel=1e-6)
    assert not any("lombard_gain" in cut.custom for cut in corpus.cuts)
    with pytest.raises(InputError, match="measure_corpus"):
        load_batch(list(corpus.cuts), RATE)


def test_a_speaker_with_no_plain_speech_has_no_gain(tmp_path):
    corpus = styled_corpus(tmp_path, [("a", "", "", "plain", 0.1), ("bob", "", "", "lombard", 0.2)])
    with pytest.raises(InputError, match="no plain speech of bob"):
        measure_corpus(corpus, RATE)


def test_the_level_is_measured_over_the_speech_span(tmp_path):
    tone = np.tile([0.1, -0.1], 800)
    write_sound(tmp_path / "a.wav", samples=np.concatenate([np.zeros(1600), 2 * tone]))
    write_sound(tmp_path / "b.wav", samples=tone)
    corpus = table_corpus(tmp_path, "file,text,speaker,style\na.wav,x,s,lombard\nb.wav,x,s,plain")
    corpus = corpus.with_cuts([with_fields(corpus.cuts[0], speech_span=[0.1, 0.2]), corpus.cuts[1]])
    batch = load_batch(list(measure_corpus(corpus, RATE).cuts), RATE)
    assert batch.lombard_gains.tolist() == pytest.approx([2, 1])
    assert batch.level_spans.tolist() == [[1600, 3200], [0, 1600]]
    assert batch.lengths.tolist() == [3200, 1600]
    assert not batch.waveforms[1, 1600:].any()


def test_the_digest_is_of_the_samples_alone(tmp_path):
    samples = write_sound(tmp_path / "a.wav")
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    write_sound(tmp_path / "c.wav", samples=np.concatenate([samples[::-1], samples]))
    samples[7] += 1e-4
    write_sound(tmp_path / "d.wav", samples=samples)
    corpus = table_corpus(tmp_path, "file,text,start\na.wav,x,\nb.wav,y,\nc.wav,x,0.1\nd.wav,x,\n")
    a, b, c, d = (each.audio_digest for each in measure_corpus(corpus, RATE).utterances)
    assert a == b == c != d


def test_every_bad_file_is_named_in_one_message(tmp_path):
    write_sound(tmp_path / "long.wav", seconds=61, rate=1000)
    write_sound(tmp_path / "short.wav", seconds=1)
    names = ["good", "gone", "garbage", "empty", "silent", "offset", "nan", "short", "long"]
    corpus = table_corpus(tmp_path, "file,text\n" + "".join(f"{name}.wav,x\n" for name in names))
    (tmp_path / "gone.wav").unlink()
    (tmp_path / "long.wav").unlink()  # The manifest alone refuses it.
    (tmp_path / "garbage.wav").write_text("<html>")
    write_sound(tmp_path / "empty.wav", samples=[])
    write_sound(tmp_path / "silent.wav", samples=np.zeros(1600))
    write_sound(tmp_path / "offset.wav", samples=np.full(1600, 0.01))
    write_sound(tmp_path / "nan.wav", samples=np.tile([0.1, np.nan], 800))
    write_sound(tmp_path / "short.wav", seconds=0.9)
    with pytest.raises(InputError, match=r"(?s)8 problems.*long: .*limit is 60 s") as raised:
        measure_corpus(corpus, RATE)
    for name in names[1:]:
        raised.match(f"  {name}: ")


def test_lhotse_may_not_pad_a_short_file(tmp_path):
    write_sound(tmp_path / "a.wav", seconds=1)
    corpus = table_corpus(tmp_path, "file,text\na.wav,x\n")
    corpus = replace(corpus, cuts=corpus.cuts.perturb_volume(0.5).to_eager())
    write_sound(tmp_path / "a.wav", seconds=0.8)
    assert corpus.cuts[0].load_audio().shape == (1, RATE)
    with pytest.raises(InputError, match="Lhotse cannot load"):
        measure_corpus(corpus, RATE)
    assert lhotse.get_audio_duration_mismatch_tolerance() == 0.5


@pytest.mark.parametrize("through_lhotse", [False, True])
def test_other_rates_are_resampled(tmp_path, through_lhotse):
    def tone(rate):
        return 0.1 * np.sin(2 * np.pi * 440 * np.arange(rate // 2) / rate)

    write_sound(tmp_path / "a.wav", samples=tone(44_100), rate=44_100)
    (cut,) = table_corpus(tmp_path, "file,text\na.wav,x\n").cuts
    batch = load_batch([cut.perturb_volume(1.0) if through_lhotse else cut], RATE)
    np.testing.assert_allclose(batch.waveforms[0, 200:-200], tone(RATE)[200:-200], atol=1e-3)
