"""Train a network from dry speech and the scenes that it is to be heard in."""

import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from lombard.corpora.corpus import Utterance
from lombard.corpora.mouths import Mouths
from lombard.features.layout import Energy
from lombard.features.streams import LipFeatures, Streams
from lombard.files import atomic_write
from lombard.models.neural.encoder import Encoder, Shape
from lombard.models.neural.system import NetworkHmm, NeuralSystem
from lombard.models.neural.targets import PAUSE_CHANCE, ctc_targets, mmi_targets
from lombard.models.topology import SPEECH_STATES
from lombard.models.vocabulary import Vocabulary
from lombard.search.decode import Search
from lombard.training.network.batches import Batches, Lesson
from lombard.training.network.module import NetworkModule
from lombard.training.options import DEFAULT_MEMORY_GB, OVERHEAD_BYTES, Loss, ModelOptions
from lombard.training.recipe import Trained
from lombard.training.trainer import fit, rank_and_ranks
from lombard.units import Seconds

_STEP: Seconds = 0.04
_MOST_GRADIENT = 20.0
_CALIBRATION_BATCHES = 8
_SHARE_FOR_SPEECH = 0.7  # Of the memory that is spare; the rest is for a step's own tensors.


def network_stride(streams: Streams, options: ModelOptions) -> int:
    """One step of CTC may be a whole phone, so it needs a frame for each of a phone's states."""
    least = SPEECH_STATES if options.network.loss is Loss.ctc else 1
    return max(round(_STEP / streams.frame_shift), least)


def train_network(
    lessons: Sequence[Lesson],
    vocabulary: Vocabulary,
    streams: Streams,
    options: ModelOptions,
    *,
    mouths: Mouths | None = None,
    guides: Mapping[str, Tensor] | None = None,
    device: torch.device | str = "cpu",
    search: Search = Search.builtin,
    seed: int = 0,
    memory_gb: float = DEFAULT_MEMORY_GB,
    checkpoint: Path | None = None,
    on_update: Callable[[], None] = lambda: None,
) -> Trained:
    """In a `torch.distributed` group, every rank must call this alike.

    `guides` holds the monophone state of each frame of the utterances that are trained on.
    `checkpoint` is written after each epoch, and taken up if it is there. `on_update` is called
    once an epoch.
    """

    def after_epoch(module: NetworkModule) -> None:
        if checkpoint is not None:
            _save(module, checkpoint)
        on_update()

    network, device = options.network, torch.device(device)
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        module, hmm = prepare_module(
            lessons, vocabulary, streams, options, search, seed, after_epoch
        )
        spare = _SHARE_FOR_SPEECH * (memory_gb * 1e9 - OVERHEAD_BYTES)
        data = Batches(lessons, streams, mouths or Mouths(), network.batch_seconds, seed, spare)
        module.guides = guides or {}
        _calibrate(module, data, streams)
        fit(
            module,
            data,
            device,
            checkpoint if checkpoint is not None and _is_whole(checkpoint) else None,
            network.epochs,
            gradient_clip_val=_MOST_GRADIENT,
            reload_dataloaders_every_n_epochs=1,
        )
    system = NeuralSystem(vocabulary.phones, hmm, module.encoder.eval(), PAUSE_CHANCE)
    return Trained(system.to(device), module.curves, {})


def prepare_module(
    lessons: Sequence[Lesson],
    vocabulary: Vocabulary,
    streams: Streams,
    options: ModelOptions,
    search: Search = Search.builtin,
    seed: int = 0,
    after_epoch: Callable[[NetworkModule], None] = lambda _: None,
) -> tuple[NetworkModule, NetworkHmm]:
    """An untrained network with its graphs."""
    trained = [Utterance.of(cut).words for each in lessons for cut in each.trained]
    held_out = [Utterance.of(cut).words for each in lessons for cut in each.held_out]
    distinct, network = sorted({*trained, *held_out}), options.network
    ctc, stride = network.loss is Loss.ctc, network_stride(streams, options)
    targets = (
        ctc_targets(distinct, vocabulary) if ctc else mmi_targets(distinct, vocabulary, trained)
    )
    shape = Shape(
        streams.front_end.layout.channels * streams.modality.hears,
        streams.lips.layout.channels * streams.modality.sees,
        stride,
        network.width,
        network.layers,
        int(targets.outputs.max()) + 1,
        1 if ctc else stride,
    )
    torch.manual_seed(seed)
    encoder, index = Encoder(shape, network.dropout), {w: n for n, w in enumerate(distinct)}
    module = NetworkModule(encoder, streams, targets, index, options, search, seed, after_epoch)
    return module, NetworkHmm(targets.tree, targets.transitions, targets.outputs)


def _calibrate(module: NetworkModule, data: Batches, streams: Streams) -> None:
    """Scale the inputs to about unit size: each channel by itself, but all pixels alike."""
    batches = [module.inputs(data.load(*each)) for each in data.plan(0)[:_CALIBRATION_BATCHES]]

    def power(parts: list[Tensor]) -> Tensor:
        rows = torch.cat([part.flatten(0, 1) for part in parts])
        return rows[rows.any(1)].double().square().mean(0).float().nan_to_num().clamp(min=1e-6)

    encoder = module.encoder
    if streams.modality.hears:
        encoder.sound_scales = power([each.sound for each in batches if each.sound is not None])
        encoder.sound_scales.rsqrt_()[-1] *= streams.front_end.layout.energy is not Energy.none
    if streams.modality.sees:
        own = power([each.lips for each in batches if each.lips is not None])
        pixels = streams.lips.features is LipFeatures.pixels
        encoder.lip_scales = (own.mean().expand_as(own) if pixels else own).rsqrt()


def _save(module: NetworkModule, path: Path) -> None:
    if rank_and_ranks()[0] > 0:
        module.trainer.save_checkpoint(path)  # Only the first rank writes, and all must ask.
        return
    with atomic_write(path) as partial:
        module.trainer.save_checkpoint(partial)


def _is_whole(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False
