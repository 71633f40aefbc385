"""Decode with Kaldi: the beams and weights of ``decode_fmllr.sh``, without its lattices."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benchmarks.kaldi.archives import share_out, write_features
from benchmarks.kaldi.lang import SILENCE
from benchmarks.kaldi.programs import Cost, Workshop
from benchmarks.kaldi.recipe import KaldiSystem
from benchmarks.kaldi.stages import SPLICED
from lombard.language.grammar import Grammar

_DECODE = "gmm-decode-faster --acoustic-scale=0.083333"
_FIRST_PASS = f"{_DECODE} --beam=10 --max-active=2000"
_FINAL_PASS = f"{_DECODE} --beam=13 --max-active=7000"
_PROJECTED = f"{SPLICED} | transform-feats ../lda.mat ark:-"


@dataclass(frozen=True)
class Decoded:
    """Every utterance's words, and the cost from given features and a compiled graph.

    `adapted` counts the utterances that got a transform. Kaldi gives none to an utterance with
    under 500 frames of speech, and its second pass then reads the unadapted frames.
    """

    hypotheses: dict[str, tuple[str, ...]]
    cost: Cost
    adapted: int


def decode(
    system: KaldiSystem,
    features: Mapping[str, np.ndarray],
    grammar: Grammar,
    *,
    jobs: int = 2,
    adapt: bool = True,
) -> Decoded:
    """Two passes with per-utterance fMLLR, or without `adapt` one pass with the LDA stage."""
    shares = share_out(([name] for name in features), features, jobs)
    shop = Workshop(system.folder / "decode", len(shares))
    write_features(shop.folder, shares, features)
    stage = "sat" if adapt else "lda"
    system.lang.compile_graph(shop, grammar, f"../{stage}.tree", f"../{stage}.mdl")
    with shop.measuring() as cost:
        adapted = _estimate_transforms(shop) if adapt else 0
        frames = "transform-feats ark,s,cs:fmllr.JOB ark:feats.JOB" if adapt else _PROJECTED
        shop.run_jobs(
            f"{frames} ark:- | {_FINAL_PASS} ../{stage}.mdl HCLG.fst ark:- ark,t:words.JOB"
        )
    spellings = {str(number): word for word, number in system.lang.words.items()}
    hypotheses: dict[str, tuple[str, ...]] = dict.fromkeys(features, ())
    for job, share in enumerate(shares):
        for line in (shop.folder / f"words.{job}").read_text().splitlines():
            key, *numbers = line.split()
            hypotheses[share[key]] = tuple(spellings[number] for number in numbers)
    return Decoded(hypotheses, cost, adapted)


def _estimate_transforms(shop: Workshop) -> int:
    """Write ``fmllr.JOB`` from a first pass, and count the transforms that were estimated."""
    shop.run_jobs(f"{_PROJECTED} ark:feats.JOB")
    printed = shop.run_jobs(
        f"{_FIRST_PASS} ../first-pass.mdl HCLG.fst ark:feats.JOB ark:/dev/null ark:-"
        " | ali-to-post ark:- ark:-"
        f" | weight-silence-post 0.01 {SILENCE} ../first-pass.mdl ark:- ark:-"
        " | gmm-post-to-gpost ../first-pass.mdl ark:feats.JOB ark,s,cs:- ark:-"
        " | gmm-est-fmllr-gpost ../sat.mdl ark:feats.JOB ark,s,cs:- ark:fmllr.JOB"
    )
    gains = re.findall(r"auxf-impr from fMLLR is (\S+?),? over", printed)
    return sum(float(gain) > 0 for gain in gains)
