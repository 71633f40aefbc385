"""Mel-frequency cepstral coefficients, as Kaldi computes them with no dither or snipped edges."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad
from torchaudio.compliance.kaldi import get_mel_banks
from torchaudio.functional import create_dct

from lombard.errors import InputError, require_between
from lombard.features.layout import Energy, require_whole_hop
from lombard.threads import one_thread
from lombard.units import Hertz, Seconds

_FULL_SCALE = 32768.0
# In squared steps of 16-bit audio, as in HTK: digital silence then looks like a very quiet room.
_FLOOR = 1.0
_LIFTER = 22
_CPU_SAMPLES_AT_ONCE = 2**17


@dataclass(frozen=True)
class Mfcc:
    """Each frame is c1 to c`cepstra`, then the log energy before emphasis and window.

    Frame i is centred on the time [i, i + 1) x `frame_shift`, under a Hamming window. A model
    reads `derivatives` orders of time derivatives too, and as much of the energy as `energy` says.
    """

    sampling_rate: int = 16000
    frame_length: Seconds = 0.025
    frame_shift: Seconds = 0.01
    preemphasis: float = 0.97
    filters: int = 24
    low_frequency: Hertz = 20.0
    cepstra: int = 12
    derivatives: int = 2
    energy: Energy = Energy.all

    def __post_init__(self) -> None:
        for name, least, most in (
            ("sampling_rate", 4000, 48_000),
            ("frame_shift", 0.001, 0.1),
            ("frame_length", self.frame_shift, 0.2),
            ("preemphasis", 0, 1),
            ("filters", 3, 128),
            ("low_frequency", 0, self.sampling_rate / 4),
            ("cepstra", 1, self.filters - 1),
            ("derivatives", 0, 2),
        ):
            require_between(f"front_end.mfcc.{name}", getattr(self, name), least, most)
        require_whole_hop("MFCC", self.frame_shift, self.sampling_rate)
        if not _transforms(self, torch.device("cpu"))[1].any(0).all():
            raise InputError(
                f"Some of the {self.filters} mel filters are narrower than the frame can resolve. "
                "Use fewer `filters`, or a longer `frame_length`."
            )

    @property
    def dimension(self) -> int:
        return self.cepstra + 1

    @property
    def hop(self) -> int:
        return round(self.frame_shift * self.sampling_rate)

    @property
    def lag(self) -> int:
        return 0

    @one_thread()
    def __call__(self, waveforms: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Waveforms (B, T) to frames (B, F, cepstra + 1) and their counts. Padding is ignored."""
        counts = (lengths + self.hop // 2) // self.hop
        frames = (waveforms.shape[1] + self.hop // 2) // self.hop
        if not frames or not len(waveforms):
            return waveforms.new_zeros(len(waveforms), frames, self.dimension), counts
        window, filters, cosines = _transforms(self, waveforms.device)
        size = len(window)
        mirrored = _mirror_ends(waveforms.float(), lengths, size // 2 - self.hop // 2, size)
        rows = (
            max(_CPU_SAMPLES_AT_ONCE // mirrored.shape[1], 1) if waveforms.is_cpu else len(counts)
        )
        parts = []
        for part in mirrored.mul_(_FULL_SCALE).split(rows):
            pieces = part.unfold(1, size, self.hop)[:, :frames]
            pieces = pieces - pieces.mean(2, keepdim=True)
            energy = pieces.square().sum(2, keepdim=True).clamp_(min=_FLOOR).log_()
            earlier = torch.cat([pieces[..., :1], pieces[..., :-1]], dim=2)
            pieces.sub_(earlier, alpha=self.preemphasis).mul_(window)
            power = torch.view_as_real(torch.fft.rfft(pieces, len(filters) - 2)).square_()
            # In float64, a frame does not depend on how many others share the product.
            bands = (power.flatten(2).double() @ filters).clamp_(min=_FLOOR).log_()
            parts.append(torch.cat([(bands @ cosines).float(), energy], dim=2))
        inside = torch.arange(frames, device=counts.device) < counts[:, None]
        return torch.where(inside[..., None], torch.cat(parts), 0), counts


def _mirror_ends(waveforms: Tensor, lengths: Tensor, before: int, after: int) -> Tensor:
    """Each waveform between reflections of its own two ends, `before` samples later."""
    padded, lengths = pad(waveforms, (before, after)), lengths[:, None]
    steps = torch.arange(-before, after, device=lengths.device)
    times = steps + lengths * (steps >= 0)
    folded = times % (2 * lengths.clamp(min=1))
    sources = torch.minimum(folded, 2 * lengths - 1 - folded).clamp(min=0)
    return padded.scatter_(1, times + before, waveforms.gather(1, sources))


@functools.lru_cache(maxsize=16)
def _transforms(mfcc: Mfcc, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The window; mel filters over each bin's real and imaginary part; and the liftered DCT."""
    window = torch.hamming_window(
        int(mfcc.frame_length * mfcc.sampling_rate + 1e-6), periodic=False
    )
    size = 1 << (len(window) - 1).bit_length()
    filters, _ = get_mel_banks(
        mfcc.filters, size, mfcc.sampling_rate, mfcc.low_frequency, 0, 0, 0, 1
    )
    filters = pad(filters, (0, 1)).T.repeat_interleave(2, dim=0)
    lifter = 1 + _LIFTER / 2 * torch.sin(math.pi / _LIFTER * torch.arange(mfcc.cepstra + 1))
    cosines = (create_dct(mfcc.cepstra + 1, mfcc.filters, "ortho") * lifter)[:, 1:]
    return window.to(device), filters.double().to(device), cosines.double().to(device)
