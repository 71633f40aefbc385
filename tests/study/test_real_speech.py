"""The main job on real recordings, and on Lombard Grid's real names."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.accuracy import BOUNDARY_SECONDS, baseline, boundary_errors
from benchmarks.digits import UNSEEN_SPEAKERS, digits_table
from lombard.acoustics.audio import read_audio
from lombard.corpora.corpus import SYNTHETIC_MARK
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.voice import make_voice
from lombard.features.frames import Frames
from lombard.language.grammar import sentence_grammar
from lombard.models.alignment import align
from lombard.models.gmm.fmllr import Adaptation, FmllrStatistics, adapt, estimate_fmllr
from lombard.models.graphs.states import StateGraphs
from lombard.models.graphs.tied import TiedGraphs
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from lombard.training.saving import load_recogniser
from tests.corpora.standin import build_standin_tree
from tests.study.conftest import Bench

pytestmark = pytest.mark.slow


def accuracies(run):
    return pd.read_csv(run / "summary.csv").set_index(["test_condition", "snr_db"])["accuracy"]


def test_untrimmed_grid_is_recognised_and_aligned(real_data, tmp_path):
    grid = real_data / "grid"
    run = baseline(grid, tmp_path, "snrs=[-6,inf]")
    # Kaldi gets 76.8% of trimmed clips and 69.0% of these; one seed is good to about 4 points.
    assert accuracies(run)["all", -6] > 72
    assert not read_results(run)["synthetic"].any()
    errors = boundary_errors(grid, run)
    assert np.mean(np.abs(errors) <= BOUNDARY_SECONDS + 1e-9) >= 0.9


@pytest.fixture(scope="module")
def arabic(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arabic")
    table, overrides = digits_table(real_data, folder)
    run = Bench(folder, overrides).run("+experiment=baseline", "model.gaussians=1000")
    return run, load_recogniser(run), table


def speaker_data(recogniser, rows):
    """The speaker's frames after LDA and MLLT, and the graphs of what was said."""
    frames = recogniser.frames_of([read_audio(file, 16000) for file in rows["file"]])
    sentences = [sentence_grammar([word]) for word in rows["text"]]
    graphs = StateGraphs.compile(sentences, recogniser.vocabulary)
    tied = TiedGraphs.of(graphs, recogniser.system.hmm.tree, sentences=True)
    return recogniser.system.projection(Frames.of(frames)), tied


def adapt_once(hmm, frames, states, owners=None):
    owners = torch.zeros_like(frames.lengths) if owners is None else owners
    statistics = FmllrStatistics.zeros(frames.lengths.sum()[None], 40, frames.device)
    statistics.add(hmm.mixtures, frames, hmm.tree.speech_only(states), owners)
    transforms = estimate_fmllr(statistics)
    assert transforms.kinds == [Adaptation.FULL]
    return adapt(frames, transforms.matrices, torch.zeros_like(owners)), transforms


def test_digits_of_unseen_speakers_are_recognised(arabic):
    summary = pd.read_csv(arabic[0] / "summary.csv").iloc[0]
    assert summary["utterances"] == 300
    assert summary["accuracy"] > 90
    assert summary["fmllr_full"] == 0 < summary["fmllr_offset"]


@pytest.mark.parametrize("speaker", UNSEEN_SPEAKERS)
def test_fmllr_raises_the_likelihood_of_an_unseen_speaker(arabic, speaker):
    _, recogniser, table = arabic
    frames, tied = speaker_data(recogniser, table[table["speaker"] == speaker])
    hmm = recogniser.system.hmm
    before = align(hmm, tied, frames, 10.0)
    # One take in five is kept from the estimate, and must gain too.
    held_out = torch.arange(len(frames)) % 5 == 0
    adapted, transforms = adapt_once(hmm, frames, tied.leaves[before.contexts], -held_out.long())
    after = align(hmm, tied, adapted, 10.0)
    rises = after.totals + transforms.log_determinants * frames.lengths - before.totals
    print(speaker, [float(rises[k].sum() / frames.lengths[k].sum()) for k in (~held_out, held_out)])
    assert rises[~held_out].sum() > 0
    assert rises[held_out].sum() > 0


def test_fmllr_recovers_a_transform_planted_in_real_speech(arabic):
    _, recogniser, table = arabic
    frames, tied = speaker_data(recogniser, table[table["split"] == "test"])
    hmm = recogniser.system.hmm
    states = tied.leaves[align(hmm, tied, frames, 10.0).contexts]

    def converge(frames):
        for _ in range(30):
            frames, _ = adapt_once(hmm, frames, states)
        return frames

    fitted, generator = converge(frames), torch.Generator().manual_seed(0)
    planted = torch.eye(40, 41) + 0.05 * torch.randn(40, 41, generator=generator)
    moved = replace(fitted, values=fitted.values @ planted[:, :40].T + planted[:, 40])
    before, after = ((each.values - fitted.values).std() for each in (moved, converge(moved)))
    print("planted", before, after)
    assert after < 0.1 * before


def test_both_experiments_run_on_the_real_names_of_lombard_grid(real_data, tmp_path):
    def stand_in(stem, words, lombard):
        voice = make_voice(0, int(stem.partition("_")[0][1:]))
        rng = np.random.default_rng(zlib.crc32(stem.encode()))
        return synthesise(words, voice, lombard, rng).waveform

    root = build_standin_tree(real_data, tmp_path / "corpus", stand_in)
    (root / SYNTHETIC_MARK).touch()
    source = ["corpus=lombard_grid", f"corpus.root='{root}'", "folds=2", "snrs=[-6]"]
    bench = Bench(tmp_path, [*source, "model.gaussians=600", "model.transforms=false"])
    matched = accuracies(bench.run())
    info, counts = RunInfo.read(bench.out), read_results(bench.out)["test_condition"].value_counts()
    assert counts.to_dict() == {"lombard": 2688, "compensated": 2688, "plain": 2683}
    assert len(info.left_out) == 19
    assert "pub. 83.7" in bench.printed.getvalue()
    assert "folds=2 (paper: 50), model.transforms=False (paper: true)," in bench.printed.getvalue()
    assert "model.gaussians=600 (paper: 15000)," in bench.printed.getvalue()
    trained = bench.trained()
    mismatched = accuracies(bench.run("+experiment=lombard_mismatched"))
    assert bench.trained() == trained
    assert "pub. 48.8" in bench.printed.getvalue()
    assert mismatched["lombard", -6] < matched["lombard", -6] > matched["plain", -6]
