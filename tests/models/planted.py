"""Known models, frames drawn from them, and plain float64 answers."""

import numpy as np
import torch
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from lombard.features.frames import Frames
from lombard.models.gmm.mixtures import Mixtures


def mixtures(sizes, dimension, seed=0, spread=1.0, offset=0.0):
    rng = np.random.default_rng(seed)
    weights = np.concatenate([rng.dirichlet(np.full(size, 5.0)) for size in sizes])
    means = offset + spread * rng.standard_normal((len(weights), dimension))
    variances = rng.uniform(0.5, 2, means.shape)
    tensors = (torch.tensor(array, dtype=torch.float32) for array in (weights, means, variances))
    return Mixtures(*tensors, torch.tensor(sizes))


def draw(model, count, seed=0):
    """Frames, and the state of each."""
    rng = np.random.default_rng(seed)
    chances = model.weights.double().numpy()
    chosen = rng.choice(len(model), count, p=chances / chances.sum())
    noise = torch.tensor(rng.standard_normal((count, model.means.shape[1])), dtype=torch.float32)
    return model.means[chosen] + noise * model.variances[chosen].sqrt(), model.states[chosen]


def utterances(values, count):
    return Frames.of(values.tensor_split(count))


def log_densities(model, values):
    """(frames, Gaussians), each with its weight."""
    x = values.double().numpy()[:, None]
    means, deviations = model.means.double().numpy(), model.variances.double().sqrt().numpy()
    return norm.logpdf(x, means, deviations).sum(2) + model.weights.double().log().numpy()


def log_likelihoods(model, values):
    """(frames, states)."""
    parts = np.split(log_densities(model, values), model.sizes.cumsum(0)[:-1].numpy(), axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], axis=1)


def posteriors(model, values, states):
    """(frames, Gaussians): zero outside a frame's state, and for a frame of state -1."""
    own = (model.states[None] == states[:, None]).numpy()
    return softmax(np.where(own, log_densities(model, values), -1e30), axis=1) * own
