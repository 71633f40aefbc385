"""The four stages of Kaldi's recipe, with the defaults of its ``steps/train_*.sh`` scripts.

They do less work than the scripts, for the same models: features are computed when their transform
changes and not in every pass, archives are uncompressed, the alignment between stages reuses the
compiled graphs, and there are no diagnostics.

A stage's model is ``STAGE.mdl``. Each job's current frames, transcript graphs and alignments are
``feats.JOB``, ``graphs.JOB`` and ``ali.JOB``.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.kaldi.lang import SELF_LOOP_SCALE, SILENCE
from benchmarks.kaldi.programs import Workshop

SPLICED = "splice-feats --left-context=3 --right-context=3 ark:raw.JOB ark:-"
LDA_DIMENSION = 40
MONO_GAUSSIANS = 1000
TRANSFORM_ITERATIONS = (2, 4, 6, 12)
_RANDOM_PRUNING = "--rand-prune=4.0"


@dataclass(frozen=True)
class Schedule:
    iterations: int = 35
    grow_until: int = 25
    realign: tuple[int, ...] = (10, 20, 30)
    power: float = 0.25
    first_beam: int = 10


_MONO = Schedule(40, 30, (*range(1, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38), first_beam=6)


@dataclass(frozen=True)
class Fit:
    """The last iteration's log-likelihood per frame, and how many frames could be aligned."""

    log_likelihood: float
    frames: float


def model_size(shop: Workshop, stage: str) -> tuple[int, int]:
    """Leaves and Gaussians."""
    counts = dict(
        re.findall(r"number of (pdfs|gaussians) (\d+)", shop.run(f"gmm-info {stage}.mdl"))
    )
    return int(counts["pdfs"]), int(counts["gaussians"])


def train_mono(shop: Workshop, dimension: int, delta_order: int) -> Fit:
    _add_deltas(shop, delta_order)
    shop.run("subset-feats --n=10 ark:feats.0 ark:sample")
    shop.run(
        "gmm-init-mono --shared-phones=sets --train-feats=ark:sample"
        f" topo {dimension * (delta_order + 1)} mono.mdl mono.tree"
    )
    _compile_graphs(shop, "mono")
    shop.run_jobs("align-equal-compiled ark:graphs.JOB ark,s,cs:feats.JOB ark:ali.JOB")
    _, gaussians = model_size(shop, "mono")
    _reestimate(shop, "mono", f"--min-gaussian-occupancy=3 --mix-up={gaussians} --power=0.25")
    return _iterate(shop, "mono", _MONO, gaussians, MONO_GAUSSIANS)


def train_triphone(shop: Workshop, leaves: int, gaussians: int, mono_delta_order: int) -> Fit:
    _align(shop, "mono")
    if mono_delta_order != 2:
        _add_deltas(shop, 2)
    first = _grow_tree(shop, "mono", "triphone", leaves, gaussians)
    shop.run(f"gmm-mixup --mix-up={first} triphone.mdl occupancy triphone.mdl")
    return _iterate(shop, "triphone", Schedule(), first, gaussians)


def train_lda(shop: Workshop, leaves: int, gaussians: int) -> Fit:
    def project() -> None:
        shop.run_jobs(f"{SPLICED} | transform-feats lda.mat ark:- ark:feats.JOB")

    def update_mllt() -> None:
        shop.run_jobs(
            f"{_speech_posteriors('lda')} ark:-"
            f" | gmm-acc-mllt {_RANDOM_PRUNING} lda.mdl ark:feats.JOB ark,s,cs:- acc.JOB"
        )
        shop.run(f"est-mllt mllt.mat {shop.each('acc.JOB')}")
        shop.run("gmm-transform-means mllt.mat lda.mdl lda.mdl")
        shop.run("compose-transforms mllt.mat lda.mat lda.mat")
        project()

    _align(shop, "triphone")
    shop.run_jobs(f"{_speech_posteriors('triphone')} ark:post.JOB")
    shop.run_jobs(
        f"{SPLICED} | acc-lda {_RANDOM_PRUNING} triphone.mdl ark:- ark,s,cs:post.JOB acc.JOB"
    )
    shop.run(f"est-lda --dim={LDA_DIMENSION} lda.mat {shop.each('acc.JOB')}")
    project()
    first = _grow_tree(shop, "triphone", "lda", leaves, gaussians)
    return _iterate(shop, "lda", Schedule(), first, gaussians, update_mllt)


def train_sat(shop: Workshop, leaves: int, gaussians: int) -> Fit:
    """The fit includes the log-determinant of the speakers' transforms, as Kaldi reports it."""
    log_determinants = []

    def estimate(stage: str, features: str) -> str:
        return (
            f"{_speech_posteriors(stage)} ark:- | gmm-est-fmllr --spk2utt=ark:spk2utt.JOB"
            f" {stage}.mdl ark,s,cs:{features}.JOB ark,s,cs:-"
        )

    def adapt() -> None:
        printed = shop.run_jobs(
            "transform-feats --utt2spk=ark:utt2spk.JOB ark:fmllr.JOB"
            " ark:unadapted.JOB ark:feats.JOB"
        )
        log_determinants.append(_per_frame("Overall average logdet is", printed).log_likelihood)

    def update_fmllr() -> None:
        _rename(shop, "fmllr", "earlier")
        shop.run_jobs(
            f"{estimate('sat', 'feats')} ark:-"
            " | compose-transforms --b-is-affine=true ark:- ark:earlier.JOB ark:fmllr.JOB"
        )
        adapt()

    _align(shop, "lda")
    _rename(shop, "feats", "unadapted")
    shop.run_jobs(f"{estimate('lda', 'unadapted')} ark:fmllr.JOB")
    adapt()
    first = _grow_tree(shop, "lda", "sat", leaves, gaussians)
    fit = _iterate(shop, "sat", Schedule(power=0.2), first, gaussians, update_fmllr)
    # The same Gaussians on unadapted frames, for the first pass of decoding.
    shop.run_jobs(
        "ali-to-post ark:ali.JOB ark:- | gmm-acc-stats-twofeats sat.mdl"
        " ark:feats.JOB ark,s,cs:unadapted.JOB ark,s,cs:- acc.JOB"
    )
    _update(shop, "sat", "--remove-low-count-gaussians=false", "first-pass")
    return Fit(fit.log_likelihood + log_determinants[-1], fit.frames)


def _iterate(
    shop: Workshop,
    stage: str,
    schedule: Schedule,
    first_gaussians: int,
    gaussians: int,
    update_transform: Callable[[], None] | None = None,
) -> Fit:
    step = (gaussians - first_gaussians) // schedule.grow_until
    for iteration in range(1, schedule.iterations):
        if iteration in schedule.realign:
            _align(shop, stage, schedule.first_beam if iteration == 1 else 10)
        if update_transform and iteration in TRANSFORM_ITERATIONS:
            update_transform()
        target = first_gaussians + step * min(iteration - 1, schedule.grow_until)
        printed = _reestimate(shop, stage, f"--mix-up={target} --power={schedule.power}")
    return _per_frame("Overall avg like per frame =", printed)


def _grow_tree(shop: Workshop, previous: str, stage: str, leaves: int, gaussians: int) -> int:
    """Start `stage` from the alignments of `previous`; return the first target for Gaussians."""
    shop.run_jobs(
        f"acc-tree-stats --ci-phones={SILENCE} {previous}.mdl"
        " ark:feats.JOB ark,s,cs:ali.JOB acc.JOB"
    )
    shop.run(f"sum-tree-stats tree.acc {shop.each('acc.JOB')}")
    shop.run("cluster-phones tree.acc sets questions.txt")
    shop.run("compile-questions topo questions.txt questions")
    shop.run(
        f"build-tree --max-leaves={min(leaves, gaussians)} --cluster-thresh=-1"
        f" tree.acc roots questions topo {stage}.tree"
    )
    shop.run(f"gmm-init-model --write-occs=occupancy {stage}.tree tree.acc topo {stage}.mdl")
    _rename(shop, "ali", "earlier")
    shop.run_jobs(
        f"convert-ali {previous}.mdl {stage}.mdl {stage}.tree ark:earlier.JOB ark:ali.JOB"
    )
    _compile_graphs(shop, stage)
    # The scripts start from the most leaves allowed, and so overshoot a smaller `gaussians`.
    return leaves if leaves < gaussians else model_size(shop, stage)[0]


def _add_deltas(shop: Workshop, order: int) -> None:
    shop.run_jobs(f"add-deltas --delta-order={order} ark:raw.JOB ark:feats.JOB")


def _compile_graphs(shop: Workshop, stage: str) -> None:
    shop.run_jobs(
        f"compile-train-graphs {stage}.tree {stage}.mdl L.fst ark:text.JOB ark:graphs.JOB"
    )


def _align(shop: Workshop, stage: str, beam: int = 10) -> None:
    shop.run_jobs(
        "gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1"
        f" --self-loop-scale={SELF_LOOP_SCALE} --beam={beam} --retry-beam=40"
        f" {stage}.mdl ark:graphs.JOB ark,s,cs:feats.JOB ark:ali.JOB"
    )


def _reestimate(shop: Workshop, stage: str, options: str) -> str:
    shop.run_jobs(f"gmm-acc-stats-ali {stage}.mdl ark:feats.JOB ark,s,cs:ali.JOB acc.JOB")
    return _update(shop, stage, options, stage)


def _update(shop: Workshop, stage: str, options: str, updated: str) -> str:
    return shop.run(
        f"gmm-sum-accs - {shop.each('acc.JOB')} | gmm-est {options} {stage}.mdl - {updated}.mdl"
    )


def _speech_posteriors(stage: str) -> str:
    """A pipeline, less its output, that gives silence no weight in estimating a transform."""
    return f"ali-to-post ark:ali.JOB ark:- | weight-silence-post 0.0 {SILENCE} {stage}.mdl ark:-"


def _rename(shop: Workshop, old: str, new: str) -> None:
    for job in range(shop.jobs):
        (shop.folder / f"{old}.{job}").replace(shop.folder / f"{new}.{job}")


def _per_frame(label: str, printed: str) -> Fit:
    """Pool the jobs' reports of an average over frames."""
    reports = re.findall(rf"{label} (\S+) over (\S+) frames", printed)
    frames = sum(float(count) for _, count in reports)
    return Fit(sum(float(mean) * float(count) for mean, count in reports) / frames, frames)
