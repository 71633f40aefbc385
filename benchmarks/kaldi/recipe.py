"""Train a system with Kaldi, and account for each stage."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.kaldi import stages
from benchmarks.kaldi.archives import share_out, write_features
from benchmarks.kaldi.lang import Lang
from benchmarks.kaldi.programs import Cost, Workshop
from lombard.language.lexicon import Lexicon


@dataclass(frozen=True)
class Stage:
    """A stage's final model, and its cost with the alignment that it starts from."""

    cost: Cost
    leaves: int
    gaussians: int
    log_likelihood: float
    aligned_frames: int


@dataclass(frozen=True)
class KaldiSystem:
    """Models in a folder. `stages` has the keys mono, triphone, lda and sat."""

    folder: Path
    lang: Lang
    jobs: int
    stages: dict[str, Stage]

    @property
    def final(self) -> Stage:
        return self.stages["sat"]

    @property
    def cost(self) -> Cost:
        costs = [stage.cost for stage in self.stages.values()]
        return Cost(
            sum(cost.wall_seconds for cost in costs),
            sum(cost.cpu_seconds for cost in costs),
            max(cost.peak_bytes for cost in costs),
        )


def train(
    features: Mapping[str, np.ndarray],
    transcripts: Mapping[str, tuple[str, ...]],
    speakers: Mapping[str, str],
    lexicon: Lexicon,
    folder: Path,
    *,
    leaves: int,
    gaussians: int,
    mono_delta_order: int = 2,
    jobs: int = 2,
) -> KaldiSystem:
    """Run the whole recipe in `folder` on (frames, dimension) arrays.

    A speaker belongs to one job, so there are no more jobs than speakers. Writing the features,
    transcripts and lexicon in Kaldi's formats is not counted in the cost.
    """
    by_speaker = defaultdict(list)
    for name in features:
        by_speaker[speakers[name]].append(name)
    shares = share_out(by_speaker.values(), features, jobs)
    shop = Workshop(Path(folder).resolve(), len(shares))
    lang = Lang(lexicon)
    lang.write(shop)
    write_features(shop.folder, shares, features)
    for job, share in enumerate(shares):
        _write_speakers(shop, job, {key: speakers[name] for key, name in share.items()})
        lines = [
            " ".join([key, *(str(lang.words[word]) for word in transcripts[name])])
            for key, name in share.items()
        ]
        shop.write(f"text.{job}", lines)

    dimension = next(iter(features.values())).shape[1]
    recipe = {
        "mono": lambda: stages.train_mono(shop, dimension, mono_delta_order),
        "triphone": lambda: stages.train_triphone(shop, leaves, gaussians, mono_delta_order),
        "lda": lambda: stages.train_lda(shop, leaves, gaussians),
        "sat": lambda: stages.train_sat(shop, leaves, gaussians),
    }
    trained = {}
    for stage, run in recipe.items():
        with shop.measuring() as cost:
            fit = run()
        size = stages.model_size(shop, stage)
        trained[stage] = Stage(cost, *size, fit.log_likelihood, round(fit.frames))
    return KaldiSystem(shop.folder, lang, shop.jobs, trained)


def _write_speakers(shop: Workshop, job: int, speakers: dict[str, str]) -> None:
    """Write both of Kaldi's maps. A speaker takes the key of its first utterance."""
    keys = defaultdict(list)
    for key, speaker in speakers.items():
        keys[speaker].append(key)
    shop.write(f"spk2utt.{job}", [" ".join([own[0], *own]) for own in keys.values()])
    shop.write(f"utt2spk.{job}", [f"{key} {own[0]}" for own in keys.values() for key in own])
