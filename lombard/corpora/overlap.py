"""Utterances that are the same speech, which must never be both trained on and tested."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from lombard.corpora.corpus import Utterance
from lombard.corpora.problems import refuse


def refuse_shared_audio(utterances: Sequence[Utterance], sides: Sequence[Hashable]) -> None:
    copies: dict[str, dict[Hashable, str]] = defaultdict(dict)
    for utterance, side in zip(utterances, sides, strict=True):
        if utterance.audio_digest is not None:
            copies[utterance.audio_digest][side] = utterance.id
    shared = [list(ids.values()) for ids in copies.values() if len(ids) > 1]
    for first, second in same_speech(utterances):
        if sides[first] != sides[second]:
            shared.append([utterances[first].id, utterances[second].id])
    refuse(
        "The same audio would be both trained on and tested",
        list(dict.fromkeys(" = ".join(sorted(ids)) for ids in shared)),
        "Keep one copy of each, or put all of a recording's copies and channels on one side.",
    )


def same_speech(utterances: Sequence[Utterance]) -> Iterator[tuple[int, int]]:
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
