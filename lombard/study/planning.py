"""From settings to a study. Whatever is wrong with the input is found here, before any training."""

from functools import partial

import torch

from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Corpus
from lombard.corpora.demo.corpus import DemoForm
from lombard.corpora.folds import assign_folds
from lombard.corpora.joining import join_corpora
from lombard.corpora.mouths import LandmarkSource, Mouths, find_mouths
from lombard.corpora.sources import prepare_corpus
from lombard.corpora.splits import check_split, split_by_speaker
from lombard.errors import InputError
from lombard.files import absolute
from lombard.study.parts import members_of
from lombard.study.planner import Planner
from lombard.study.scenes import SceneBuilder
from lombard.study.selection import require_same_items
from lombard.study.settings import Accelerator, Settings
from lombard.study.study import Study
from lombard.study.task import make_tasks, segment_japanese

_NEVER_TESTED = -1


def plan_study(settings: Settings) -> Study:
    """Read and check the corpus, and list the systems with their tests. Nothing is trained."""
    device_type, experiment = _device_type(settings), settings.experiment
    cache, rate = absolute(settings.cache_dir), settings.front_end.sampling_rate
    read = partial(
        prepare_corpus, demo_root=cache / "demo", encoding=settings.encoding, sampling_rate=rate
    )
    filmed = settings.sees and experiment.demo is DemoForm.grid
    form = DemoForm.audiovisual if filmed else experiment.demo
    corpus, mouths = read(settings.corpus, demo_form=form, video=settings.sees), Mouths()
    if settings.test_corpus is not None:
        corpus = join_corpora(corpus, read(settings.test_corpus))
    if settings.speakers.test:
        corpus = split_by_speaker(corpus, settings.speakers.test, settings.speakers.validation)
    if settings.sees:
        source = LandmarkSource(settings.landmarks, settings.face_model, settings.encoding)
        corpus, mouths = find_mouths(corpus, source, cache / "mouths", not settings.dry_run)
    corpus = segment_japanese(settings, corpus)
    folds, fold_of = _folds(settings, corpus)
    sides = {
        side: [each for each in corpus.utterances if _is_on(side, fold_of[each.id], folds)]
        for side in Partition
    }
    builder = SceneBuilder(
        experiment.conditions,
        settings,
        corpus,
        sides,
        rate,
        Level.normalised if experiment.by_snr else Level.recorded,
    )
    trained, tested = (
        list(dict.fromkeys(u for name in names for u in members_of(builder.dry_parts(name, side))))
        for side, names in experiment.used.items()
    )
    vocabulary, tasks = make_tasks(settings, corpus, trained, tested)
    planner = Planner(settings, vocabulary, tasks, device_type, cache, builder, fold_of, mouths)
    systems = tuple(planner.systems(folds or 1))
    builder.require_all_used()
    members = {
        name: members_of(builder.dry_parts(name, Partition.TEST))
        for name in experiment.used[Partition.TEST]
    }
    for real, simulations in experiment.simulations.items():
        for simulated in simulations:
            require_same_items(real, simulated, members)
    if settings.shards > len(systems):
        raise InputError(f"The study has only {len(systems)} systems. Use fewer `shards`.")
    return Study(
        settings,
        corpus,
        mouths,
        vocabulary,
        tasks,
        planner.descriptions,
        device_type,
        folds,
        systems,
    )


def _device_type(settings: Settings) -> str:
    try:
        settings.search.require()
    except ImportError as error:
        raise InputError(str(error)) from error
    wanted, gpus = settings.trainer, torch.cuda.device_count()
    if wanted.accelerator is Accelerator.cpu or (
        wanted.accelerator is Accelerator.auto and not gpus
    ):
        return "cpu"
    if wanted.devices > gpus:
        raise InputError(
            f"`trainer.devices` is {wanted.devices}, and PyTorch sees {gpus} GPUs. Ask for fewer, "
            "or set trainer.accelerator=cpu."
        )
    return "cuda"


def _folds(settings: Settings, corpus: Corpus) -> tuple[int | None, dict[str, int]]:
    """How many folds there are, or None for a fixed split; and the fold that tests each id."""
    utterances = corpus.utterances
    if settings.folds is None and any(each.split is not None for each in utterances):
        check_split(corpus)
        return None, {u.id: 0 if u.split is Partition.TEST else _NEVER_TESTED for u in utterances}
    folds = settings.default_folds if settings.folds is None else settings.folds
    assigned = assign_folds(utterances, folds, settings.seed)
    return folds, {each.id: fold for each, fold in zip(utterances, assigned, strict=True)}


def _is_on(side: Partition, fold: int, folds: int | None) -> bool:
    return folds is not None or (fold == _NEVER_TESTED) == (side is Partition.TRAIN)
