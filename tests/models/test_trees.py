import itertools

import torch

from lombard.models.gmm.kernels import Moments
from lombard.models.gmm.tree import Tree
from lombard.models.gmm.tree_building import build_tree

PHONES = 7
LOW = (1, 2, 3)  # These sound alike, and so do the rest.


def planted_statistics(unseen=()):
    """Phone 4's first state is raised after a LOW phone, and its last before phone 6."""
    triples = itertools.product(range(PHONES), range(1, PHONES), range(PHONES), range(3))
    contexts = torch.tensor([*triples, *((0, 0, 0, state) for state in range(5))])
    left, phone, right, state = contexts.T
    means = 10.0 * torch.isin(phone, torch.tensor(LOW)) + 0.3 * phone - 20.0 * (phone == 0)
    means += 3.0 * ((phone == 4) & (state == 0) & torch.isin(left, torch.tensor(LOW)))
    means += 2.0 * ((phone == 4) & (state == 2) & (right == 6))
    counts = torch.full((len(contexts),), 200.0, dtype=torch.float64)
    for context in unseen:
        counts[(contexts[:, :2] == torch.tensor(context)).all(1)] = 0
    sums = (counts * means)[:, None]
    return contexts, Moments(counts, sums, sums * means[:, None] + counts[:, None], counts)


def leaves(tree, contexts):
    return tree.leaves_of(torch.tensor(contexts)).tolist()


def test_exactly_the_planted_distinctions_are_made():
    tree, gain = build_tree(*planted_statistics(), PHONES, leaves=1000)
    assert len(tree) == len(Tree.monophones(PHONES)) + 2
    first = leaves(tree, [(left, 4, 0, 0) for left in range(PHONES)])
    assert [leaf == first[1] for leaf in first] == [left in LOW for left in range(PHONES)]
    last = leaves(tree, [(0, 4, right, 2) for right in range(PHONES)])
    assert [leaf == last[6] for leaf in last] == [False] * 6 + [True]
    assert tree.leaf_phones[first[0]] == 4
    assert tree.leaf_states[last[6]] == 2
    assert gain.objective > 0


def test_the_best_split_is_made_first_when_leaves_are_few():
    tree, _ = build_tree(*planted_statistics(), PHONES, len(Tree.monophones(PHONES)) + 1)
    assert len(set(leaves(tree, [(1, 4, 0, 0), (5, 4, 0, 0)]))) == 2
    assert len(set(leaves(tree, [(0, 4, 6, 2), (0, 4, 5, 2)]))) == 1


def test_an_unseen_context_goes_with_the_phones_that_sound_like_it():
    tree, _ = build_tree(*planted_statistics(unseen=[(3, 4)]), PHONES, leaves=1000)
    unseen, alike, unlike = leaves(tree, [(3, 4, 0, 0), (1, 4, 0, 0), (5, 4, 0, 0)])
    assert unseen == alike != unlike
