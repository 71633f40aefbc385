"""Folds, in one of which each sentence is tested."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lombard.corpora.corpus import Utterance
from lombard.corpora.overlap import refuse_shared_audio, same_speech
from lombard.errors import InputError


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
    refuse_shared_audio(utterances, assigned)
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
    for first, second in same_speech(utterances):
        linked.merge(keys[first], keys[second])
    names = {linked[min(subset)]: min(subset) for subset in linked.subsets()}
    groups = defaultdict(list)
    for index, own in enumerate(keys):
        groups[names[linked[own]]].append(index)
    return groups
