"""Which utterances each condition holds, and the recordings that go with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lombard.acoustics.draws import ranks
from lombard.corpora.corpus import Style, Utterance
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.study.conditions import Condition, Selection, parts_of

# A take that one microphone missed goes to the first part that has it.
_LEAST_COMMON = 0.9


def select(selection: Selection, candidates: Sequence[Utterance], purpose: str) -> list[Utterance]:
    """Those that fit. If none does, the error names `purpose` and the labels that there are."""
    if chosen := [each for each in candidates if selection.admits(each)]:
        return chosen
    present = []
    for name in selection.given():
        values = {getattr(value := getattr(each, name), "name", value) for each in candidates}
        present.append(f"{name}: {name_some(sorted(map(str, values - {None})), 8) or 'none'}")
    raise InputError(
        f"{purpose} needs speech with {selection}, and there is none. The corpus has there "
        f"{'; '.join(present)}. Give the utterances those labels, change the experiment's `site` "
        "settings, or use +experiment=baseline."
    )


def share_out(
    conditions: Mapping[str, Condition],
    name: str,
    candidates: Sequence[Utterance],
    use: str,
    seed: int,
) -> dict[str, list[Utterance]]:
    """The utterances of each part of a condition. No take is in two parts of a mix."""
    shares = dict(parts_of(conditions, name))
    own = {p: select(conditions[p], candidates, f"To {use} on, `{p}`") for p in shares}
    for part, members in own.items():
        if (share := conditions[part].lombard_share) is not None:
            own[part] = _with_share(members, share, seed)
    if len(own) == 1:
        return own
    takes = [{_take(each) for each in members} for members in own.values()]
    common, turns = sorted(set.intersection(*takes)), dict[str, int]()
    for turn, admitted in enumerate(takes):
        turns = dict.fromkeys(admitted, turn) | turns
    if len(common) < _LEAST_COMMON * len(turns):
        raise InputError(
            f"The parts of the mix `{name}` share only {len(common)} of their {len(turns)} takes, "
            "so its weights cannot hold. Select the same speech in each, on any of its channels."
        )
    places = (ranks(common, f"mix {seed}") + 0.5) / len(common)
    turns |= zip(common, np.searchsorted(np.cumsum(list(shares.values())), places), strict=True)
    parts = {
        part: [each for each in members if turns[_take(each)] == turn]
        for turn, (part, members) in enumerate(own.items())
    }
    if empty := [part for part, members in parts.items() if not members]:
        raise InputError(
            f"There is too little speech to give `{empty[0]}` its share of the mix `{name}`. Add "
            "utterances, or raise its weight."
        )
    return parts


def _with_share(members: Sequence[Utterance], share: float, seed: int) -> list[Utterance]:
    """As many as the smaller style has, so that a sweep of shares is not one of sizes."""
    plain, lombard = (select(Selection(style), members, "`lombard_share`") for style in Style)
    total, kept = min(len(plain), len(lombard)), set()
    for own, count in ((lombard, round(share * total)), (plain, total - round(share * total))):
        places = ranks([each.id for each in own], f"share {seed}")
        kept |= {each.id for each, place in zip(own, places, strict=True) if place < count}
    return [each for each in members if each.id in kept]


def hold_out(members: Sequence[Utterance], share: float, seed: int) -> set[str]:
    """The ids of about this share, and at least one.

    A speaker's sentence is never divided. A word keeps some training speech, if it can.
    """
    groups = defaultdict(list)
    for each in members:
        groups[each.id if len(each.words) == 1 and not each.pair else repr(item_of(each))].append(
            each
        )
    left, items = Counter(word for each in members for word in each.words), sorted(groups)
    count = max(round(share * len(items)), 1)
    harmless, others = list[list[Utterance]](), []
    for index in ranks(items, f"held {seed}").argsort():
        own = groups[items[index]]
        taken = Counter(word for each in own for word in each.words)
        if len(harmless) < count and all(left[word] > n for word, n in taken.items()):
            left.subtract(taken)
            harmless.append(own)
        else:
            others.append(own)
    return {each.id for own in (harmless + others)[:count] for each in own}


def _take(utterance: Utterance) -> str:
    """One name for what several microphones recorded at once."""
    if utterance.pair is None:
        return utterance.id
    return repr((utterance.speaker, utterance.pair, utterance.style, utterance.noise_level))


def paired_levels(
    members: Sequence[Utterance], twins: Selection, candidates: Sequence[Utterance], name: str
) -> dict[str, float]:
    """The RMS of the one recording among `twins` in which each member's speaker says the same."""
    found = defaultdict(list)
    for each in select(twins, candidates, f"To match its power, `{name}`"):
        found[item_of(each)].append(each)
    own = {each.id: found[item_of(each)] for each in members}
    refuse(
        f"Some utterances of `{name}` are not paired with one recording of {twins}",
        [
            f"{member}: "
            + (f"it could be {name_some(u.id for u in pair)}" if pair else "it has none")
            for member, pair in own.items()
            if len(pair) != 1
        ],
        "Give the recordings of one sentence one `speaker` and one `pair`, or leave them all out.",
    )
    return {member: twin.rms for member, (twin,) in own.items() if twin.rms is not None}


def spread_out(items: Sequence[Any], most: int) -> list[Any]:
    """At most `most` of them, evenly spaced."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def require_same_items(
    real: str, simulated: str, members: Mapping[str, Sequence[Utterance]]
) -> None:
    """Otherwise a difference between sentences would count as an error of the simulation."""
    problems = []
    for name, other in ((real, simulated), (simulated, real)):
        theirs = {item_of(each) for each in members[other]}
        problems += [
            f"{u.id} of `{name}` has no twin" for u in members[name] if item_of(u) not in theirs
        ]
    refuse(
        f"`{simulated}` simulates `{real}`, but they do not hold the same sentences",
        problems,
        "Give each its twin, with the same `speaker` and `pair`, or leave it out of both.",
    )


def item_of(utterance: Utterance) -> tuple[str, object]:
    """What a recording shares with its twins in other styles and places."""
    return utterance.speaker, utterance.pair or utterance.words
