"""The whole recipe on frames drawn from a planted model."""

import random

import pytest
import torch

from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.layout import Layout
from lombard.language.grammar import loop_grammar
from lombard.models.gmm.tree import Tree
from lombard.models.vocabulary import Vocabulary
from lombard.training import data, stages
from lombard.training.flat_start import loud_spans, share_equally, uniform_spans
from lombard.training.options import ModelOptions, Start
from lombard.training.recipe import count_updates, stages_of, train_system, training_set
from lombard.training.recogniser import Recogniser

LEXICON = {"ab": (("a", "b"),), "ca": (("c", "a"),), "bee": (("b", "e"), ("d", "e"))}
SOUNDS = dict(
    zip(
        "abcde",
        2 * torch.randn(5, 3, 8, generator=torch.Generator().manual_seed(0)) + 4,
        strict=True,
    )
)
OPTIONS = ModelOptions(leaves=60, gaussians=120, dimension=12, splice=1)


def speak(count, seed):
    """Transcripts, speakers, frames, and the phones that were really said."""
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    for _ in range(count):
        words, speaker = tuple(rng.choices(sorted(LEXICON), k=3)), rng.randrange(3)
        means, said = [torch.zeros(8)] * rng.randrange(5, 40), []
        for word in words:
            said += (way := rng.choices(LEXICON[word], [3, 1][: len(LEXICON[word])])[0])
            means += [m for phone in way for m in SOUNDS[phone] for _ in range(rng.randrange(3, 7))]
            means += [torch.zeros(8)] * rng.choice([0, 0, 20])
        frames = torch.stack([*means, *[torch.zeros(8)] * 10])
        frames += torch.randn(frames.shape, generator=generator)
        yield words, str(speaker), frames * (1 + 0.1 * speaker), said


def trained(options=OPTIONS, **settings):
    transcripts, speakers, frames, _ = zip(*speak(150, 0), strict=True)
    source = training_set(Vocabulary.of(LEXICON), transcripts, speakers, frames)
    return train_system(source, options, **settings)


@pytest.fixture(scope="module")
def reference():
    return trained()


def test_unseen_utterances_are_recognised_alone_as_in_a_batch(device):
    updates = []
    result = trained(device=device, on_update=lambda: updates.append(1))
    recogniser = Recogniser(result.system, LEXICON, loop_grammar(LEXICON))
    transcripts, _, frames, _ = zip(*speak(40, 1), strict=True)
    together = recogniser.recognise(frames)
    assert [each.words for each in together] == list(transcripts)
    assert [recogniser.recognise([each])[0] for each in frames[:5]] == together[:5]
    assert len(updates) == count_updates(OPTIONS) == 39 + 3 * 34
    assert result.adaptations == {"full": 3}


def test_each_stage_raises_the_likelihood_and_reaches_its_size(reference):
    for stage in stages_of(OPTIONS):
        curve = reference.curves[f"{stage.name}/log-likelihood per frame"]
        assert curve[-1] > curve[0]
        assert 115 <= reference.curves[f"{stage.name}/Gaussians"][-1] <= 120
    assert reference.system.pause_chance == pytest.approx(1 / 3, abs=0.08)  # As planted.
    assert reference.system.projection.matrix.shape == (12, 24)


def test_blocks_on_disk_and_speakers_in_turns_give_the_same_system(
    reference, monkeypatch, tmp_path
):
    monkeypatch.setattr(stages, "_SPEAKERS_AT_ONCE", 2)
    files = []
    spilled = trained(
        memory_gb=(data.OVERHEAD_BYTES + 150 * data.UTTERANCE_BYTES + 2e6) / 1e9,
        scratch=tmp_path,
        on_update=lambda: files.append(len(list(tmp_path.glob("*/*")))),
    )
    assert max(files) > 10
    assert not any(tmp_path.iterdir())
    ours, theirs = (each.system.hmm.mixtures.means for each in (spilled, reference))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)


def test_the_seed_matters_and_nothing_else_does(reference):
    means = reference.system.hmm.mixtures.means
    assert trained(seed=0).system.hmm.mixtures.means.equal(means)
    assert not trained(seed=1).system.hmm.mixtures.means.equal(means)


@pytest.mark.parametrize("start", Start)
def test_one_utterance_is_enough_to_finish(start):
    words, speaker, frames, _ = next(speak(1, 0))
    source = training_set(Vocabulary.of(LEXICON), [words], [speaker], [frames])
    system = train_system(source, ModelOptions(start=start)).system
    assert Recogniser(system, LEXICON, loop_grammar(LEXICON)).align([frames], [words])[0].found


def test_too_few_frames_are_refused():
    source = training_set(Vocabulary.of(LEXICON), [("ab",)], ["s"], [torch.ones(5, 8)])
    with pytest.raises(InputError, match="too long for their frames"):
        train_system(source, OPTIONS)


def test_the_flat_start_shares_frames_equally_and_ignores_a_click():
    level = torch.zeros(60, 1)
    level[3:5], level[20:44] = 9, 5
    frames, tree = Frames.of([level, torch.ones(26, 1)]), Tree.monophones(3)
    phones = [[2, 1], [1]]
    assert loud_spans(frames, Layout(1))[0].tolist() == [20, 44]
    spans = torch.stack([loud_spans(frames, Layout(1))[0], uniform_spans(frames, phones, tree)[1]])
    first, second = share_equally(frames, phones, spans, tree).split([60, 26])
    assert first[:44].tolist() == [s for s in (0, 1, 2, 3, 4, 8, 9, 10, 5, 6, 7) for _ in range(4)]
    assert second.tolist() == [s for s in (*range(8), *range(5)) for _ in range(2)]
