import pytest
import torch

from lombard.acoustics.noise import Partition
from lombard.corpora.grid import prepare_grid, read_grid_alignment
from lombard.corpora.loading import load_batch, load_waveform
from lombard.corpora.measure import measure_corpus
from lombard.corpora.splits import apply_test_list
from lombard.errors import InputError
from tests.corpora.sounds import RATE, write_sound

ALIGNMENT = (
    "0 12500 sil\r\n12500 25000 bin\r\n25000 26000 sp\r\n26000 50000 now\r\n50000 75000 sil\r\n"
)


def align(path, text=ALIGNMENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_alignment_times_are_in_25000ths_of_a_second(tmp_path):
    words = read_grid_alignment(align(tmp_path / "a.align"))
    assert words == [("bin", 0.5, 1.0), ("now", 1.04, 2.0)]


@pytest.mark.parametrize("text", ["0 10 sil\n", "0 x bin\n", "20 10 bin\n", ""])
def test_a_bad_alignment_is_named(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.align"):
        read_grid_alignment(align(tmp_path / "a.align", text))


@pytest.mark.parametrize("folder", ["s1", "audio/s1", "s1/audio", "s1/video/mpg_6000"])
def test_layouts_with_the_alignment_under_the_wrong_speaker(tmp_path, folder):
    samples = write_sound(tmp_path / folder / "bbaf2n.wav", seconds=3)
    align(tmp_path / "alignments/s7/bbaf2n.align")
    whole = prepare_grid(tmp_path)
    (utterance,) = whole.utterances
    assert (utterance.id, utterance.speaker, utterance.duration) == ("s1_bbaf2n", "s1", 3)
    assert utterance.words == ("bin", "blue", "at", "f", "two", "now")
    assert load_batch(list(whole.cuts), RATE).level_spans.tolist() == [[4800, 35200]]
    trimmed = load_batch(list(prepare_grid(tmp_path, trim=True).cuts), RATE)
    assert torch.equal(trimmed.waveforms[0], torch.from_numpy(samples[4800:35200]))
    assert trimmed.level_spans.tolist() == [[0, 30400]]

    (tmp_path / "test.txt").write_text("s1/bbaf2n\n")
    assert apply_test_list(whole, tmp_path / "test.txt").utterances[0].split is Partition.TEST


def test_the_span_is_clipped_to_the_clip(tmp_path):
    write_sound(tmp_path / "s1/bbaf2n.wav", seconds=1)
    align(tmp_path / "bbaf2n.align", "0 1000 sil\n1000 24000 bin\n")
    assert prepare_grid(tmp_path).utterances[0].speech_span == (0, 1)


@pytest.mark.parametrize(("folder", "rate"), [("audio_25k", RATE), ("renamed", 25_000)])
def test_trimmed_audio_is_never_paired_with_alignment_or_video(tmp_path, folder, rate):
    write_sound(tmp_path / folder / "s1/bbaf2n.wav", seconds=2.9, rate=rate)
    (tmp_path / "s1").mkdir()
    (tmp_path / "s1/bbaf2n.mpg").touch()
    align(tmp_path / "alignments/s1/bbaf2n.align")
    for trim in False, True:
        (utterance,) = prepare_grid(tmp_path, trim).utterances
        assert (utterance.duration, utterance.speech_span, utterance.video) == (2.9, None, None)


def test_every_sentence_that_does_not_fit_its_alignment_is_named(tmp_path):
    write_sound(tmp_path / "s1/bbaf2n.wav", seconds=2.1)
    align(tmp_path / "a/bbaf2n.align")
    write_sound(tmp_path / "s1/bbaf3n.wav", seconds=3)
    write_sound(tmp_path / "s1/bbaf4n.wav", seconds=3)
    align(tmp_path / "a/bbaf4n.align")
    align(tmp_path / "b/bbaf4n.align", "0 75000 bin\n")
    with pytest.raises(InputError, match=r"(?s)f2n.*trimmed.*f3n.*no alignment.*f4n.*differ"):
        prepare_grid(tmp_path, trim=True)


def test_bad_folders_and_files(tmp_path):
    with pytest.raises(InputError, match="no GRID recordings"):
        prepare_grid(tmp_path / "absent")
    write_sound(tmp_path / "s1/bbaf2n.wav")
    write_sound(tmp_path / "s1/noise.wav")
    (tmp_path / "s1/loop").symlink_to(tmp_path)
    assert list(prepare_grid(tmp_path).left_out) == ["s1/noise.wav"]
    (tmp_path / "s1/bbaf3n.mpg").write_bytes(b"not a video")
    assert "bbaf3n.mpg" in prepare_grid(tmp_path).left_out["s1_bbaf3n"]
    (tmp_path / "s1/bbaf5n.wav").write_bytes(b"not a sound")
    with pytest.raises(InputError, match=r"bbaf5n\.wav"):
        prepare_grid(tmp_path)
    write_sound(tmp_path / "bbaf4n.wav")
    with pytest.raises(InputError, match=r"speaker of .*bbaf4n"):
        prepare_grid(tmp_path)


def test_real_speaker_one(real_data):
    root = real_data / "grid"
    corpus = apply_test_list(prepare_grid(root), root / "test.txt")
    assert (len(corpus.cuts), corpus.left_out) == (800, {})
    tested = {each.id for each in corpus.utterances if each.split is Partition.TEST}
    assert tested == set((root / "test.txt").read_text().replace("/", "_").split())
    for cut, utterance in zip(corpus.cuts, corpus.utterances, strict=True):
        assert utterance.words == tuple(
            word for word, *_ in read_grid_alignment(cut.alignment_file)
        )
        assert utterance.video.stem == utterance.pair


def test_real_files_as_published(real_data):
    corpus = measure_corpus(prepare_grid(real_data / "grid_as_published"), RATE)
    assert list(corpus.left_out) == ["s4_bbaf2a"]
    assert len(corpus.cuts) == 8
    aligned = [cut for cut in corpus.cuts if "speech_span" in cut.custom]
    assert [cut.id for cut in aligned] == ["s26_bgbsza", "s31_bgiq6p"]
    for cut in aligned:
        energy = load_waveform(cut, RATE).square()
        start, end = (round(time * RATE) for time in cut.speech_span)
        assert len(energy) / RATE == pytest.approx(2.98, abs=0.01)
        assert energy[start:end].sum() > 0.97 * energy.sum()
