"""Noisy ratemaps of real GRID speech, for ours and Kaldi's recipe to train and decode alike."""

import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from lhotse.cut import Cut

from benchmarks.measure import real_data
from lombard.acoustics.batch import SpeechBatch
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition, SpeechShapedNoise
from lombard.acoustics.resampling import resample
from lombard.acoustics.scene import Scene
from lombard.corpora.clips import make_corpus
from lombard.corpora.corpus import Utterance
from lombard.corpora.grid import prepare_grid
from lombard.corpora.loading import load_batch, load_waveform
from lombard.corpora.mouths import LandmarkSource, find_mouths
from lombard.corpora.splits import apply_test_list
from lombard.features.ratemap import Ratemap
from lombard.features.streams import Modality, Streams
from lombard.units import Decibels

FRONT_END = Ratemap()
DEVELOPMENT_SENTENCES = 150

# One fold of the paper: 54 speakers, each with 49 utterances to train on and a pair to test on.
# A voice is the one real speaker, played as if recorded at another sampling rate. These rates
# stretch his 1.87 s sentences to 2.1 s on average.
VOICE_RATES = range(11_800, 17_200, 100)
PER_VOICE = {Partition.TRAIN: 49, Partition.TEST: 2}
PAPER_SNR = -6.0

_BATCH_SIZE = 50
# Dry speech, with the words and the speaker of each row.
_Spoken = tuple[SpeechBatch, list[tuple[str, ...]], list[str]]


@dataclass(frozen=True)
class Part:
    """By utterance id: float32 ratemaps (frames, channels), not normalised; words; speakers."""

    features: dict[str, np.ndarray]
    transcripts: dict[str, tuple[str, ...]]
    speakers: dict[str, str]


@dataclass(frozen=True)
class Workload:
    train: Part
    test: Part


def grid_workload(snr: Decibels, seed: int, *, trim: bool, development: bool = False) -> Workload:
    """The real speaker's 600 training and 200 test sentences, in speech-shaped noise.

    `development` tests on a fixed 150 of the 600 and trains on the rest, for tuning.
    """
    cuts = _grid_cuts(trim)
    if development:
        shuffled = _shuffled(cuts[Partition.TRAIN])
        cuts[Partition.TEST] = sorted(shuffled[:DEVELOPMENT_SENTENCES], key=lambda cut: cut.id)
        cuts[Partition.TRAIN] = sorted(shuffled[DEVELOPMENT_SENTENCES:], key=lambda cut: cut.id)
    scene = _scene(cuts[Partition.TRAIN], snr, seed)
    train, test = (
        _simulate(_as_recorded(cuts[side]), scene, side)
        for side in (Partition.TRAIN, Partition.TEST)
    )
    return Workload(train, test)


def lip_workload(cache: Path) -> Workload:
    """The same sentences' lip DCT, trimmed, as Kaldi needs."""
    cuts, streams, parts = _grid_cuts(trim=True), Streams(modality=Modality.video), []
    for side in (Partition.TRAIN, Partition.TEST):
        corpus, mouths = find_mouths(make_corpus(cuts[side]), LandmarkSource(), cache)
        said = {each.id: each.words for each in corpus.utterances}
        features = {name: streams.join(None, [mouths[name]]).values.numpy() for name in said}
        parts.append(Part(features, said, dict.fromkeys(said, "s1")))
    return Workload(*parts)


def paper_size_workload(scale: float = 1) -> Workload:
    """2,646 training and 108 test utterances, times `scale`, in 54 artificial voices at -6 dB.

    The voices share one speaker's recordings, so this measures speed, not accuracy.
    """
    cuts = _grid_cuts(trim=True)
    scene = _scene(cuts[Partition.TRAIN], PAPER_SNR, seed=0)
    train, test = (
        _simulate(_in_voices(cuts[side], max(1, round(PER_VOICE[side] * scale))), scene, side)
        for side in (Partition.TRAIN, Partition.TEST)
    )
    return Workload(train, test)


def _grid_cuts(trim: bool) -> dict[Partition, list[Cut]]:
    root = real_data() / "grid"
    corpus = apply_test_list(prepare_grid(root, trim=trim), root / "test.txt")
    cuts = sorted(corpus.cuts, key=lambda cut: cut.id)
    return {side: [cut for cut in cuts if Utterance.of(cut).split is side] for side in Partition}


def _shuffled(cuts: list[Cut]) -> list[Cut]:
    """A fixed order that, unlike that of the ids, mixes the sentences' first words."""
    return sorted(cuts, key=lambda cut: random.Random(cut.id).random())


def _scene(training: list[Cut], snr: Decibels, seed: int) -> Scene:
    rate = FRONT_END.sampling_rate
    noise = SpeechShapedNoise.fit((load_waveform(cut, rate) for cut in training), rate)
    return Scene(Level.normalised, noise=noise, snr=snr, seed=seed)


def _as_recorded(cuts: list[Cut]) -> Iterator[_Spoken]:
    for start in range(0, len(cuts), _BATCH_SIZE):
        chosen = cuts[start : start + _BATCH_SIZE]
        utterances = [Utterance.of(cut) for cut in chosen]
        yield (
            load_batch(chosen, FRONT_END.sampling_rate),
            [utterance.words for utterance in utterances],
            [utterance.speaker for utterance in utterances],
        )


def _in_voices(cuts: list[Cut], per_voice: int) -> Iterator[_Spoken]:
    sentences = itertools.cycle(_shuffled(cuts))
    serials = itertools.count()
    for rate in VOICE_RATES:
        voice = f"voice{rate}"
        for batch, words, _ in _as_recorded(list(itertools.islice(sentences, per_voice))):
            # One by one, so that the filter does not ring into the padding.
            waveforms = [
                resample(waveform[:length], rate, batch.sampling_rate)
                for waveform, length in zip(batch.waveforms, batch.lengths, strict=True)
            ]
            lengths = torch.tensor([len(waveform) for waveform in waveforms])
            voiced = replace(
                batch,
                waveforms=torch.nn.utils.rnn.pad_sequence(waveforms, batch_first=True),
                lengths=lengths,
                utterances=tuple(
                    f"{voice}_{next(serials):06d}_{name}" for name in batch.utterances
                ),
                level_spans=torch.stack([torch.zeros_like(lengths), lengths], dim=1),
            )
            yield voiced, words, [voice] * len(words)


def _simulate(spoken: Iterable[_Spoken], scene: Scene, partition: Partition) -> Part:
    part = Part({}, {}, {})
    for batch, words, speakers in spoken:
        mixture = scene(batch, partition)
        frames, lengths = FRONT_END(mixture.waveforms, mixture.lengths)
        for row, name in enumerate(batch.utterances):
            part.features[name] = frames[row, : lengths[row]].numpy().copy()
            part.transcripts[name], part.speakers[name] = words[row], speakers[row]
    return part
