"""A network's training step: scene, features, encoder and loss, all on the device."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from lightning import LightningModule
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lombard.acoustics.noise import Partition
from lombard.errors import InputError
from lombard.features.frames import Frames
from lombard.features.streams import Streams
from lombard.models.neural.encoder import Encoder
from lombard.models.neural.targets import Targets
from lombard.search.decode import Search, total_score
from lombard.search.loss import Losses, lf_mmi_loss
from lombard.training.network.augmentation import at_tempo, jitter_pictures, mask
from lombard.training.network.batches import Batch
from lombard.training.options import ModelOptions, Precision, Start
from lombard.units import Seconds

_WARM_UP, _FADE_IN = 0.05, 0.2  # Shares of training, over which the rate and the noise rise.
_WEIGHT_DECAY = 0.1
_GUIDANCE = 0.15  # The weight of the guides' cross-entropy, beside MMI.
_WIDEST_TIME_MASK: Seconds = 0.06
_WIDEST_BAND_MASK, _WIDEST_LIP_MASK = 0.1, 4  # Of the channels, and in steps.
# Each stream is hidden from this share of utterances, so that the network learns to use the other.
_DEAF, _BLIND = 0.2, 0.3


class Inputs(NamedTuple):
    sound: Tensor | None
    lips: Tensor | None
    frames: Tensor  # (B,): how many the search sees.


class NetworkModule(LightningModule):
    """An epoch depends on the seed, its number and the rank alone, so a restart changes nothing."""

    def __init__(
        self,
        encoder: Encoder,
        streams: Streams,
        targets: Targets,
        graph_index: Mapping[tuple[str, ...], int],
        options: ModelOptions,
        search: Search,
        seed: int,
        after_epoch: Callable[["NetworkModule"], None],
    ) -> None:
        super().__init__()
        self.encoder, self._streams, self._targets = encoder, streams, targets
        self._graph_index, self._search, self._seed = graph_index, search, seed
        self._options, self._after_epoch = options.network, after_epoch
        self._fade_in = _FADE_IN if options.start is Start.dry else 0.0
        self.guides: Mapping[str, Tensor] = {}
        self.curves: dict[str, list[float]] = {}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.parameters(),
            betas=(0.9, 0.98),
            weight_decay=_WEIGHT_DECAY,
            foreach=True,
        )

    def on_train_epoch_start(self) -> None:
        torch.manual_seed((self._seed * 10_007 + self.current_epoch) * 257 + self.global_rank)
        # Loss and seconds, of training and then of validation.
        self._sums = torch.zeros(2, 2, dtype=torch.float64, device=self.device)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        done = (self.current_epoch + (index + 1) / self.trainer.num_training_batches) / (
            self._options.epochs
        )
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self._options.learning_rate * _rate(done)
        tempo = 1 + self._options.tempo * (2 * float(torch.rand(())) - 1)
        noise = min(done / self._fade_in, 1) if self._fade_in else 1
        inputs = self.augment(self.inputs(batch, self.current_epoch, tempo, noise))
        scores = self(inputs)
        loss = self._add_up(batch, scores, inputs.frames, 0)
        if self.guides:
            loss = loss + _GUIDANCE * self._cross_entropy(batch, scores, inputs.frames)
        return loss * batch.weight * self.trainer.world_size / batch.size

    def validation_step(self, batch: Batch) -> None:
        inputs = self.inputs(batch)
        self._add_up(batch, self(inputs), inputs.frames, 1)

    def on_train_epoch_end(self) -> None:
        sums: Any = self.trainer.strategy.reduce(self._sums, reduce_op="sum")
        losses = (sums[:, 0] / sums[:, 1].clamp(min=1e-9)).tolist()
        for name, loss in zip(("training", "validation"), losses, strict=True):
            self.curves.setdefault(f"network/{name} loss per second", []).append(loss)
        if not math.isfinite(losses[0]):
            raise InputError("The network's training diverged. Lower model.network.learning_rate.")
        self._after_epoch(self)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curves"] = self.curves

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves = checkpoint["curves"]

    def inputs(self, batch: Batch, epoch: int = 0, tempo: float = 1, noise: float = 1) -> Inputs:
        """`noise` scales that of the scene."""
        streams, sound, lips = self._streams, None, None
        heard = torch.zeros(len(batch.utterances), dtype=torch.int64)
        if batch.speech is not None:
            mixture = batch.scene(batch.speech, Partition.TRAIN, epoch)
            waveforms = mixture.waveforms.sub(mixture.noise, alpha=1 - noise)
            frames = streams.front_end(waveforms, mixture.lengths)
            sound, heard = at_tempo(frames.padded(), frames.lengths, tempo)
        counts = heard
        if streams.modality.sees:
            seen = (float(mouth.duration) / tempo for mouth in batch.mouths)
            counts = torch.tensor(list(map(streams.length, heard.tolist(), seen)))
            shift = streams.frame_shift * self.encoder.shape.stride * tempo
            pairs = zip(batch.mouths, self.encoder.steps(counts).tolist(), strict=True)
            lips = pad_sequence([streams.see(*pair, shift) for pair in pairs], batch_first=True)
            lips = lips.to(self.device, non_blocking=True)
        longest, counts = int(counts.max()), counts.to(self.device, non_blocking=True)
        if sound is not None:
            inside = torch.arange(longest, device=self.device) < counts[:, None]
            sound = sound[:, :longest] * inside[..., None]
        return Inputs(sound, lips, counts)

    def augment(self, inputs: Inputs) -> Inputs:
        (sound, lips, frames), count = inputs, self._options.masks
        widest = _WIDEST_TIME_MASK / self._streams.frame_shift
        if sound is not None:
            channels = torch.full_like(frames, sound.shape[2])
            sound = mask(sound, channels, 2, count, _WIDEST_BAND_MASK * sound.shape[2])
            sound = mask(sound, frames, 1, count, widest)
        if lips is not None:
            lips = mask(
                jitter_pictures(lips), self.encoder.steps(frames), 1, count, _WIDEST_LIP_MASK
            )
        if sound is not None and lips is not None:
            chance = torch.rand(len(frames), 1, 1, device=self.device)
            sound, lips = sound * (chance > _DEAF), lips * (chance < 1 - _BLIND)
        return Inputs(sound, lips, frames)

    def forward(self, inputs: Inputs) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self._is_mixed()):
            return self.encoder(inputs.sound, inputs.lips, self.encoder.steps(inputs.frames))

    def losses(self, batch: Batch, scores: Tensor, frames: Tensor) -> Losses:
        """An utterance that its tempo has made too short for its words is left out."""
        targets = self._targets
        if targets.transcripts.device != self.device:
            self._targets = targets = targets._replace(
                transcripts=targets.transcripts.to(self.device),
                denominator=targets.denominator and targets.denominator.to(self.device),
            )
        index = torch.tensor([self._graph_index[each.words] for each in batch.utterances])
        index = index.to(self.device, non_blocking=True)
        if targets.denominator is not None:
            graphs = targets.transcripts, targets.denominator
            return lf_mmi_loss(*graphs, scores, frames, index, self._search)
        steps = self.encoder.steps(frames)
        totals = total_score(targets.transcripts, scores, steps, index, self._search)
        return Losses(torch.where(totals == -math.inf, 0.0, -totals), totals == -math.inf)

    def _add_up(self, batch: Batch, scores: Tensor, frames: Tensor, row: int) -> Tensor:
        values, left_out = self.losses(batch, scores, frames)
        loss, seconds = values.sum(), (frames * ~left_out).sum() * self._streams.frame_shift
        self._sums[row] += batch.weight * torch.stack([loss.detach(), seconds])
        return loss.float()

    def _cross_entropy(self, batch: Batch, scores: Tensor, frames: Tensor) -> Tensor:
        """Against each utterance's guide, stretched evenly over its frames."""
        guides = Frames.of([self.guides[each.id][:, None] for each in batch.utterances])
        time, counts = torch.arange(scores.shape[1], device=self.device), frames[:, None]
        places = ((time + 0.5) / counts).clamp(max=1 - 1e-6) * guides.lengths[:, None].to(time)
        states = guides.padded().to(time).gather(1, places.long()[..., None])
        return -(scores.gather(2, states)[..., 0] * (time < counts)).sum()

    def _is_mixed(self) -> bool:
        if self._options.precision is not Precision.auto:
            return self._options.precision is Precision.mixed
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _rate(done: float) -> float:
    """A short rise, then a straight fall to nearly nothing."""
    return min(done / _WARM_UP, (1.01 - done) / (1.01 - _WARM_UP))
