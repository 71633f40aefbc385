"""Train an HMM system from transcripts and frames."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from lombard.errors import InputError, name_some
from lombard.features.frames import Frames
from lombard.features.layout import Layout
from lombard.language.grammar import sentence_grammar
from lombard.models.discrete.system import DiscreteSystem
from lombard.models.gmm.system import GmmSystem
from lombard.models.state_graphs import StateGraphs
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import Search
from lombard.training.data import Blocks, TrainingSet
from lombard.training.discrete import DiscreteTriphones
from lombard.training.options import ModelKind, ModelOptions
from lombard.training.recogniser import AcousticModel
from lombard.training.stage import Progress, Stage
from lombard.training.stages import LdaMllt, Monophones, SpeakerAdaptive, Triphones, WholeWords
from lombard.training.trainer import fit, rank_and_ranks

DEFAULT_MEMORY_GB = 4.0


@dataclass(frozen=True)
class Trained:
    system: AcousticModel
    curves: dict[str, list[float]]  # By `stage/name`.
    adaptations: dict[str, int]  # Training speakers, by their kind of fMLLR transform.


def stages_of(options: ModelOptions) -> list[type[Stage]]:
    second = {
        ModelKind.gmm: Triphones,
        ModelKind.whole_word: WholeWords,
        ModelKind.discrete: DiscreteTriphones,
    }
    return [Monophones, second[options.kind], *(LdaMllt, SpeakerAdaptive) * options.transforms]


def count_updates(options: ModelOptions) -> int:
    return sum(stage.schedule.updates for stage in stages_of(options))


def train_system(
    source: TrainingSet,
    options: ModelOptions,
    *,
    device: torch.device | str = "cpu",
    search: Search = Search.builtin,
    seed: int = 0,
    memory_gb: float = DEFAULT_MEMORY_GB,
    scratch: Path | None = None,
    on_update: Callable[[], None] = lambda: None,
) -> Trained:
    """Run the stages. In a `torch.distributed` group, every rank must call this alike.

    What does not fit `memory_gb` waits in a temporary folder under `scratch`. `on_update` is
    called `count_updates` times.
    """
    pairs = zip(source.transcripts, source.lengths, strict=True)
    if unfit := [
        words for words, n in pairs if not 0 < source.vocabulary.fewest_frames(words) <= n
    ]:
        raise InputError(
            f"These transcripts are empty, or too long for their frames: {name_some(unfit)}. "
            "Leave them out."
        )
    device, progress = torch.device(device), Progress()
    with tempfile.TemporaryDirectory(prefix="lombard-", dir=scratch) as folder:
        data = Blocks(source, device, memory_gb * 1e9, Path(folder), *rank_and_ranks())
        for stage in stages_of(options):
            fit(stage(data, progress, options, search, seed, on_update), data, device)
        # Lightning's objects refer to one another, so they outlive this call; the frames need not.
        data.blocks.clear()
    start, pause_chance = (source.vocabulary.phones, progress.projection), progress.pause_chance
    system: AcousticModel
    if options.kind is ModelKind.discrete:
        system = DiscreteSystem(*start, progress.discrete, progress.codebooks, pause_chance)
    else:
        system = GmmSystem(*start, progress.hmm, progress.first_pass, pause_chance)
    curves = {name: [float(value) for value in curve] for name, curve in progress.curves.items()}
    return Trained(system, curves, progress.adaptations)


def training_set(
    vocabulary: Vocabulary,
    transcripts: Sequence[tuple[str, ...]],
    speakers: Sequence[str],
    frames: Sequence[torch.Tensor],
    dry_frames: Sequence[torch.Tensor] | None = None,
    layout: Layout | None = None,
) -> TrainingSet:
    """A training set from tensors (frames, channels) in memory, one for each utterance."""
    distinct = {words: index for index, words in enumerate(dict.fromkeys(transcripts))}
    dry = frames if dry_frames is None else dry_frames
    return TrainingSet(
        vocabulary,
        transcripts,
        speakers,
        [len(each) for each in frames],
        layout or Layout(frames[0].shape[1]),
        StateGraphs.compile(map(sentence_grammar, distinct), vocabulary),
        [distinct[words] for words in transcripts],
        lambda members: Frames.of([frames[member] for member in members]),
        lambda members: Frames.of([dry[member] for member in members]),
    )
