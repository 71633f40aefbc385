"""The stage that turns tied triphones into discrete HMMs."""

import torch

from lombard.models.discrete.codebooks import Codebooks
from lombard.models.discrete.system import DiscreteHmm
from lombard.models.discrete.tables import count_codewords, estimate_tables
from lombard.models.gmm.estimation import overall_gaussian
from lombard.models.gmm.tree import LEAF
from lombard.training.data import Block
from lombard.training.options import DISCRETE
from lombard.training.stage import Passes
from lombard.training.stages import Triphones

_UPDATES_AT_EACH_SIZE = 4


class DiscreteTriphones(Triphones):
    """Single Gaussians only grow the tree; from then on, frames are codewords."""

    name, schedule = "discrete triphones", DISCRETE

    def tie_and_iterate(self) -> Passes:
        yield from self.grow_tree()
        yield from self._learn_codebooks()
        codebooks = self.progress.codebooks
        yield lambda block: block.frames.set(codebooks(block.frames.get()))
        for update in range(1, self.schedule.updates + 1):
            if update in self.schedule.realign:
                yield from self.realign(hmm=self.progress.discrete)
            yield from self._count()

    def _learn_codebooks(self) -> Passes:
        mean, variance = overall_gaussian((yield from self.accumulate(self.progress.hmm.mixtures)))
        scales = variance.rsqrt().float()
        streams = torch.arange(len(scales)) // self.options.stream_width
        codebooks = Codebooks(scales, (mean * scales).float()[None], streams)
        most = self.options.codewords
        for update in range(_UPDATES_AT_EACH_SIZE * ((most - 1).bit_length() + 1)):
            sums = codebooks.zeros()
            yield lambda block, own=codebooks, sums=sums: own.add(sums, block.frames.get())  # type: ignore[misc]
            self.sum_over_ranks(sums)
            codebooks = codebooks.updated(
                sums, min(2 ** (update // _UPDATES_AT_EACH_SIZE + 1), most)
            )
        self.progress.codebooks = codebooks

    def _count(self) -> Passes:
        (tree, transitions, _), codebooks = self.progress.hmm, self.progress.codebooks
        shape = (codebooks.num_streams, len(codebooks.codewords), len(tree))
        counts = torch.zeros(shape, dtype=torch.int64, device=self.data.device)

        def count(block: Block) -> None:
            count_codewords(counts, block.frames.get().values, block.states.get())

        yield count
        self.sum_over_ranks([counts])
        tables = estimate_tables(
            counts, codebooks, tree.roots[tree.sides == LEAF].to(counts.device)
        )
        self.progress.discrete = DiscreteHmm(tree, transitions, tables)
        self.record("log-likelihood per frame", (counts * tables.double()).sum() / counts[0].sum())
        self.on_update()
