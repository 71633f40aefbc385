"""One small convolutional network for sound, lips or both. No utterance affects another."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from lombard.features.lips.mouth import PICTURE

_PIXELS = math.prod(PICTURE)
_PLANES = (16, 32, 48)
_DILATIONS = (1, 1, 2)


@dataclass(frozen=True)
class Shape:
    sound_channels: int  # 0 for a stream that is absent.
    lip_channels: int
    stride: int  # Frames in one step of the network.
    width: int
    layers: int
    outputs: int
    per_step: int  # How many sets of outputs a step gives: one for each frame, or one in all.


class Encoder(nn.Module):
    sound_scales: Tensor
    lip_scales: Tensor

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.register_buffer("sound_scales", torch.ones(shape.sound_channels))
        self.register_buffer("lip_scales", torch.ones(shape.lip_channels))
        if shape.sound_channels:
            self.ear = nn.Linear(2 * shape.stride * shape.sound_channels, width)
        if shape.lip_channels:
            pixels = shape.lip_channels == _PIXELS
            self.eye = _PictureStem(width) if pixels else nn.Linear(shape.lip_channels, width)
        self.blocks = nn.ModuleList(
            _Block(width, _DILATIONS[layer % len(_DILATIONS)], dropout)
            for layer in range(shape.layers)
        )
        self.head = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, shape.per_step * shape.outputs)
        )

    def steps(self, frames: Tensor) -> Tensor:
        return -(-frames // self.shape.stride)

    def forward(self, sound: Tensor | None, lips: Tensor | None, steps: Tensor) -> Tensor:
        """Log probabilities (B, S x per_step, outputs) from zero-padded inputs.

        `sound` is (B, frames, channels), `lips` is (B, S, channels), and `steps` counts the S.
        """
        stride, parts = self.shape.stride, []
        if sound is not None:
            after = -sound.shape[1] % stride + (stride + 1) // 2
            windows = pad(sound * self.sound_scales, (0, 0, stride // 2, after))
            parts.append(self.ear(windows.unfold(1, 2 * stride, stride).flatten(2)))
        if lips is not None:
            parts.append(self.eye(lips * self.lip_scales))
        hidden = sum(parts[1:], parts[0]).float()
        inside = (torch.arange(hidden.shape[1], device=steps.device) < steps[:, None])[..., None]
        for block in self.blocks:
            hidden = block(hidden, inside)
        return self.head(hidden).float().view(len(hidden), -1, self.shape.outputs).log_softmax(2)


class _Block(nn.Module):
    """A convolution over three steps, as one matrix product, which a CPU does fastest."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation, self.norm, self.dropout = dilation, nn.LayerNorm(width), nn.Dropout(dropout)
        self.across, self.mix = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, hidden: Tensor, inside: Tensor) -> Tensor:
        joined = _with_neighbours(self.norm(hidden) * inside, self.dilation, -1)
        return hidden + self.mix(self.dropout(gelu(self.across(joined))))


class _PictureStem(nn.Module):
    """Each picture with the one before and after it, halved in size three times."""

    def __init__(self, width: int) -> None:
        super().__init__()
        convolutions = [
            nn.Conv2d(before, after, 3, stride=2, padding=1)
            for before, after in zip((3, *_PLANES), _PLANES, strict=False)
        ]
        self.convolutions = nn.ModuleList(convolutions)
        self.out = nn.Linear(_PLANES[-1] * _PIXELS // 4 ** len(_PLANES), width)
        for convolution in convolutions:
            nn.init.kaiming_normal_(convolution.weight)

    def forward(self, pictures: Tensor) -> Tensor:
        planes = _with_neighbours(pictures[..., None], 1, 3).view(-1, *PICTURE, 3)
        planes = planes.permute(0, 3, 1, 2)
        for convolution in self.convolutions:
            planes = convolution(planes).relu_()
        return self.out(planes.permute(0, 2, 3, 1).reshape(*pictures.shape[:2], -1))


def _with_neighbours(values: Tensor, distance: int, dimension: int) -> Tensor:
    """Values (B, S, ...) joined along `dimension` with those `distance` steps away, or zeros."""
    if torch.is_autocast_enabled(values.device.type):
        values = values.to(torch.get_autocast_dtype(values.device.type))
    padded = pad(values, (0, 0) * (values.dim() - 2) + (distance, distance))
    return torch.cat([padded[:, : -2 * distance], values, padded[:, 2 * distance :]], dimension)
