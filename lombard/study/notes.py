"""What a reader must know of a study's design, and the published figures that compare with it."""

import math
from collections import Counter
from collections.abc import Iterator

from lombard.acoustics.effort.profile import describe_profile
from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Style, fields_of
from lombard.errors import name_some
from lombard.report.run import Published
from lombard.report.wording import flat_settings
from lombard.study.study import Study
from lombard.study.task import ONLY_TASK
from lombard.training.options import ModelKind


def design_notes(study: Study) -> list[str]:
    return [
        *dict.fromkeys(task.description for task in study.tasks),
        *_on_tasks(study),
        *_on_simulation(study),
        *_on_the_split(study),
        *_on_training(study),
        *_on_phones(study),
        *_on_the_paper(study),
    ]


def published_figures(study: Study) -> tuple[Published, ...]:
    table = study.settings.experiment.published
    if table.corpus is not study.settings.corpus.name or _differences(study, table.required):
        return ()
    return tuple(
        Published(train, test, snr, accuracy)
        for train, tests in table.accuracies.items()
        for test, accuracies in tests.items()
        for snr, accuracy in zip(table.snrs, accuracies, strict=True)
    )


def _on_simulation(study: Study) -> Iterator[str]:
    if count := sum("simulation" in fields_of(cut) for cut in study.corpus.cuts):
        yield (
            f"{count:,} recordings of the corpus were made by `lombard simulate`. They already "
            "hold simulated rooms or noise, even where this report says clean or as recorded."
        )


def _on_tasks(study: Study) -> Iterator[str]:
    wanted, found = study.settings.experiment.tasks, [task.name for task in study.tasks]
    if wanted and found == [ONLY_TASK]:
        yield "The corpus gives no utterance a `task`, so all its tests are one task."
    elif lacking := [name for name in wanted if name not in found]:
        yield f"The corpus has no test speech for the tasks {', '.join(lacking)}."
    tests = (each for each in study.corpus.utterances if each.split is not Partition.TRAIN)
    if idle := Counter(
        u.task or "(none)" for u in tests if not any(t.covers(u) for t in study.tasks)
    ):
        yield f"No task has the labels {name_some(idle)}: {idle.total():,} recordings are untested."


def _on_the_split(study: Study) -> Iterator[str]:
    if study.folds is not None:
        if any(each.split for each in study.corpus.utterances):
            yield f"The corpus's own split is not used: {study.folds} folds test every utterance."
        return
    heard = {each.words for system in study.all_systems for each in system.utterances}
    tested = {u for system in study.all_systems for t in system.trials for u in t.utterances}
    if known := sum(len(each.words) > 1 and each.words in heard for each in tested):
        yield f"{known} of the {len(tested)} test utterances say a sentence that is trained on."


def _on_training(study: Study) -> Iterator[str]:
    settings, first = study.settings, study.all_systems[0]
    if held := max(len(system.held_out) for system in study.all_systems):
        every = all(system.held_out for system in study.all_systems)
        whose = "a system's" if every else "a fused system's, and no other's,"
        yield f"Up to {held:,} utterances of {whose} training speech are held out to check it."
    if settings.model.kind is ModelKind.neural and settings.experiment.mllr.conditions:
        yield "A network has no Gaussians, so the tests under MLLR are left out."
    if settings.pool_snrs:
        yield "One system serves every SNR. Each training utterance draws one of them."
    if settings.pool_styles or settings.lombard_share is not None:
        raised = sum(each.style is Style.lombard for each in first.utterances)
        total = len(first.utterances)
        yield f"The first system trains on {raised:,} Lombard utterances of {total:,}."
    if any(not each.modality.hears for each in settings.streams) and any(
        math.isfinite(snr) for snr in settings.snrs
    ):
        yield "Noise does not reach the lips, so video alone has one result for every SNR."
    used = {name for names in settings.experiment.used.values() for name in names}
    if raised_voices := sorted(n for n in used if settings.experiment.conditions[n].lombard):
        profile = describe_profile(settings.lombard_profile)
        yield (
            f"The Lombard style of {name_some(raised_voices)} is synthesised (profile: {profile}). "
            "A profile that is fitted to the tested speakers flatters it."
        )


def _on_phones(study: Study) -> Iterator[str]:
    lexicon, handicapped, untrained = study.vocabulary.lexicon, set(), set()
    # The SNR changes no transcript.
    for system in {(each.condition, each.fold): each for each in study.all_systems}.values():
        spoken = {word for each in system.utterances for word in each.words}
        trained = {phone for word in spoken for way in lexicon[word] for phone in way}
        for word in {w for t in system.trials for each in t.utterances for w in each.words}:
            if word in lexicon and not any(trained.issuperset(way) for way in lexicon[word]):
                handicapped.add(word)
                untrained |= set(lexicon[word][0]) - trained
    if handicapped:
        yield (
            f"Some systems never train on the phones {name_some(sorted(untrained), 10)}, "
            f"so they will rarely recognise: {name_some(sorted(handicapped), 10)}."
        )


def _on_the_paper(study: Study) -> Iterator[str]:
    table = study.settings.experiment.published
    if table.corpus is not study.settings.corpus.name:
        return
    if changes := _differences(study, table.required):
        yield f"The published figures measure something else, and are not shown: {changes}."
    elif changes := _differences(study, table.protocol):
        yield f"Settings that differ from the paper's: {changes}."


def _differences(study: Study, wanted: dict[str, str]) -> str:
    flat = flat_settings(study.plain_settings())
    return ", ".join(
        f"{name}={flat.get(name)} (paper: {value.rpartition('|')[2]})"
        for name, value in wanted.items()
        if str(flat.get(name)).lower() not in value.split("|")
    )
