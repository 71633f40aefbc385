"""The plain float64 search that every back end is compared with."""

import numpy as np
import torch


def _arcs(graphs, g):
    first, last = graphs.arc_offsets[g : g + 2].tolist()
    columns = (graphs.source, graphs.destination, graphs.label, graphs.score.double())
    return [column[first:last].cpu().numpy() for column in columns]


def search(graphs, g, scores):
    """The best score, the total score and the posteriors of one utterance's (T, C) scores."""
    source, destination, label, arc_score = _arcs(graphs, g)
    states, (frames, columns) = max(int(graphs.num_states[g]), 2), scores.shape
    # One more column, which label -1 reads, and one more frame, in which only that can be read.
    dense = np.full((frames + 1, columns + 1), -np.inf)
    dense[:frames, :columns], dense[frames, columns] = scores.detach().cpu().numpy(), 0.0
    weight = arc_score + dense[:, label]

    best, forward, backward = np.full((3, frames + 2, states), -np.inf)
    best[0, 0] = forward[0, 0] = backward[-1, -1] = 0.0
    for t in range(frames + 1):
        np.maximum.at(best[t + 1], destination, best[t, source] + weight[t])
        np.logaddexp.at(forward[t + 1], destination, forward[t, source] + weight[t])
    for t in reversed(range(frames + 1)):
        np.logaddexp.at(backward[t], source, backward[t + 1, destination] + weight[t])

    total, posteriors = forward[-1, -1], np.zeros_like(dense)
    for t in range(frames if np.isfinite(total) else 0):
        through = forward[t, source] + weight[t] + backward[t + 1, destination]
        np.add.at(posteriors[t], label, np.exp(through - total))
    return best[-1, -1], total, torch.from_numpy(posteriors[:frames, :columns])


def path_score(graphs, g, scores, path):
    """The score of a list of arcs, after checking that they lead from start to final."""
    first, last = graphs.arc_offsets[g : g + 2].tolist()
    assert len(path) == len(scores) + 1
    assert ((first <= path) & (path < last)).all()
    states = [0, *graphs.destination[path].tolist()]
    assert graphs.source[path].tolist() == states[:-1]
    assert states[-1] == graphs.num_states[g] - 1
    emissions = scores.detach().double().gather(1, graphs.label[path[:-1], None].long())
    return float(graphs.score[path].double().sum() + emissions.sum())
