import itertools

import pytest
import torch

from lombard.features.frames import Frames
from lombard.language.grammar import loop_grammar
from lombard.models.neural.encoder import Encoder, Shape
from lombard.models.neural.system import NetworkHmm, NeuralSystem
from lombard.models.neural.targets import ctc_targets, mmi_targets
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import total_score
from lombard.training.network.augmentation import at_tempo, mask
from lombard.training.recogniser import Recogniser
from lombard.training.saving import load_system, save_system

LEXICON = {"no": (("n", "o"),), "on": (("o", "n"), ("a", "n")), "ann": (("a", "n", "n"),)}
VOCABULARY = Vocabulary.of(LEXICON)
SENTENCES = [("no", "on"), ("ann", "no"), ("on",)]


def test_ctc_is_pytorch_s_summed_over_pronunciations(device):
    scores = torch.randn(3, 12, 4, generator=torch.Generator().manual_seed(0)).log_softmax(2)
    graphs, lengths = ctc_targets(SENTENCES, VOCABULARY).transcripts, torch.tensor([12, 9, 2])
    ours = total_score(graphs.to(device), scores.to(device), lengths.to(device)).cpu()
    for words, own, length, total in zip(SENTENCES, scores, lengths, ours, strict=True):
        ways = [sum(w, ()) for w in itertools.product(*(VOCABULARY.entries[w][1] for w in words))]
        losses = [
            torch.nn.functional.ctc_loss(
                own, torch.tensor(way), length, torch.tensor(len(way)), reduction="sum"
            )
            for way in ways
        ]
        assert float(total) == pytest.approx(float((-torch.stack(losses)).logsumexp(0)), abs=1e-4)


def test_the_denominator_is_a_distribution_that_holds_every_transcript():
    targets = mmi_targets(SENTENCES, VOCABULARY, SENTENCES)
    lengths, even = torch.arange(1, 1500), torch.zeros(1499, 1499, len(targets.tree))
    assert float(total_score(targets.denominator, even, lengths).exp().sum()) == pytest.approx(
        1, abs=1e-3
    )
    # Only the states of the first sentence's phones, in order, can score.
    phones = torch.tensor(VOCABULARY.first_phones(SENTENCES[0]))
    states = (targets.tree.first_roots[phones, None] + torch.arange(3)).flatten()
    forced = torch.nn.functional.one_hot(states, len(targets.tree)).log()[None]
    for graphs in (targets.denominator, targets.transcripts.select([0])):
        assert total_score(graphs, forced, torch.tensor([12])).isfinite()
    assert not total_score(targets.transcripts.select([1]), forced, torch.tensor([12])).isfinite()


def network(sound, lips):
    targets = mmi_targets(SENTENCES, VOCABULARY, SENTENCES)
    torch.manual_seed(0)
    encoder = Encoder(Shape(sound, lips, 4, 16, 3, len(targets.tree), 4)).eval()
    hmm = NetworkHmm(targets.tree, targets.transitions, targets.outputs)
    return NeuralSystem(VOCABULARY.phones, hmm, encoder, 0.1)


def scores_of(system, utterances):
    return system.search(Frames.of(utterances).to(system.device), lambda _, f: (f.split(), None))[0]


@pytest.mark.parametrize(("sound", "lips"), [(32, 0), (0, 36), (0, 768), (13, 768)])
def test_an_utterance_scores_alike_alone_in_a_batch_and_reloaded(sound, lips, device, tmp_path):
    system = network(sound, lips).to(device)
    save_system(system, tmp_path / "network")
    utterances = [torch.randn(frames, sound + lips) for frames in (37, 50, 0, 3)]
    together = scores_of(load_system(tmp_path / "network").to(device), utterances)
    for own, scores in zip(utterances, together, strict=True):
        assert len(scores) == len(own)
        assert torch.allclose(scores_of(system, [own])[0], scores, atol=0.05)


def test_planted_ctc_spikes_are_decoded_on_the_hmm_s_graph():
    class Spikes(Encoder):
        def forward(self, sound, lips, steps):
            return (20 * sound[:, ::4]).log_softmax(2)

    targets = ctc_targets(SENTENCES, VOCABULARY)
    hmm = NetworkHmm(targets.tree, targets.transitions, targets.outputs)
    system = NeuralSystem(VOCABULARY.phones, hmm, Spikes(Shape(4, 0, 4, 8, 1, 4, 1)), 0.1)
    labels = torch.tensor(["_ano".index(sign) for sign in "___no__aa_n___"]).repeat_interleave(4)
    recogniser = Recogniser(
        system, {w: LEXICON[w] for w in ("no", "on")}, loop_grammar(["no", "on"])
    )
    assert recogniser.recognise([torch.eye(4)[labels]])[0].words == ("no", "on")


def test_masks_stay_within_each_utterance_and_their_width():
    torch.manual_seed(0)
    hidden = mask(torch.ones(500, 40, 2), torch.full((500,), 20), 1, 1, 5)[..., 0] == 0
    assert hidden.sum(1).max() == 5
    assert hidden[:, 1:20].any(0).all() and not hidden[:, 20:].any()


def test_tempo_moves_a_ramp_s_slope_and_its_length():
    played, lengths = at_tempo(torch.arange(100.0).view(1, 100, 1), torch.tensor([100]), 1.25)
    assert lengths.tolist() == [80]
    assert torch.allclose(played[0, :, 0].diff(), torch.tensor(1.25))
