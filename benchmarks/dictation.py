"""A large vocabulary beside Kaldi: `python -m benchmarks.dictation`. All the data is synthetic.

Both sides have the same Gaussians, tree, lexicon, ARPA file and frames, and one thread. Each builds
its own graph, and is timed at several beams, from frames to words with its graph in memory.
"""

import re
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.dictation_workload import DictationWorkload, dictation_workload
from benchmarks.kaldi.archives import write_features
from benchmarks.kaldi.importing import import_model, import_ngrams
from benchmarks.kaldi.lang import Lang
from benchmarks.kaldi.programs import Workshop
from benchmarks.measure import measure
from lombard.analysis.scoring import score
from lombard.features.frames import Frames
from lombard.models.dictation.beam_search import BeamOptions, Dictation
from lombard.training.recogniser import GRAMMAR_WEIGHT, Recogniser

BEAMS, ERROR_RATES = (10.0, 11.5, 13.0, 14.5, 16.0), (5, 30)
MOST_SECONDS, MOST_BYTES = 120, 4e9
Curve = list[tuple[float, float]]  # Word errors in percent, and seconds.


def _errors(workload: DictationWorkload, heard: list[tuple[str, ...]]) -> float:
    scores = np.array([score(*pair) for pair in zip(workload.sentences, heard, strict=True)])
    return 100 * scores[:, 1].sum() / scores[:, 0].sum()


def _ours(workload: DictationWorkload) -> tuple[Curve, bool]:
    beam = BeamOptions()
    task = Dictation(workload.model, beam)
    recogniser = Recogniser(workload.system, workload.lexicon, task, workload.front_end)
    start = time.perf_counter()
    recogniser.varied(workload.system, GRAMMAR_WEIGHT)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"Our graph: {seconds:.0f} s, {peak / 1e9:.1f} GB")
    curve = []
    for beam.width in BEAMS:
        timed = measure(lambda: recogniser.recognise(workload.frames), repeats=1, warm_up=not curve)
        curve.append((_errors(workload, [each.words for each in timed.result]), timed.seconds))
    return curve, seconds < MOST_SECONDS and peak < MOST_BYTES


def _kaldi(workload: DictationWorkload, folder: Path) -> Curve:
    shop, lang = Workshop(folder), Lang(workload.lexicon, workload.system.pause_chance)
    import_model(shop, lang, workload.system)
    with shop.measuring() as cost:
        import_ngrams(shop, lang, workload.model)
        lang.compose_graph(shop, "tree", "mdl")
    print(f"Kaldi's graph: {cost.wall_seconds:.0f} s, {cost.peak_bytes / 1e9:.1f} GB")
    frames = workload.system.projection(Frames.of(workload.frames)).split()
    features = {f"u{number:04}": each.numpy() for number, each in enumerate(frames)}
    write_features(folder, [{name: name for name in features}], features, less_mean=False)
    spellings, curve = {str(number): word for word, number in lang.words.items()}, []
    for beam in BEAMS:
        printed = shop.run(
            f"gmm-decode-faster --acoustic-scale={1 / GRAMMAR_WEIGHT} --beam={beam} "
            f"--max-active={BeamOptions.most_active} mdl HCLG.fst ark:raw.0 ark,t:heard"
        )
        (seconds,) = re.findall(r"Time taken \[excluding initialization\] ([\d.]+)s", printed)
        lines = (line.split() for line in (folder / "heard").read_text().splitlines())
        heard = {name: tuple(spellings[n] for n in numbers) for name, *numbers in lines}
        curve.append((_errors(workload, [heard.get(n, ()) for n in features]), float(seconds)))
    return curve


def main(workload: DictationWorkload) -> int:
    torch.set_num_threads(1)
    mixtures = workload.system.hmm.mixtures
    print(
        f"{len(workload.model.words):,} words, {len(workload.model.probabilities):,} n-grams, "
        f"{len(mixtures.sizes):,} states, {len(mixtures):,} Gaussians, "
        f"{sum(map(len, workload.frames)) / 100:.0f} s of speech"
    )
    ours, met = _ours(workload)
    with tempfile.TemporaryDirectory() as folder:
        theirs = _kaldi(workload, Path(folder))
    print("| Beam | Our errors | Time | Kaldi's errors | Time | Ratio at Kaldi's errors |")
    ratios = []
    for beam, (errors, seconds), (peer_errors, peer_seconds) in zip(
        BEAMS, ours, theirs, strict=True
    ):
        ratio = peer_seconds / min((s for e, s in ours if e <= peer_errors), default=np.inf)
        ratios += [ratio] * bool(ERROR_RATES[0] <= peer_errors <= ERROR_RATES[1])
        print(
            f"| {beam:g} | {errors:.1f}% | {seconds:.1f} s | "
            f"{peer_errors:.1f}% | {peer_seconds:.1f} s | {ratio:.1f}× |"
        )
    met &= bool(ratios) and min(ratios) >= 1
    print("MISSED a target" * (not met))
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main(dictation_workload()))
