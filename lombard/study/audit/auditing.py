"""Test a recogniser that the user already has, in each way of simulating noisy speech."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from lombard.acoustics.draws import ranks
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.acoustics.scene import Scene
from lombard.acoustics.snr import SnrStatistics
from lombard.corpora.corpus import Corpus, Style, Utterance, fields_of
from lombard.corpora.measure import speaker_gains
from lombard.errors import InputError, name_some
from lombard.files import LOCK_FILE, absolute, alone_in
from lombard.language.numbers import is_unspaced, require_language
from lombard.report.build import Run
from lombard.report.run import AUDIT, RunInfo
from lombard.study.audit.hearing import REAL, run_conditions
from lombard.study.audit.listeners import Listener
from lombard.study.audit.simulations import PLAIN, AuditOptions, Simulations
from lombard.study.experiment import Experiment
from lombard.study.keys import key_of
from lombard.study.outcome import genders_of, versions_used
from lombard.study.parts import Part
from lombard.study.recordings import estimate_snrs
from lombard.study.selection import item_of
from lombard.study.task import ONLY_TASK

_KEPT = ".finished-"
_SURE_ESTIMATES = (5.0, 25.0)  # dB(A)


def audit(
    listener: Listener,
    clean: Corpus,
    out: Path | str,
    options: AuditOptions | None = None,
    real: Corpus | None = None,
    command: str = "",
    resume: bool = False,
) -> list[Run]:
    """Write a run's folder of accuracy against SNR; and, given `real` noisy speech, `out`/real.

    The corpora must have been measured. Of one with a split, only the test side is used. `resume`
    goes on from a stopped audit of the same speech. Only the caller knows that the recogniser
    behind a name is still the same.
    """
    options, out, rate = options or AuditOptions(), absolute(out), listener.sampling_rate
    require_language(options.language)
    tested = _sample(_test_side(clean), options)
    simulations = Simulations(clean, tested, options, rate)
    parts = [part for snr in sorted({*options.snrs, math.inf}) for part in simulations.at(snr)]
    info = _info(listener, clean, options, command, tested)
    jobs = [(out, parts, replace(info, conditions=simulations.descriptions))]
    if real is not None:
        jobs.append((out / REAL, *_beside_real(clean, real, options, rate, info)))
    plan = [[_identity(part) for part in own] for _, own, _ in jobs]
    kept = out / f"{_KEPT}{key_of(listener.name, listener.source, options.language, plan)}"
    with alone_in(out):
        if kept.is_dir() and not resume:
            raise InputError(
                f"{out} holds a stopped audit. If the recogniser is the same, add `--resume`."
            )
        if not kept.is_dir() and any(each.name != LOCK_FILE for each in out.iterdir()):
            raise InputError(
                f"{out} is not empty, and is not this audit, stopped. Choose a new folder."
            )
        runs = [run_conditions(listener, *job, options.language, kept) for job in jobs]
        shutil.rmtree(kept)
    return runs


def _identity(part: Part) -> tuple:
    return part.name, part.scene.fingerprint(Partition.TEST), part.utterances


def _test_side(corpus: Corpus) -> list[Utterance]:
    tested = [each for each in corpus.utterances if each.split is not Partition.TRAIN]
    if not tested or any(not each.words for each in tested):
        raise InputError("An audit needs test speech with transcripts. Give a table with `text`.")
    if len(channels := {str(each.channel) for each in tested}) > 1:
        raise InputError(f"The speech has the channels {name_some(sorted(channels))}. Keep one.")
    return tested


def _sample(utterances: Sequence[Utterance], options: AuditOptions) -> list[Utterance]:
    """Whole items, so that both styles have the same sentences; spread evenly over speakers."""
    styles = [{item_of(u) for u in utterances if u.style is style} for style in Style]
    items = sorted(styles[0] & styles[1] or {item_of(each) for each in utterances}, key=repr)
    turns, seen = {}, dict[str, int]()
    for place, item in sorted(
        zip(ranks([*map(repr, items)], f"audit {options.seed}"), items, strict=True)
    ):
        seen[item[0]] = seen.get(item[0], 0) + 1
        turns[item] = seen[item[0]], place
    chosen = set(sorted(items, key=turns.__getitem__)[: options.most_utterances])
    return [each for each in utterances if item_of(each) in chosen]


def _beside_real(
    clean: Corpus, real: Corpus, options: AuditOptions, rate: int, info: RunInfo
) -> tuple[list[Part], RunInfo]:
    """The real recordings and their simulations: of the same sentences, if most have a twin."""
    recorded, dry = _test_side(real), _test_side(clean)
    shared, notes = {*map(item_of, recorded)} & {*map(item_of, dry)}, list(info.notes)
    if 2 * sum(item_of(each) in shared for each in recorded) >= len(recorded):
        dry = _sample([each for each in dry if item_of(each) in shared], options)
        chosen = {*map(item_of, dry)}
        recorded = [each for each in recorded if item_of(each) in chosen]
    else:
        dry, recorded = _sample(dry, options), _sample(recorded, options)
        notes.append(
            "Most real recordings have no clean twin by the same speaker, so a difference may be "
            "one of sentences or speakers, and not of the simulation."
        )
    if options.real_snr is not None:
        statistics = SnrStatistics(options.real_snr, 0.0)
    else:
        statistics = SnrStatistics.of(estimate_snrs(real, recorded, rate))
        if not _SURE_ESTIMATES[0] <= statistics.mean <= _SURE_ESTIMATES[1]:
            raise InputError(
                f"The real recordings seem to have an SNR of {statistics.mean:g} dB(A), and the "
                "estimate holds from {:g} to {:g}. Give it with `--real-snr`.".format(
                    *_SURE_ESTIMATES
                )
            )
        notes.append("The SNR of the real recordings is estimated from them alone.")
    if simulated := any("simulation" in fields_of(cut) for cut in real.cuts):
        notes.append("The recordings that stand as real were made by `lombard simulate`.")
    cuts = tuple(real.cuts_by_id[each.id] for each in recorded)
    how = f"{len(cuts)} noisy recordings, at the level of the plain speech."
    parts = [Part(REAL, tuple(recorded), cuts, Scene(Level.normalised), math.inf, how)]
    parts += Simulations(clean, dry, options, rate).like(statistics)
    return parts, replace(
        info,
        title=f"{info.title}: which simulation predicts the real recordings?",
        synthetic=info.synthetic or real.synthetic or simulated,
        by_snr=False,
        conditions={f"test {part.name}": part.description for part in parts},
        simulations={REAL: [part.name for part in parts[1:]]},
        reference=(),
        notes=tuple(notes),
        left_out=clean.left_out | real.left_out,
    )


def _info(
    listener: Listener, clean: Corpus, options: AuditOptions, command: str, tested: list[Utterance]
) -> RunInfo:
    settings = asdict(options) | {"recogniser": listener.name}
    noise = Path(str(options.noise)).name if isinstance(options.noise, str | Path) else "recordings"
    notes = (
        f"The noise is {noise}. Every word is scored, without case or punctuation, and with "
        "numbers read in the way that fits best. Words that only sound alike count as errors.",
        *filter(None, [listener.note]),
    )
    return RunInfo(
        experiment=AUDIT,
        title=f"Audit of {listener.name}",
        corpus="given",
        synthetic=clean.synthetic,
        measure=f"{'character' if is_unspaced(options.language) else 'word'} accuracy",
        by_snr=True,
        conditions={},
        tasks=(ONLY_TASK,),
        grammar_weight=0.0,
        simulations={},
        margin=Experiment.margin,
        reference=(listener.name, PLAIN),
        remedy=(),
        keywords={},
        genders=genders_of(tested),
        gains=speaker_gains(tested),
        command=command,
        fingerprint="",
        settings=settings,
        versions=versions_used("cpu"),
        left_out=clean.left_out,
        published=(),
        published_source="",
        notes=notes,
        systems=0,
        finished_systems=(),
    )
