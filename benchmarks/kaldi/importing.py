"""One of our GMM systems and an n-gram model in Kaldi's files, with a graph that Kaldi builds."""

from collections.abc import Iterator
from itertools import pairwise

import torch

from benchmarks.kaldi.lang import Lang
from benchmarks.kaldi.programs import Workshop
from lombard.language.ngram import NgramModel
from lombard.models.gmm.system import GmmSystem
from lombard.models.gmm.tree import LEAF, Tree
from lombard.models.graphs.states import LEFT
from lombard.models.topology import SILENCE


def import_model(shop: Workshop, lang: Lang, system: GmmSystem) -> None:
    """Write ``tree`` and ``mdl``. Both sides number the phones in order, Kaldi from 1."""
    lang.write(shop)
    tree, _, mixtures = system.hmm
    shop.write("tree", ["ContextDependency 3 1 ToPdf", *_event_map(tree), "EndContextDependency"])
    shop.run(f"gmm-init-model-flat --dim={mixtures.means.shape[1]} --binary=false tree topo flat")
    transitions = (shop.folder / "flat").read_text().partition("<DIMENSION>")[0]
    lines = [transitions, f"<DIMENSION> {mixtures.means.shape[1]} <NUMPDFS> {len(tree)}"]
    columns = (mixtures.weights, mixtures.means, mixtures.variances)
    for weights, means, variances in zip(
        *(c.split(mixtures.sizes.tolist()) for c in columns), strict=True
    ):
        lines += ["<DiagGMM> <WEIGHTS>", _matrix(weights[None]), "<MEANS_INVVARS>"]
        lines += [_matrix(means / variances), "<INV_VARS>", _matrix(1 / variances), "</DiagGMM>"]
    shop.write("mdl.txt", lines)
    shop.run("gmm-copy mdl.txt mdl")


def import_ngrams(shop: Workshop, lang: Lang, model: NgramModel) -> None:
    """Write ``G.fst``, by Kaldi's own reading of the ARPA file."""
    model.write(shop.folder / "lm.arpa")
    symbols = ["<eps>", *lang.words, "#0", "<s>", "</s>"]
    shop.write("words", [f"{symbol} {number}" for number, symbol in enumerate(symbols)])
    shop.run("arpa2fst --disambig-symbol=#0 --read-symbol-table=words lm.arpa G.fst")


def _matrix(rows: torch.Tensor) -> str:
    return "[ " + "\n".join(" ".join(map(repr, row)) for row in rows.tolist()) + " ]"


def _event_map(tree: Tree) -> Iterator[str]:
    leaves = ((tree.sides == LEAF).cumsum(0) - 1).tolist()

    def node(number: int) -> str:
        if tree.sides[number] == LEAF:
            return f"CE {leaves[number]}"
        asked = tree.sets[number]
        phones = [0] * bool(asked[SILENCE]) + (asked.nonzero()[:, 0] + 1).tolist()
        key, yes = 0 if tree.sides[number] == LEFT else 2, int(tree.yes[number])
        return f"SE {key} [ {' '.join(map(str, phones))} ] {{ {node(yes)} {node(yes + 1)} }}"

    firsts = tree.first_roots.tolist()
    yield f"TE 1 {len(firsts)} ( NULL"
    for first, end in pairwise(firsts):
        yield f"TE -1 {end - first} ( {' '.join(map(node, range(first, end)))} )"
    yield ")"
