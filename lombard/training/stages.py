"""The stages with Gaussian mixtures. Each starts from the alignments of the one before."""

from collections import Counter
from collections.abc import Callable

import torch

from lombard.features.frames import Frames
from lombard.features.splicing import Projection
from lombard.models.alignment import slot_bounds
from lombard.models.gmm.estimation import update_mixtures
from lombard.models.gmm.fmllr import FmllrStatistics, adapt, estimate_fmllr
from lombard.models.gmm.lda import LdaStatistics, estimate_lda
from lombard.models.gmm.mixtures import Groups
from lombard.models.gmm.mllt import add_mllt_statistics, estimate_mllt, rotate_means
from lombard.models.gmm.transform_solver import TransformStatistics
from lombard.models.gmm.tree import Tree
from lombard.training.data import Block
from lombard.training.flat_start import loud_spans, share_equally, uniform_spans
from lombard.training.options import LDA_MLLT, MONOPHONES, SPEAKER_ADAPTIVE, TRIPHONES, Start
from lombard.training.stage import Passes, Stage

_SHORTEST_PAUSE = 15  # Frames. Shorter silences are mostly the closures of stops.
_ENOUGH_FRAMES = 125_000  # For LDA and MLLT.
_SPEAKERS_AT_ONCE = 64  # The statistics of one take half a megabyte, in several copies.


class Monophones(Stage):
    name, schedule = "monophones", MONOPHONES

    def passes(self) -> Passes:
        source, dry = self.data.source, self.options.start is Start.dry
        tree = Tree.monophones(len(source.vocabulary.phones), source.vocabulary.speech_states)
        layout = source.dry_layout if dry else source.layout
        projection = layout.projection(min(self.options.mono_deltas, layout.derivatives))

        def start(block: Block) -> None:
            frames = block.read(dry)
            phones = [source.vocabulary.first_phones(source.transcripts[i]) for i in block.members]
            spans = loud_spans(frames, layout) if dry else uniform_spans(frames, phones, tree)
            block.assign(share_equally(frames, phones, spans, tree), len(tree))
            block.frames.set(projection(frames))
            self.tie(block, tree)

        yield start
        blank = self.blank_mixtures(len(tree))
        moments = yield from self.accumulate(blank)
        self.start_from(tree, moments, blank.states)
        yield from self.iterate(min(self.options.mono_gaussians, self.options.gaussians))
        if dry and source.read_lips is not None:
            yield lambda block: block.dry_contexts.set(block.alignment.get().contexts)
        if self.options.learn_pauses:
            yield from self._learn_pauses()

    def _learn_pauses(self) -> Passes:
        """In noise, an even chance of a pause lets a search scatter words over long silences."""
        transcripts = self.data.source.transcripts
        pauses = torch.zeros((), dtype=torch.int64, device=self.data.device)

        def count(block: Block) -> None:
            words = torch.tensor([len(transcripts[member]) for member in block.members])
            slots = 2 * int(words.max()) + 1
            bounds = slot_bounds(block.alignment.get(), block.frames.get(), slots).cpu()
            after_words = bounds.diff()[:, 2::2]
            between = torch.arange(1, after_words.shape[1] + 1) < words[:, None]
            pauses.add_(int((between & (after_words >= _SHORTEST_PAUSE)).sum()))

        yield count
        self.sum_over_ranks([pauses])
        junctions = sum(len(words) - 1 for words in transcripts)
        self.progress.pause_chance = (int(pauses) + 1) / (junctions + 2)
        self.record("chance of a pause", self.progress.pause_chance)


class TiedStage(Stage):
    def tie_and_iterate(self) -> Passes:
        yield from self.grow_tree()
        # Kaldi starts from as many Gaussians as it was allowed leaves.
        leaves, gaussians = self.options.leaves, self.options.gaussians
        yield from self.iterate(gaussians, leaves if leaves < gaussians else 0)


class Triphones(TiedStage):
    name, schedule = "triphones", TRIPHONES

    def passes(self) -> Passes:
        yield from self.realign()
        layout = self.data.source.layout
        self.progress.projection = layout.projection()
        if self.options.start is Start.dry or self.options.mono_deltas < layout.derivatives:
            yield self._add_deltas
        yield from self.tie_and_iterate()

    def _add_deltas(self, block: Block) -> None:
        block.frames.clear()
        block.frames.set(self.progress.projection(block.read()))


class WholeWords(Triphones):
    """The same steps, on states that no tree divides."""

    name = "whole words"


class LdaMllt(TiedStage):
    name, schedule = "LDA and MLLT", LDA_MLLT

    def passes(self) -> Passes:
        yield from self.realign()
        channels, options = self.data.source.layout.channels, self.options
        yield from self.discriminate(Block.read, channels, options.splice, options.dimension)
        yield from self.tie_and_iterate()

    def discriminate(
        self, read: Callable[[Block], Frames], channels: int, splice: int, dimension: int
    ) -> Passes:
        """Make the frames an LDA of what `read` gives."""
        classes, size = len(self.progress.hmm.tree), (2 * splice + 1) * channels
        statistics = LdaStatistics.zeros(classes, size, self.data.device)
        yield lambda block: statistics.add(read(block), self._sample(block))
        self.sum_over_ranks(statistics)
        self.progress.projection = projection = estimate_lda(statistics, dimension)
        yield lambda block: block.frames.set(projection(read(block)))

    def update_transform(self) -> Passes:
        progress, (tree, _, mixtures) = self.progress, self.progress.hmm
        size = mixtures.means.shape[1]
        statistics = TransformStatistics.zeros(1, size, size, self.data.device)

        def add(block: Block) -> None:
            groups = Groups.of(self._sample(block), len(tree))
            add_mllt_statistics(statistics, mixtures, block.frames.get(), groups)

        def rotate(block: Block) -> None:
            frames = block.frames.get()
            block.frames.set(frames.with_values(frames.values @ matrix.float().T))

        yield add
        self.sum_over_ranks(statistics)
        matrix, gain = estimate_mllt(statistics)
        self.record("MLLT gain per frame", gain.objective / gain.frames)
        progress.hmm = progress.hmm._replace(mixtures=rotate_means(mixtures, matrix))
        progress.projection = Projection(matrix @ progress.projection.matrix)
        yield rotate

    def _sample(self, block: Block) -> torch.Tensor:
        """The states of the frames of speech that estimate a transform, and -1 for the others.

        Kaldi takes a random quarter. Here a small corpus gives all that it has.
        """
        step = min(sum(self.data.source.lengths) // _ENOUGH_FRAMES, 4) or 1
        states, frames = self.progress.hmm.tree.speech_only(block.states.get()), block.frames.get()
        time = torch.arange(len(states), device=states.device) - frames.per_frame(frames.starts)
        return torch.where(time % step == 0, states, -1)


class SpeakerAdaptive(TiedStage):
    name, schedule = "speaker-adaptive", SPEAKER_ADAPTIVE

    def passes(self) -> Passes:
        yield from self.realign()
        yield lambda block: block.unadapted.set(block.frames.get())
        yield from self.update_transform()
        yield from self.tie_and_iterate()

        # The same Gaussians on unadapted frames, for the first pass of a search.
        mixtures = self.progress.hmm.mixtures
        moments = yield from self.accumulate(mixtures, unadapted=True)
        self.progress.first_pass, _ = update_mixtures(mixtures, moments)

    def update_transform(self) -> Passes:
        kinds: Counter[str] = Counter()
        speakers = range(len(self.data.speaker_frames))
        for first in speakers[::_SPEAKERS_AT_ONCE]:
            yield from self._adapt_speakers(speakers[first : first + _SPEAKERS_AT_ONCE], kinds)
        self.progress.adaptations = dict(sorted(kinds.items()))

    def _adapt_speakers(self, speakers: range, kinds: Counter[str]) -> Passes:
        """Transform the speakers' frames once more, on top of their earlier transforms."""
        (tree, _, mixtures), device = self.progress.hmm, self.data.device
        frame_counts = self.data.speaker_frames[speakers.start : speakers.stop]
        statistics = FmllrStatistics.zeros(frame_counts, mixtures.means.shape[1], device)

        def owners_in(block: Block) -> torch.Tensor:
            inside = (block.speakers >= speakers.start) & (block.speakers < speakers.stop)
            return torch.where(inside, block.speakers - speakers.start, -1)

        def add(block: Block) -> None:
            if ((owners := owners_in(block)) >= 0).any():
                frames, states = block.frames.get(), tree.speech_only(block.states.get())
                statistics.add(mixtures, frames, states, owners)

        def transform(block: Block) -> None:
            if ((owners := owners_in(block)) >= 0).any():
                block.frames.set(adapt(block.frames.get(), transforms.matrices, owners))

        yield add
        self.sum_over_ranks(statistics.sums)
        transforms = estimate_fmllr(statistics)
        kinds.update(kind.value for kind in transforms.kinds)
        self.progress.log_determinant += frame_counts.to(device) @ transforms.log_determinants
        yield transform
