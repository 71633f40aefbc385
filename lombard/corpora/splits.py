"""Which utterances are tested: a fixed split, or folds."""

import hashlib
import itertools
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from lhotse.cut import Cut
from scipy.cluster.hierarchy import DisjointSet

from lombard.acoustics.audio import AUDIO_SUFFIXES
from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Corpus, Utterance, with_fields
from lombard.corpora.loading import plain_file
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import DEFAULT_ENCODING, read_text


def apply_test_list(corpus: Corpus, path: Path, encoding: str = DEFAULT_ENCODING) -> Corpus:
    """Test on the utterances that the file names, one a line, and train on all the others.

    A line is a cut's id, or the end of its file's path, with or without the suffix.
    """
    cuts = list(corpus.cuts)
    ids = {_normalise(cut.id): cut.id for cut in cuts}
    files: dict[str, dict[Path, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cut in cuts:
        for name, file in _file_names(cut):
            files[name][file].append(cut.id)

    tested, problems = set(), []
    for number, line in enumerate(read_text(Path(path), encoding).split("\n"), start=1):
        entry = _normalise(line.strip().strip('"').strip())
        if entry in ids:
            tested.add(ids[entry])
        elif entry and not entry.startswith("#"):
            matches = files.get(entry) or files.get(_without_suffix(entry), {})
            if len(matches) == 1:
                tested.update(*matches.values())
            elif matches:
                problems.append(f"line {number}: {entry!r} could be {name_some(matches, 3)}")
            else:
                problems.append(f"line {number}: {entry!r} is not in the corpus")
    refuse(
        f"The test list {path} does not fit the corpus",
        problems,
        f"Give one utterance a line: its id (such as {name_some(ids, 1).partition(' and ')[0]}), "
        "or enough of its file's path to tell it from the others.",
    )
    if not tested:
        raise InputError(f"The test list {path} is empty. Give one utterance a line.")
    return corpus.with_cuts(
        with_fields(cut, split="test" if cut.id in tested else "train") for cut in cuts
    )


def split_by_speaker(corpus: Corpus, tested: Sequence[str], validating: Sequence[str]) -> Corpus:
    """Test on these speakers. `validating` stay on the training side, and are only checked."""
    present = {each.speaker for each in corpus.utterances}
    if absent := [name for name in (*tested, *validating) if name not in present]:
        raise InputError(
            f"The corpus has no speaker {name_some(absent)}, but only {name_some(sorted(present))}"
            ". Correct `speakers.test` and `speakers.validation`."
        )
    if twice := sorted({*tested} & {*validating}):
        raise InputError(f"{name_some(twice)} would both validate and be tested. Choose one.")
    return corpus.with_cuts(
        with_fields(cut, split="test" if each.speaker in tested else "train")
        for cut, each in zip(corpus.cuts, corpus.utterances, strict=True)
    )


def _normalise(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _without_suffix(name: str) -> str:
    suffix = PurePosixPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in AUDIO_SUFFIXES else name


def _file_names(cut: Cut) -> Iterator[tuple[str, Path]]:
    """Every tail of the cut's path, and `speaker/name` for layouts with folders in between."""
    if found := plain_file(cut):
        file = found[0]
        parts = _normalise(file.as_posix()).split("/")
        tails = {"/".join(parts[first:]) for first in range(len(parts))}
        tails.add(f"{cut.supervisions[0].speaker}/{parts[-1]}")
        for tail in tails | {tail.removesuffix(file.suffix) for tail in tails}:
            yield tail, file


def check_split(corpus: Corpus) -> None:
    """Refuse a measured corpus whose split is incomplete, one-sided, or tests on training audio."""
    utterances = corpus.utterances
    remedy = "Give `corpus.test_list`, or a `split` of train or test for every utterance."
    if unassigned := [each.id for each in utterances if each.split is None]:
        raise InputError(f"No split says whether to test on {name_some(unassigned)}. {remedy}")
    for side in Partition:
        if not any(each.split is side for each in utterances):
            raise InputError(f"The split leaves nothing to {side.name.lower()} on. {remedy}")
    if any(each.audio_digest is None for each in utterances):
        raise InputError("The split cannot be checked yet. Call `measure_corpus` first.")
    _refuse_shared_audio(utterances, [each.split for each in utterances])


def _refuse_shared_audio(utterances: Sequence[Utterance], sides: Sequence[Hashable]) -> None:
    copies: dict[str, dict[Hashable, str]] = defaultdict(dict)
    for utterance, side in zip(utterances, sides, strict=True):
        if utterance.audio_digest is not None:
            copies[utterance.audio_digest][side] = utterance.id
    shared = [list(ids.values()) for ids in copies.values() if len(ids) > 1]
    for first, second in _same_speech(utterances):
        if sides[first] != sides[second]:
            shared.append([utterances[first].id, utterances[second].id])
    refuse(
        "The same audio would be both trained on and tested",
        list(dict.fromkeys(" = ".join(sorted(ids)) for ids in shared)),
        "Keep one copy of each, or put all of a recording's copies and channels on one side.",
    )


def assign_folds(utterances: Sequence[Utterance], folds: int, seed: int) -> list[int]:
    """The fold in which each utterance is tested. The order of `utterances` does not matter.

    A sentence has one fold, whoever speaks it and in whichever style. Sentences go, the most
    spoken first, to the fold that holds least of their speakers' speech in those styles.
    """
    if folds < 2:
        raise InputError(f"folds={folds} leaves nothing to train on. Use 2 or more.")
    sentences = _group_by_sentence(utterances)
    if len(sentences) < folds:
        raise InputError(
            f"There are {len(sentences)} distinct sentences, too few for folds={folds}. "
            "Use fewer folds."
        )

    def turn(key: tuple[str, ...]) -> tuple[int, bytes]:
        return -len(sentences[key]), hashlib.sha256(repr((seed, key)).encode()).digest()

    load: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(folds, dtype=np.int32))
    assigned = [0] * len(utterances)
    for key in sorted(sentences, key=turn):
        members = [utterances[index] for index in sentences[key]]
        voices = Counter((each.speaker, each.style) for each in members)
        voice_load = np.sum([load[voice] * count for voice, count in voices.items()], axis=0)
        # Only an isolated word has several groups; no fold may take all of them.
        word_load = load["word", *key[:2]] if key[0] == "word" else np.zeros(folds, dtype=np.int32)
        takes_all = (word_load > 0) & (word_load == word_load.sum())
        fold = int(np.lexsort((load["all"], word_load, voice_load, takes_all))[0])
        for voice, count in voices.items():
            load[voice][fold] += count
        word_load[fold] += 1
        load["all"][fold] += len(members)
        for index in sentences[key]:
            assigned[index] = fold
    _refuse_shared_audio(utterances, assigned)
    return assigned


def _group_by_sentence(utterances: Sequence[Utterance]) -> dict[tuple[str, ...], list[int]]:
    """The indices of the utterances that must share a fold.

    Those are the ones linked by a sentence, by a `pair`, or by being the same speech. Holding out
    an isolated word everywhere would take it out of training. So, unless it has a `pair`, each
    speaker's repetitions of it are a group; or each repetition, if only one speaker says the word
    and no second channel may hold the same repetition.
    """
    speakers_of, channels_of = defaultdict(set), defaultdict(set)
    for each in utterances:
        speakers_of[each.words].add(each.speaker)
        channels_of[each.words].add(each.channel)

    def key(each: Utterance) -> tuple[str, ...]:
        if len(each.words) != 1:
            return "sentence", *each.words
        if each.pair is not None:
            return "pair", each.pair
        alone = len(speakers_of[each.words]) == len(channels_of[each.words]) == 1
        return "word", each.words[0], each.id if alone else each.speaker

    keys = [key(each) for each in utterances]
    linked = DisjointSet(keys)
    for own, each in zip(keys, utterances, strict=True):
        if each.pair is not None:
            linked.add(("pair", each.pair))
            linked.merge(own, ("pair", each.pair))
    for first, second in _same_speech(utterances):
        linked.merge(keys[first], keys[second])
    names = {linked[min(subset)]: min(subset) for subset in linked.subsets()}
    groups = defaultdict(list)
    for index, own in enumerate(keys):
        groups[names[linked[own]]].append(index)
    return groups


def _same_speech(utterances: Sequence[Utterance]) -> Iterator[tuple[int, int]]:
    """Links among utterances of the same words that overlap in one file, in any of its channels."""
    stretches = defaultdict(list)
    for index, each in enumerate(utterances):
        if each.origin is not None:
            file, start = each.origin
            stretches[file, each.words].append((start, start + each.duration, index))
    for own in stretches.values():
        for (_, end, first), (start, later_end, second) in itertools.pairwise(sorted(own)):
            # Repetitions that follow one another may share their margins.
            if end - start > min(utterances[first].duration, later_end - start) / 2:
                yield first, second
