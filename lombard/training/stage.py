"""What the stages of the recipe share: passes over the data as Lightning epochs, and EM."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.features.streams import Lips
from lombard.models.alignment import align
from lombard.models.discrete.codebooks import Codebooks
from lombard.models.discrete.system import DiscreteHmm
from lombard.models.gmm.estimation import overall_gaussian, update_mixtures
from lombard.models.gmm.kernels import Moments, add_moments
from lombard.models.gmm.mixtures import Groups, Mixtures
from lombard.models.gmm.splitting import allot, resize
from lombard.models.gmm.system import Hmm
from lombard.models.gmm.tree import Tree
from lombard.models.gmm.tree_building import build_tree
from lombard.models.graphs.phones import EVEN_CHANCE
from lombard.models.graphs.tied import TiedGraphs
from lombard.models.scoring import Scorer
from lombard.models.topology import MOVES
from lombard.models.transitions import count_moves, estimate_transitions
from lombard.search.decode import Search
from lombard.training.data import Block, Blocks
from lombard.training.options import ModelOptions, Schedule

# A stage yields a function, and goes on once that has been called on every block of its rank.
Pass = Callable[[Block], object]
Passes = Generator[Pass, None, None]

_GRAMMAR_WEIGHT = 10.0
# The margins, in frames, within which a word is looked for around its last place.
_MARGINS = (4, 16, 80)
# Interpolated video overstates the gain of a split, so a count limits a tree that uses it.
_FRAMES_PER_SEEN_STATE = 350


@dataclass
class Progress:
    """What one stage leaves to the next. `curves` has a value of each name for every update."""

    hmm: Hmm = field(init=False)
    projection: Projection = field(init=False)
    codebooks: Codebooks = field(init=False)
    discrete: DiscreteHmm = field(init=False)
    first_pass: Mixtures | None = None
    lips: tuple[Projection, Mixtures] | None = None
    state_frames: Tensor = field(init=False)  # How many are aligned to each state; on the CPU.
    pause_chance: float = EVEN_CHANCE
    log_determinant: Tensor | float = 0.0  # Of the speakers' transforms, summed over frames.
    adaptations: dict[str, int] = field(default_factory=dict)  # Speakers, by kind of transform.
    curves: dict[str, list[Tensor | int]] = field(default_factory=dict)


class Stage(LightningModule):
    """An epoch is one pass over the blocks, after which statistics are summed over the ranks."""

    name: str
    schedule: Schedule

    def __init__(
        self,
        data: Blocks,
        progress: Progress,
        options: ModelOptions,
        search: Search,
        seed: int,
        on_update: Callable[[], None],
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.data, self.progress, self.options = data, progress, options
        self._search, self._seed, self.on_update = search, seed, on_update

    def passes(self) -> Passes:
        raise NotImplementedError

    def update_transform(self) -> Passes:
        raise NotImplementedError

    def configure_optimizers(self) -> None:
        return None

    def on_train_start(self) -> None:
        self._passes = self.passes()
        self._pass = next(self._passes)

    def training_step(self, block: int) -> None:
        self._pass(self.data.blocks[block])

    def on_train_epoch_end(self) -> None:
        try:
            self._pass = next(self._passes)
        except StopIteration:
            self.trainer.should_stop = True

    def sum_over_ranks(self, statistics: Iterable[Tensor]) -> None:
        if self.trainer.world_size > 1:
            for tensor in statistics:
                torch.distributed.all_reduce(tensor)

    def iterate(self, gaussians: int, first_gaussians: int = 0) -> Passes:
        """Follow the schedule, growing the mixtures evenly to `gaussians`."""
        schedule, first = self.schedule, max(first_gaussians, len(self.progress.hmm.mixtures))
        if each := self.options.gaussians_per_state:
            first = len(self.progress.hmm.tree)
            gaussians = min(gaussians, each * first)
        for update in range(1, schedule.updates + 1):
            if update in schedule.realign:
                yield from self.realign(() if update <= schedule.settling_until else _MARGINS)
            if update in schedule.transform:
                yield from self.update_transform()
            growth = min((update - 1) / schedule.grow_until, 1)
            target = round(first + growth * (gaussians - first))
            yield from self.reestimate(target if update < schedule.updates else None)

    def accumulate(
        self, mixtures: Mixtures, unadapted: bool = False
    ) -> Generator[Pass, None, Moments]:
        """The moments of all the ranks' aligned frames, or of those frames before adaptation."""
        moments = Moments.zeros(mixtures)

        def add(block: Block) -> None:
            measured = block.unadapted.get().values if unadapted else None
            add_moments(moments, mixtures, block.frames.get().values, block.groups.get(), measured)

        yield add
        self.sum_over_ranks(moments)
        return moments

    def reestimate(self, gaussians: int | None) -> Passes:
        """One update of the mixtures, after which they are split into `gaussians`, if given."""
        progress, mixtures = self.progress, self.progress.hmm.mixtures
        moments = yield from self.accumulate(mixtures)
        updated, gain = update_mixtures(mixtures, moments)
        log_likelihood = moments.log_likelihoods.sum() + progress.log_determinant
        self.record("log-likelihood per frame", log_likelihood / gain.frames)
        self.record("gain per frame", gain.objective / gain.frames)
        self.record("Gaussians", len(mixtures))
        if gaussians is not None:
            each = self.options.gaussians_per_state
            sizes = allot(progress.state_frames, gaussians, self.schedule.power, each)
            turn = len(progress.curves[f"{self.name}/Gaussians"])
            updated = resize(updated, moments.counts, sizes, 1000 * self._seed + turn)
        progress.hmm = progress.hmm._replace(mixtures=updated)
        self.on_update()

    def realign(self, margins: tuple[int, ...] = _MARGINS, hmm: Scorer | None = None) -> Passes:
        hmm = hmm or self.progress.hmm

        def search(block: Block) -> None:
            previous = block.alignment.get() if margins else None
            tied, frames = block.tied.get(), block.frames.get()
            found = align(hmm, tied, frames, _GRAMMAR_WEIGHT, self._search, previous, margins)
            block.alignment.set(found)

        yield from self._assign(self.progress.hmm.tree, search)

    def grow_tree(self) -> Passes:
        """Start afresh from the current frames and alignments: one Gaussian for each new leaf."""
        contexts, vocabulary = self.data.source.graphs.contexts, self.data.source.vocabulary
        moments = evidence = yield from self._by_context(lambda block: block.frames.get())
        leaves = min(self.options.leaves, self.options.gaussians)
        if self.data.source.read_lips is not None:
            # The streams share the tree, so it must also tell apart what only the lips show.
            leaves = min(leaves, sum(self.data.source.lengths) // _FRAMES_PER_SEEN_STATE)
            motion = Lips().layout.projection()
            seen = yield from self._by_context(lambda block: motion(block.read_lips()))
            evidence = moments._replace(
                sums=torch.cat([moments.sums, seen.sums], 1),
                squares=torch.cat([moments.squares, seen.squares], 1),
            )
        tree = self.progress.hmm.tree
        if not vocabulary.whole_words:
            tree, _ = build_tree(contexts, evidence, len(vocabulary.phones), leaves)
        self.start_from(tree, moments, tree.leaves_of(contexts).to(self.data.device))
        yield from self._assign(tree, lambda block: self.tie(block, tree))

    def _by_context(self, read: Callable[[Block], Frames]) -> Generator[Pass, None, Moments]:
        contexts = len(self.data.source.graphs.contexts)
        blank = self.blank_mixtures(contexts, read(self.data.blocks[0]).dimension)
        moments = Moments.zeros(blank)

        def count(block: Block) -> None:
            groups = Groups.of(block.alignment.get().contexts, contexts)
            add_moments(moments, blank, read(block).values, groups)

        yield count
        self.sum_over_ranks(moments)
        return moments

    def blank_mixtures(self, states: int, dimension: int | None = None) -> Mixtures:
        """To sum frames by state: by default, the current ones."""
        dimension = dimension or self.data.blocks[0].frames.get().dimension
        row = torch.ones(dimension, device=self.data.device)
        return Mixtures.single(states, row, row)

    def start_from(self, tree: Tree, moments: Moments, leaves: Tensor) -> None:
        """Fit each leaf to the `moments` that belong to it; one with too few, to all the frames."""
        overall = Mixtures.single(len(tree), *overall_gaussian(moments))
        pooled = Moments.zeros(overall)
        for total, part in zip(pooled, moments, strict=True):
            total.index_add_(0, leaves, part)
        mixtures, _ = update_mixtures(overall, pooled)
        self.progress.hmm = Hmm(tree, estimate_transitions(tree), mixtures)
        self.record("tied states", len(tree))

    def tie(self, block: Block, tree: Tree) -> None:
        block.tied.set(TiedGraphs.of(block.graphs(), tree, sentences=True))

    def record(self, name: str, value: Any) -> None:
        self.progress.curves.setdefault(f"{self.name}/{name}", []).append(value)

    def _assign(self, tree: Tree, prepare: Callable[[Block], None]) -> Passes:
        """After `prepare`, give each frame its tied state, and learn the transitions."""
        counts = torch.zeros(len(tree), MOVES, dtype=torch.int64, device=self.data.device)

        def assign(block: Block) -> None:
            prepare(block)
            alignment = block.alignment.get()
            states = block.tied.get().leaves.index_select(0, alignment.contexts)
            block.assign(states, len(tree))
            counts.add_(count_moves(states, alignment.moves, len(tree)))

        yield assign
        self.sum_over_ranks([counts])
        self.progress.state_frames = counts.sum(1).cpu()
        transitions = estimate_transitions(tree, counts)
        self.progress.hmm = self.progress.hmm._replace(transitions=transitions)
