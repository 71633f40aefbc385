"""Every device's kernels against plain float64. tests/gpu runs the GPU's in an interpreter."""

import numpy as np
import pytest
import torch

from lombard.features.frames import Frames
from lombard.models.gmm import kernels
from lombard.models.gmm.kernels import SMALLEST_POSTERIOR, Moments
from lombard.models.gmm.mixtures import Groups
from lombard.models.scoring import Windows
from tests.models import planted

# Sizes on both sides of each kernel's tiles, and a state that no frame will be in.
SIZES = [1, 9, 40, 2, 17]
SHAPES = [(3, 0.0), (40, 0.0), (96, 1000.0)]


def setting(dimension, offset, count=700):
    model = planted.mixtures(SIZES, dimension, spread=0.3, offset=offset)
    values, states = planted.draw(model, count)
    states[(states == 3) | (torch.arange(count) % 11 == 0)] = -1
    states[: count // 2] = 2
    shares = planted.posteriors(model, values, states)
    return model, values, states, np.where(shares > SMALLEST_POSTERIOR, shares, 0)


@pytest.mark.parametrize(("dimension", "offset"), SHAPES)
def test_scores_inside_windows_and_minus_infinity_outside(device, dimension, offset):
    model, values, _, _ = setting(dimension, offset, count=200)
    starts = torch.tensor([150, 0])
    states = torch.tensor([[0, 1, 2, 2], [2, 2, 3, 1]])
    begins = torch.tensor([[0, 0, 7, 49], [0, 70, 70, 0]])
    ends = torch.tensor([[50, 50, 23, 50], [150, 135, 135, 0]])
    slots = torch.tensor([[0, 0, 1, 2], [0, 1, 2, -1]])
    windows = Windows(*(tensor.to(device) for tensor in (starts, states, slots, begins, ends)))
    scores = kernels.score_windows(model.to(device), values.to(device), windows, 150).cpu()
    truth, expected = planted.log_likelihoods(model, values), np.full((2, 150, 4), -np.inf)
    for b, c in np.ndindex(2, 4):
        times = np.arange(int(begins[b, c]), int(ends[b, c]))
        expected[b, times, c] = truth[int(starts[b]) + times, states[b, c]]
    np.testing.assert_allclose(scores, expected, rtol=2e-6, atol=1e-5)


def test_a_state_with_more_gaussians_than_are_held_at_once(device):
    model = planted.mixtures([200, 300, 100], 4)
    values, _ = planted.draw(model, 20)
    tensors = ([0], [[0, 1, 2]], [[0, 0, 0]], [[0, 0, 0]], [[20, 20, 20]])
    windows = Windows(*(torch.tensor(each, device=device) for each in tensors))
    scores = kernels.score_windows(model.to(device), values.to(device), windows, 20).cpu()
    np.testing.assert_allclose(scores[0], planted.log_likelihoods(model, values), rtol=1e-5)


@pytest.mark.parametrize(("dimension", "offset"), SHAPES)
def test_moments_of_other_frames_add_up(device, dimension, offset):
    model, values, states, shares = setting(dimension, offset)
    measured, moments = values.flip(1).contiguous(), Moments.zeros(model.to(device))
    for part in (slice(0, 500), slice(500, None)):
        groups = Groups.of(states[part].to(device), len(SIZES))
        own = (values[part].to(device), groups, measured[part].to(device))
        kernels.add_moments(moments, model.to(device), *own)
    counts, sums, squares, log_likelihoods = (tensor.cpu().numpy() for tensor in moments)
    x = measured.double().numpy() - offset
    np.testing.assert_allclose(counts, shares.sum(0), rtol=1e-4, atol=1e-3)
    # Taking the offset out again shows whether the sums have kept their small digits.
    centred = sums - offset * counts[:, None]
    np.testing.assert_allclose(centred, shares.T @ x, rtol=1e-4, atol=3e-3)
    spread = squares - 2 * offset * centred - offset**2 * counts[:, None]
    np.testing.assert_allclose(spread, shares.T @ x**2, rtol=1e-4, atol=1e-2)
    truth = planted.log_likelihoods(model, values)
    by_state = [truth[(states == state).numpy(), state].sum() for state in range(len(SIZES))]
    np.testing.assert_allclose(log_likelihoods, by_state, rtol=1e-6)


@pytest.mark.parametrize("dimension", [3, 40])
def test_expectations(device, dimension):
    model, values, states, shares = setting(dimension, 0.0)
    table = torch.cat([model.means, model.variances], dim=1)
    groups = Groups.of(states.to(device), len(SIZES))
    found = kernels.expect(table.to(device), model.to(device), values.to(device), groups)
    np.testing.assert_allclose(found.cpu(), shares @ table.double().numpy(), atol=3e-4)


@pytest.mark.parametrize(("dimension", "first_row"), [(3, 0), (16, 0), (40, 0), (40, 40)])
def test_weighted_scatter(device, dimension, first_row):
    generator = torch.Generator().manual_seed(0)
    frames = Frames.of([torch.randn(n, dimension, generator=generator) for n in (300, 5, 0, 70)])
    weights = torch.rand(375, dimension, generator=generator) * (torch.arange(375) % 7 > 0)[:, None]
    owners = torch.tensor([2, -1, 0, 0])
    found = kernels.weighted_scatter(frames.to(device), weights.to(device), owners, 3, first_row)
    x = torch.nn.functional.pad(frames.values.double(), (0, 1), value=1)
    belongs = (frames.per_frame(owners)[:, None] == torch.arange(3)).double()
    truth = torch.einsum("to,ti,tj,tk->oijk", belongs, weights.double(), x, x).tril()
    torch.testing.assert_close(found.cpu(), truth[:, :, first_row:], rtol=1e-5, atol=1e-4)


def test_frames_of_the_wrong_shape_are_refused():
    model, values, states, _ = setting(3, 0.0)
    with pytest.raises(ValueError, match="contiguous float32"):
        kernels.add_moments(Moments.zeros(model), model, values[:, :2], Groups.of(states, 5))


def test_the_number_of_threads_changes_no_digit():
    model, values, states, _ = setting(40, 0.0)
    results, before = [], torch.get_num_threads()
    for threads in (1, 2):
        torch.set_num_threads(threads)
        results.append(Moments.zeros(model))
        kernels.add_moments(results[-1], model, values, Groups.of(states, len(SIZES)))
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))
