"""Scenes and the ratemap beside their peers: `python -m benchmarks.signal_chain [--device cuda]`.

On a CPU, one thread works on real speech, a real room and real noise. On a GPU the signals are
synthetic, so that no data is needed; the time does not depend on what they hold.
"""

import argparse
import math
from dataclasses import replace

import numpy as np
import torch
from lhotse.audio.mixer import AudioMixer
from lhotse.augmentation.utils import convolve1d
from scipy.fft import next_fast_len
from torch import Tensor
from torchaudio.functional import add_noise, fftconvolve

from benchmarks.full_rate_ratemap import RINGING_SECONDS, analytic_filters, full_rate_ratemap
from benchmarks.measure import Comparison, measure, measure_on_gpu, print_comparisons, real_data
from lombard.acoustics.audio import read_audio
from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.levels import REFERENCE_RMS, Level
from lombard.acoustics.noise import Partition, RecordedNoise, SpeechShapedNoise
from lombard.acoustics.room.response import Response
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.scene import MatchedSnr, Scene
from lombard.acoustics.snr import SnrStatistics
from lombard.features.ratemap import Ratemap

RATE, SAMPLES, RESPONSE_SAMPLES, SNR = 16000, 40000, 8000, -6.0
CPU_UTTERANCES, GPU_UTTERANCES = 32, 256
GPU_TARGET_SECONDS = 0.003
RATEMAP_TOLERANCE_DB, MIXTURE_TOLERANCE = 0.1, 1e-4
RATEMAP = Ratemap()


def batch_of(waveforms: Tensor) -> SpeechBatch:
    count = len(waveforms)
    spans = torch.tensor([[0, SAMPLES]]).repeat(count, 1)
    names = tuple(map(str, range(count)))
    return SpeechBatch(waveforms, spans[:, 1].clone(), names, spans, torch.ones(count), RATE)


def torchaudio_scene(waveforms: Tensor, response: Tensor, noise: Tensor) -> Tensor:
    """The peers are handed their noise and set no speech level, which spares them work."""
    reverberant = fftconvolve(waveforms, response[None])[:, :SAMPLES]
    return add_noise(reverberant, noise, torch.full((len(noise),), SNR, device=noise.device))


def lhotse_scene(waveforms: Tensor, response: Tensor, noise: Tensor) -> Tensor:
    """What Lhotse's reverberation and mixing do once the audio is in memory."""
    mixtures = []
    for waveform, stretch in zip(waveforms, noise.numpy(), strict=True):
        mixer = AudioMixer(convolve1d(waveform, response)[None, :SAMPLES].numpy(), RATE)
        mixer.add_to_mix(stretch[None], snr=SNR)
        mixtures.append(mixer.mixed_mono_audio)
    return torch.from_numpy(np.concatenate(mixtures))


def torch_ratemap(waveforms: Tensor, filters: Tensor, size: int) -> Tensor:
    """The full-rate FFT filter bank, batched."""
    analytic = torch.fft.ifft(filters * torch.fft.rfft(waveforms, size)[:, None], size)
    decay, hop = math.exp(-1 / (RATEMAP.smoothing * RATE)), RATEMAP.hop
    weights = (1 - decay) * decay ** torch.arange(hop - 1, -1, -1, device=waveforms.device)
    sums = analytic[..., :SAMPLES].abs().unflatten(2, (-1, hop)) @ weights
    frames = torch.arange(sums.shape[2], device=waveforms.device)
    recursion = ((decay**hop) ** (frames - frames[:, None]).abs()).triu()
    return (sums @ recursion).log().mT


def check_mixtures(ours: Tensor, theirs: Tensor, name: str) -> None:
    gains = ours.norm(dim=1, keepdim=True) / theirs.norm(dim=1, keepdim=True)
    error = float((ours - gains * theirs).abs().max()) / REFERENCE_RMS
    if not error < MIXTURE_TOLERANCE:
        raise SystemExit(f"Our mixtures differ from {name}'s by {error:.2g} of the speech level.")


def check_ratemaps(ours: Tensor, theirs: Tensor, name: str) -> None:
    decibels = 20 / math.log(10) * float((ours - theirs).square().mean().sqrt())
    print(f"Ratemap of {name}: {decibels:.4f} dB RMS from the full-rate filter bank")
    if not decibels < RATEMAP_TOLERANCE_DB:
        raise SystemExit(f"That is more than {RATEMAP_TOLERANCE_DB} dB.")


def on_cpu() -> int:
    torch.set_num_threads(1)
    data = real_data()
    held_out = (data / "grid/test.txt").read_text()
    files = [f for f in sorted((data / "grid/audio/s1").iterdir()) if f.stem not in held_out]
    clips = [read_audio(file, RATE, start=0.25, duration=2.5) for file in files[:CPU_UTTERANCES]]
    batch = batch_of(torch.stack(clips))
    # It starts at its direct path, so that the peers, which remove no delay, give the same.
    response = read_audio(data / "rooms/aachen/lecture/1.wav", RATE, channels=0)
    response = response[int(response.abs().argmax()) :][:RESPONSE_SAMPLES]
    street = RecordedNoise.read(data / "noise/street_cars.flac", RATE)
    scene = Scene(Level.normalised, Rooms([Response(response.numpy(), RATE)], RATE), street, SNR)
    size = f"{CPU_UTTERANCES} × {SAMPLES / RATE} s"

    ours = measure(lambda: scene(batch, Partition.TRAIN), repeats=20)
    peers = {}
    for name, peer in (("torchaudio", torchaudio_scene), ("Lhotse", lhotse_scene)):
        peers[name] = measure(
            lambda peer=peer: peer(batch.waveforms, response, ours.result.noise), repeats=20
        )
        check_mixtures(ours.result.waveforms, peers[name].result, name)
    rows = [Comparison(f"Convolve and mix, {size}", ours, *peer, 2) for peer in peers.items()]
    matched = replace(scene, snr=MatchedSnr(SnrStatistics(12, 3), batch.utterances))
    weighted = measure(lambda: matched(batch, Partition.TRAIN), repeats=20)
    rows += [
        Comparison(f"The same, to A-weighted SNRs, {size}", weighted, *p, 2) for p in peers.items()
    ]

    clean = Scene(Level.normalised)(batch, Partition.TRAIN).waveforms
    for name, waveforms in (("clean speech", clean), ("noisy speech", ours.result.waveforms)):
        ratemap = measure(lambda waveforms=waveforms: RATEMAP(waveforms, batch.lengths)[0])
        full_rate = measure(
            lambda waveforms=waveforms: [full_rate_ratemap(RATEMAP, w) for w in waveforms.numpy()]
        )
        check_ratemaps(ratemap.result, torch.from_numpy(np.stack(full_rate.result)), name)
        rows.append(Comparison(f"Ratemap of {name}, {size}", ratemap, "SciPy", full_rate, 5))
    return print_comparisons(rows)


def on_gpu(device: torch.device) -> int:
    generator = torch.Generator().manual_seed(0)
    waveforms = torch.randn(GPU_UTTERANCES, SAMPLES, generator=generator)
    response = 0.05 * torch.randn(RESPONSE_SAMPLES, generator=generator)
    response *= torch.logspace(0, -3, RESPONSE_SAMPLES)
    response[0] = 1
    noise = SpeechShapedNoise.fit(waveforms[:4], RATE)
    scene = Scene(Level.normalised, Rooms([Response(response.numpy(), RATE)], RATE), noise, SNR)
    batch, response = batch_of(waveforms).to(device), response.to(device)
    mixture = scene(batch, Partition.TRAIN)
    size = next_fast_len(SAMPLES + round(RINGING_SECONDS * RATE))
    filters = torch.from_numpy(analytic_filters(RATEMAP, size)).to(device)

    def our_scene() -> Tensor:
        return scene(batch, Partition.TRAIN).waveforms

    def peer_scene() -> Tensor:
        return torchaudio_scene(batch.waveforms, response, mixture.noise)

    mixing = measure_on_gpu(our_scene), measure_on_gpu(peer_scene)
    check_mixtures(mixing[0].result, mixing[1].result, "torchaudio")
    ours = measure_on_gpu(lambda: RATEMAP(our_scene(), batch.lengths)[0])
    peer = measure_on_gpu(lambda: torch_ratemap(peer_scene(), filters, size))
    check_ratemaps(ours.result, torch_ratemap(mixture.waveforms, filters, size), "synthetic noise")
    print(f"{torch.cuda.get_device_name(device)}; memory is the most that PyTorch held on it")
    work = f"{GPU_UTTERANCES} × {SAMPLES / RATE} s"
    print_comparisons(
        [
            Comparison(f"Convolve and mix, {work}", mixing[0], "torchaudio", mixing[1]),
            Comparison(f"Convolve, mix and ratemap, {work}", ours, "torchaudio and FFTs", peer),
        ]
    )
    missed = ours.seconds > GPU_TARGET_SECONDS
    print(f"Target on an H100: {GPU_TARGET_SECONDS * 1000:g} ms in all" + " MISSED" * missed)
    return int(missed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    on_cuda = parser.parse_args().device == "cuda"
    if on_cuda and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU. Leave out --device cuda.")
    raise SystemExit(on_gpu(torch.device("cuda")) if on_cuda else on_cpu())
