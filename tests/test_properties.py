"""What must hold of any input, on examples drawn with a fixed seed."""

import contextlib
import csv
import math

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.effort.profile import Change
from lombard.acoustics.effort.voices import RaisedVoices
from lombard.acoustics.levels import Level, rms
from lombard.acoustics.noise import Partition, SpeechShapedNoise
from lombard.acoustics.scene import Scene
from lombard.corpora.spreadsheet import read_sheet
from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.language.lexicon import load_lexicon
from lombard.language.ngram import read_arpa
from lombard.language.numbers import spoken_forms
from lombard.models.gmm.estimation import update_mixtures
from lombard.models.gmm.kernels import Moments, add_moments
from lombard.models.gmm.lda import LdaStatistics, estimate_lda
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.neural.targets import mmi_targets
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import best_path, total_score

seeded = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
NOISE = SpeechShapedNoise(torch.ones(65), 16000)
CELLS = st.text("ab \"',;|=é雑1", min_size=1, max_size=8).map(lambda text: f"x{text}y")


@seeded
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.booleans(),
)
def test_a_table_reads_alike_however_it_is_saved(
    tmp_path, rows, delimiter, ending, encoding, titled
):
    with (path := tmp_path / "a table.csv").open("w", encoding=encoding, newline="") as file:
        opening = [["Recordings"], []] * titled
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending)
        writer.writerows([*opening, ["File", "TEXT"], *rows, ["", ""]])
    sheet = read_sheet(path, ["file", "text"], [], "utf-8-sig")
    assert [(row["file"], row["text"]) for row in sheet.rows.values()] == rows


@settings(seeded, max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [*'a-1.\t \n"(,', "\\data\\", "ngram 1=1\n", "\\1-grams:\n", "\\end\\", "file"]
        )
    )
)
def test_a_reader_answers_any_text_with_a_value_or_a_message(tmp_path, pieces):
    (path := tmp_path / "given.txt").write_text("".join(pieces))
    with contextlib.suppress(InputError):
        assert all(load_lexicon(str(path), ["a"])["a"])
    with contextlib.suppress(InputError):
        assert read_arpa(path).order >= 1
    with contextlib.suppress(InputError):
        assert read_sheet(path, ["file"], [], "utf-8").columns


@settings(seeded, max_examples=150)
@given(st.text("019,.$%- asth", max_size=24))
def test_spoken_text_has_no_digit_and_is_its_own_spoken_form(text):
    for form in spoken_forms(text):
        assert not any(character.isdigit() for word in form for character in word)
        assert spoken_forms(" ".join(form)) == [form]


@seeded
@given(
    st.lists(st.integers(50, 6000), min_size=1, max_size=3),
    st.floats(-30, 40),
    st.builds(
        Change,
        st.floats(-9, 9),
        st.floats(-12, 12),
        st.floats(-5, 5),
        st.floats(-40, 40),
        st.floats(-25, 25),
        st.floats(-75, 75),
        st.floats(-50, 50),
    ),
)
def test_any_scene_has_its_snr_and_silent_padding(lengths, snr, change):
    lengths, names = torch.tensor(lengths), tuple("abc"[: len(lengths)])
    time = torch.arange(int(lengths.max()))
    speech = (time % 100 - 50.0) * (time < lengths[:, None])
    spans = torch.stack([0 * lengths, lengths], 1)
    batch = SpeechBatch(speech, lengths, names, spans, torch.ones(len(names)), 16000)
    voices = RaisedVoices(dict.fromkeys(names, change))
    mixture = Scene(Level.normalised, None, NOISE, snr, voices=voices)(batch, Partition.TEST)
    ratios = rms(mixture.speech, mixture.lengths) / rms(mixture.noise, mixture.lengths)
    assert (20 * ratios.log10()).tolist() == pytest.approx(
        [snr + change.gain] * len(names), abs=0.01
    )
    assert not any(row[n:].any() for row, n in zip(mixture.waveforms, mixture.lengths, strict=True))


@seeded
@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=4), st.integers(0, 40))
def test_a_transcript_has_a_path_just_when_its_frames_suffice(words, frames):
    vocabulary = Vocabulary.of({word: (tuple(word),) for word in words})
    targets = mmi_targets([words], vocabulary, [words])
    scores = torch.randn(1, 40, len(targets.tree), generator=torch.Generator().manual_seed(frames))
    given = scores, torch.tensor([frames])
    best, total = (
        best_path(targets.transcripts, *given).total,
        total_score(targets.transcripts, *given),
    )
    assert math.isfinite(best) == (frames >= vocabulary.fewest_frames(words))
    assert best <= total + 1e-4
    assert total_score(targets.denominator, *given).isfinite() >= total.isfinite()


@seeded
@given(st.integers(0, 2**31), st.integers(1, 9), st.floats(0.1, 30))
def test_estimators_give_the_sample_s_moments_and_whiten_it(seed, dimension, scale):
    generator, states = torch.Generator().manual_seed(seed), torch.arange(600) % 3
    values = scale * (torch.randn(600, dimension, generator=generator) + states[:, None])
    mixtures = Mixtures.single(3, torch.zeros(dimension), torch.full((dimension,), scale**2))
    moments = Moments.zeros(mixtures)
    add_moments(moments, mixtures, values, Groups.of(states, 3))
    updated, gain = update_mixtures(mixtures, moments)
    by_state = values.view(200, 3, dimension)
    assert torch.allclose(updated.means, by_state.mean(0), atol=1e-4 * scale)
    assert torch.allclose(updated.variances, by_state.var(0, correction=0), rtol=1e-3)
    assert gain.objective >= 0
    frames, statistics = Frames.of([values]), LdaStatistics.zeros(3, dimension, values.device)
    statistics.add(frames, states)
    projected = estimate_lda(statistics, dimension)(frames).values.view(200, 3, -1)
    within = (projected - projected.mean(0)).flatten(0, 1)
    assert torch.allclose(within.T @ within / 600, torch.eye(dimension), atol=1e-3)
