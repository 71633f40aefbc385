import pytest
import torch
from torchaudio.functional import compute_deltas

from lombard.features.frames import Frames
from lombard.features.front_end import FrontEnd, Normalisation
from lombard.features.splicing import Projection, deltas


def noise(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(shape[0]))


def test_deltas_agree_with_torchaudio_and_stay_within_each_utterance(device):
    utterances = [noise(3000, 5), noise(1, 5), noise(0, 5), noise(40, 5)]
    found = deltas(5, 2)(Frames.of(utterances).to(device)).to("cpu").split()
    for own, result in zip(utterances, found, strict=True):
        assert result.shape == (len(own), 15)
        if len(own):
            first = compute_deltas(own.T)
            torch.testing.assert_close(result[:, :10], torch.cat([own, first.T], dim=1))
            # At the edges Kaldi repeats frames, where torchaudio would repeat their deltas.
            torch.testing.assert_close(result[4:-4, 10:], compute_deltas(first).T[4:-4])


def test_splicing_puts_the_earliest_neighbour_first():
    frames = Frames.of([torch.tensor([[1.0], [2], [3]]), torch.tensor([[7.0]])])
    spliced = Projection(torch.eye(3))(frames).values
    assert spliced.tolist() == [[1, 1, 2], [1, 2, 3], [2, 3, 3], [7, 7, 7]]


@pytest.mark.parametrize("normalisation", Normalisation)
def test_an_utterance_is_the_same_alone_and_in_a_padded_batch(device, normalisation):
    front_end, waveforms = FrontEnd(normalisation=normalisation), noise(3, 8000).to(device)
    lengths = torch.tensor([8000, 3000, 100], device=device)
    together = front_end(waveforms, lengths).split()
    alone = front_end(waveforms[1:2, :3000], lengths[1:2]).values
    torch.testing.assert_close(together[1], alone, atol=1e-4, rtol=0)
    assert len(together[2]) == 0
    assert (alone.mean(0).abs().max() < 1e-5) == (normalisation is Normalisation.utterance)
