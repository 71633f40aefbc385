"""Train an HMM system from transcripts and frames."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from lombard.errors import InputError, name_some
from lombard.features.frames import Frames
from lombard.features.layout import Layout
from lombard.language.grammar import sentence_grammar
from lombard.models.discrete.system import DiscreteSystem
from lombard.models.fusion import EVEN_WEIGHT, FusedSystem
from lombard.models.gmm.system import GmmSystem
from lombard.models.graphs.states import StateGraphs
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import Search
from lombard.training.data import Block, Blocks, TrainingSet
from lombard.training.discrete import DiscreteTriphones
from lombard.training.fusion import LipStream
from lombard.training.options import DEFAULT_MEMORY_GB, ModelKind, ModelOptions
from lombard.training.recogniser import AcousticModel
from lombard.training.stage import Pass, Progress, Stage
from lombard.training.stages import LdaMllt, Monophones, SpeakerAdaptive, Triphones, WholeWords
from lombard.training.trainer import fit, rank_and_ranks


@dataclass(frozen=True)
class Trained:
    system: AcousticModel
    curves: dict[str, list[float]]  # By `stage/name`.
    adaptations: dict[str, int]  # Training speakers, by their kind of fMLLR transform.


def stages_of(options: ModelOptions, fused: bool = False) -> list[type[Stage]]:
    second = {
        ModelKind.gmm: Triphones,
        ModelKind.whole_word: WholeWords,
        ModelKind.discrete: DiscreteTriphones,
    }
    later = [*(LdaMllt, SpeakerAdaptive) * options.transforms, *[LipStream] * fused]
    return [Monophones, second[options.kind], *later]


def count_updates(options: ModelOptions, fused: bool = False) -> int:
    if options.kind is ModelKind.neural:
        return options.network.epochs
    return sum(stage.schedule.updates for stage in stages_of(options, fused))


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
    stages = stages_of(options, source.read_lips is not None)
    given = torch.device(device), search, seed, memory_gb, scratch, on_update
    progress = _run(stages, source, options, *given)
    start, pause_chance = (source.vocabulary.phones, progress.projection), progress.pause_chance
    system: AcousticModel
    if options.kind is ModelKind.discrete:
        system = DiscreteSystem(*start, progress.discrete, progress.codebooks, pause_chance)
    else:
        system = GmmSystem(*start, progress.hmm, progress.first_pass, pause_chance)
    if progress.lips is not None:
        system = FusedSystem(system, *progress.lips, options.audio_weight or EVEN_WEIGHT)
    curves = {name: [float(value) for value in curve] for name, curve in progress.curves.items()}
    return Trained(system, curves, progress.adaptations)


def monophone_states(
    source: TrainingSet,
    device: torch.device,
    search: Search = Search.builtin,
    seed: int = 0,
    memory_gb: float = DEFAULT_MEMORY_GB,
    scratch: Path | None = None,
) -> dict[int, Tensor]:
    """For each utterance, the state of each frame, under monophones trained on the dry speech."""
    options = ModelOptions(mono_deltas=2, learn_pauses=False)
    given = device, search, seed, memory_gb, scratch, lambda: None
    own: dict[int, Tensor] = {}

    def keep(block: Block) -> None:
        states = block.states.get().short().cpu().split([source.lengths[m] for m in block.members])
        own.update(zip(block.members, map(torch.clone, states), strict=True))

    _run([Monophones], source, options, *given, keep)
    shares = [own] * rank_and_ranks()[1]
    if len(shares) > 1:
        torch.distributed.all_gather_object(shares, shares[0])
    return {member: states for share in shares for member, states in share.items()}


def _run(
    stages: Sequence[type[Stage]],
    source: TrainingSet,
    options: ModelOptions,
    device: torch.device,
    search: Search,
    seed: int,
    memory_gb: float,
    scratch: Path | None,
    on_update: Callable[[], None],
    afterwards: Pass = lambda _: None,
) -> Progress:
    progress = Progress()
    with tempfile.TemporaryDirectory(prefix="lombard-", dir=scratch) as folder:
        data = Blocks(source, device, memory_gb * 1e9, Path(folder), *rank_and_ranks())
        for stage in stages:
            fit(stage(data, progress, options, search, seed, on_update), data, device)
        for block in data.blocks:
            afterwards(block)
        # Lightning's objects refer to one another, so they outlive this call; the frames need not.
        data.blocks.clear()
    return progress


def training_set(
    vocabulary: Vocabulary,
    transcripts: Sequence[tuple[str, ...]],
    speakers: Sequence[str],
    frames: Sequence[Tensor],
    dry_frames: Sequence[Tensor] | None = None,
    layout: Layout | None = None,
) -> TrainingSet:
    """A training set from tensors (frames, channels) in memory, one for each utterance."""
    distinct = {words: index for index, words in enumerate(dict.fromkeys(transcripts))}
    dry = frames if dry_frames is None else dry_frames
    layout = layout or Layout(frames[0].shape[1])
    return TrainingSet(
        vocabulary,
        transcripts,
        speakers,
        [len(each) for each in frames],
        layout,
        StateGraphs.compile(map(sentence_grammar, distinct), vocabulary),
        [distinct[words] for words in transcripts],
        lambda members: Frames.of([frames[member] for member in members]),
        lambda members: Frames.of([dry[member] for member in members]),
        layout,
    )
