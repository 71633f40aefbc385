import pytest
import torch

from lombard.models.gmm.kernels import Moments, add_moments
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.mllr import estimate_mllr, regression_tree

STATES, SIZE = 160, 5


def clustered():
    """Four far-apart clusters of single Gaussians."""
    generator = torch.manual_seed(0)
    cluster = torch.arange(STATES) % 4
    centres = torch.tensor([[-60.0, -20], [-60, 20], [60, -20], [60, 20]])
    means = 3 * torch.randn(STATES, SIZE, generator=generator)
    means[:, :2] += centres[cluster]
    variances = 0.5 + torch.rand(STATES, SIZE, generator=generator)
    return Mixtures(torch.ones(STATES), means, variances, torch.ones(STATES).long()), cluster


def planted(mixtures, cluster):
    matrices = torch.eye(SIZE, SIZE + 1) + 0.2 * torch.randn(
        4, SIZE, SIZE + 1, generator=torch.manual_seed(1)
    )
    return (
        matrices[cluster] @ torch.nn.functional.pad(mixtures.means, (0, 1), value=1)[..., None]
    )[..., 0]


def moments_of(mixtures, means, states):
    noise = torch.randn(len(states), SIZE, generator=torch.manual_seed(2))
    frames = (means[states] + noise * mixtures.variances.cpu()[states].sqrt()).to(mixtures.device)
    moments = Moments.zeros(mixtures)
    add_moments(moments, mixtures, frames, Groups.of(states.to(mixtures.device), STATES))
    return moments


def test_the_tree_finds_planted_classes():
    mixtures, cluster = clustered()
    leaves = regression_tree(mixtures, 4)[-4:]
    assert sorted(cluster[leaf].unique().tolist() for leaf in leaves) == [[0], [1], [2], [3]]


def test_planted_transforms_are_recovered_even_for_unseen_gaussians(device):
    mixtures, cluster = clustered()
    truth, mixtures = planted(mixtures, cluster), mixtures.to(device)
    moments = moments_of(mixtures, truth, torch.arange(120).repeat(300))
    adapted, gain = estimate_mllr(mixtures, moments, regression_tree(mixtures, 4))
    assert (adapted.means.cpu() - truth).abs().max() < 0.2
    distance = (truth - mixtures.means.cpu()).square() / mixtures.variances.cpu()
    assert float(gain.objective / gain.frames) == pytest.approx(
        float(distance[:120].sum(1).mean() / 2), rel=0.01
    )
    shared, _ = estimate_mllr(mixtures, moments, regression_tree(mixtures, 1))
    assert (shared.means.cpu() - truth).abs().max() > 2


def test_a_class_with_little_speech_shares_its_parents_transform():
    mixtures, cluster = clustered()
    truth = planted(mixtures, 0 * cluster)
    states = torch.cat([torch.arange(STATES)[cluster != 0].repeat(200), torch.tensor([0, 4])])
    adapted, _ = estimate_mllr(
        mixtures, moments_of(mixtures, truth, states), regression_tree(mixtures, 4)
    )
    assert (adapted.means - truth)[cluster == 0].abs().max() < 0.5
