"""Each estimator gets frames from a known model, and must find it again."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import torch

from lombard.models.gmm.estimation import update_mixtures
from lombard.models.gmm.fmllr import Adaptation, FmllrStatistics, adapt, estimate_fmllr
from lombard.models.gmm.kernels import Moments, add_moments
from lombard.models.gmm.lda import LdaStatistics, estimate_lda
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.mllt import add_mllt_statistics, estimate_mllt, rotate_means
from lombard.models.gmm.splitting import allot, resize
from lombard.models.gmm.transform_solver import TransformStatistics, maximise
from lombard.models.gmm.tree import Tree
from lombard.models.topology import EXIT
from lombard.models.transitions import count_moves, estimate_transitions
from tests.models import planted


def moments_of(model, values, states):
    moments = Moments.zeros(model)
    add_moments(moments, model, values, Groups.of(states, len(model.sizes)))
    return moments


def test_splitting_and_em_find_planted_mixtures(device):
    truth = planted.mixtures([1, 2, 3], 6, seed=1, spread=4.0)
    values, states = (tensor.to(device) for tensor in planted.draw(truth, 30_000))
    model = Mixtures.single(3, values.mean(0), values.var(0))
    for update in range(90):
        moments = moments_of(model, values, states)
        model, _ = update_mixtures(model, moments)
        model = resize(model, moments.counts, truth.sizes.clamp(max=1 + update // 20), update)
    nearest = torch.cdist(truth.means, model.means.cpu()).argmin(1)
    found = model.to(torch.device("cpu"))
    assert found.states[nearest].equal(truth.states)
    torch.testing.assert_close(found.means[nearest], truth.means, atol=0.1, rtol=0)
    torch.testing.assert_close(found.variances[nearest], truth.variances, atol=0, rtol=0.1)
    torch.testing.assert_close(found.weights[nearest], truth.weights, atol=0.02, rtol=0)


def test_the_gain_is_that_of_the_auxiliary_function_and_a_bound_on_the_likelihood():
    model = planted.mixtures([3, 4], 5, seed=2)
    values, states = planted.draw(planted.mixtures([3, 4], 5, seed=3), 5000)
    moments = moments_of(model, values, states)
    updated, gain = update_mixtures(model, moments)
    change = planted.log_densities(updated, values) - planted.log_densities(model, values)
    auxiliary = (planted.posteriors(model, values, states) * change).sum()
    assert gain.objective == pytest.approx(auxiliary, rel=1e-3)
    assert gain.frames == pytest.approx(5000, rel=1e-3)
    after = moments_of(updated, values, states).log_likelihoods.sum()
    assert after - moments.log_likelihoods.sum() > gain.objective > 0


def test_unseen_states_are_kept_and_constant_frames_leave_a_variance():
    model = planted.mixtures([1, 2], 2)
    values = torch.tensor([[0.0, 7.0], [2.0, 7.0]]).repeat(50, 1)
    updated, _ = update_mixtures(model, moments_of(model, values, torch.zeros(100).long()))
    assert updated.means[0].tolist() == [1, 7]
    assert updated.means[1:].equal(model.means[1:])
    assert updated.peaks.isfinite().all()


def test_gaussians_go_by_a_power_of_the_count_and_never_starve():
    sizes = allot(torch.tensor([160_000, 10_000, 45, 0]), 63, power=0.25)
    assert sizes.tolist() == [40, 20, 2, 1]
    assert allot(torch.tensor([100, 100, 100]), 2, 0.25).tolist() == [1, 1, 1]


def test_a_starved_gaussian_gives_way_to_a_split_of_the_heaviest():
    weights, means = torch.tensor([0.29, 0.01, 0.7]), torch.tensor([[0.0], [50.0], [100.0]])
    model = Mixtures(weights, means, torch.ones(3, 1), torch.tensor([3]))
    resized = resize(model, 500 * weights, torch.tensor([3]), seed=0)
    assert resized.means.flatten().tolist() == pytest.approx([100, 0, 100], abs=0.5)
    assert resized.means[0] - 100 == pytest.approx(100 - resized.means[2], abs=1e-4)
    assert resized.means[0] != resized.means[2]
    assert resized.weights.tolist() == pytest.approx([0.35 / 0.99, 0.29 / 0.99, 0.35 / 0.99])


def test_transitions_follow_the_counts_and_allow_no_new_move():
    tree = Tree.monophones(2)
    moves = torch.tensor([2] * 9000 + [EXIT] * 1000)
    counts = count_moves(torch.full_like(moves, 7), moves, len(tree))
    probabilities = estimate_transitions(tree, counts).exp()
    assert probabilities[7].tolist() == pytest.approx([0, 0, 0.9, 0, 0, 0.1], abs=1e-3)
    assert probabilities[5].tolist() == pytest.approx([0.75, 0.25, 0, 0, 0, 0])


def test_lda_agrees_with_a_generalised_eigenproblem(device):
    values, classes = planted.draw(planted.mixtures([1] * 12, 6, spread=2.0), 4000)
    values = values @ torch.randn(6, 6, generator=torch.Generator().manual_seed(0)) + 3
    classes[::5] = -1
    frames, statistics = planted.utterances(values, 4), LdaStatistics.zeros(12, 6, device)
    statistics.add(frames.to(device), classes.to(device))
    matrix = estimate_lda(statistics, 3).matrix.cpu().numpy()
    x, labels = values.double().numpy()[classes >= 0], classes[classes >= 0].numpy()
    means = np.stack([x[labels == label].mean(0) for label in range(12)])[labels]
    _, vectors = scipy.linalg.eigh(np.cov(means.T, bias=True), np.cov((x - means).T, bias=True))
    np.testing.assert_allclose(np.abs(matrix), np.abs(vectors[:, :-4:-1].T), atol=3e-3)


def test_mllt_undoes_a_planted_mixing(device):
    truth = planted.mixtures([1] * 30, 5, spread=3.0)
    truth = replace(truth, variances=truth.variances**3)
    values, states = planted.draw(truth, 60_000)
    mixing = torch.eye(5) + 0.3 * torch.randn(5, 5, generator=torch.Generator().manual_seed(1))
    frames, states = planted.utterances(values @ mixing.T, 20).to(device), states.to(device)
    model, found = rotate_means(truth, mixing).to(device), torch.eye(5)
    for _ in range(25):
        model, _ = update_mixtures(model, moments_of(model, frames.values, states))
        statistics = TransformStatistics.zeros(1, 5, 5, device)
        add_mllt_statistics(statistics, model, frames, Groups.of(states, 30))
        matrix, gain = estimate_mllt(statistics)
        assert gain.objective >= 0
        frames = frames.with_values(frames.values @ matrix.float().T)
        model, found = rotate_means(model, matrix), matrix.float().cpu() @ found
    # Only the order and the scale of the dimensions cannot be known.
    left = (found @ mixing).abs()
    assert (left / left.amax(1, keepdim=True)).sum(1).max() < 1.05
    assert sorted(left.argmax(1).tolist()) == [0, 1, 2, 3, 4]


def test_the_solver_reaches_the_maximum_that_a_general_optimiser_finds():
    rng = np.random.default_rng(0)
    roots, linear = rng.standard_normal((4, 5, 30)), 20 * np.eye(4, 5) + rng.normal(0, 5, (4, 5))
    quadratic = roots @ roots.transpose(0, 2, 1)

    def loss(flat):
        w = flat.reshape(4, 5)
        bend = np.einsum("ij,ijk,ik", w, quadratic, w)
        return bend / 2 - 30 * np.linalg.slogdet(w[:, :4])[1] - (w * linear).sum()

    best = scipy.optimize.minimize(loss, np.eye(4, 5).ravel())
    tensors = (torch.tensor(array)[None] for array in (np.float64(30), linear, np.tril(quadratic)))
    (found,), (gain,) = maximise(TransformStatistics(*tensors), 12)
    np.testing.assert_allclose(found, best.x.reshape(4, 5), atol=2e-3)
    assert gain == pytest.approx(loss(np.eye(4, 5).ravel()) - best.fun, rel=1e-5)


@pytest.mark.parametrize("silent_frames", [0, 1000])
def test_fmllr_recovers_what_each_count_allows(device, silent_frames):
    model = planted.mixtures([1] * 40, 4, spread=3.0)
    values, states = planted.draw(model, 20_000 + 400 + 60 + 5)
    full = torch.eye(4, 5) + 0.2 * torch.randn(4, 5, generator=torch.Generator().manual_seed(0))
    offset = torch.tensor([[1.0], [-2], [0], [3]])
    scaled = torch.cat([torch.tensor([0.5, 1, 2, 1.5]).diag(), offset], dim=1)
    truths = [full, scaled, torch.cat([torch.eye(4), offset], dim=1), torch.eye(4, 5)]
    parts = values.split([20_000, 400, 60, 5])
    frames = planted.Frames.of(
        [(x - w[:, 4]) @ w[:, :4].inverse().T for x, w in zip(parts, truths, strict=True)]
    ).to(device)
    statistics, owners = (
        FmllrStatistics.zeros(frames.lengths + silent_frames, 4, device),
        torch.arange(4),
    )
    statistics.add(model.to(device), frames, states.to(device), owners)
    transforms = estimate_fmllr(statistics)
    assert transforms.kinds == list(Adaptation)
    # Three standard errors of an offset, at the largest variance.
    tolerances = [*(3 * (2 / len(part)) ** 0.5 for part in parts[:3]), 0]
    matrices = transforms.matrices.cpu().float()
    for found, truth, tolerance in zip(matrices, truths, tolerances, strict=True):
        torch.testing.assert_close(found, truth, atol=tolerance, rtol=0)

    def likelihoods(x):
        own = planted.log_likelihoods(model, x.values.cpu())[np.arange(len(states)), states]
        return np.add.reduceat(own, frames.starts.numpy())

    rise = likelihoods(adapt(frames, transforms.matrices, owners)) - likelihoods(frames)
    rise += (transforms.log_determinants.cpu() * frames.lengths).numpy()
    np.testing.assert_allclose(transforms.gain.objective.cpu(), rise, rtol=1e-3, atol=1e-6)
