"""From a condition as it is written to utterances in scenes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from lombard.acoustics.effort.profile import SPEECH_PRESSURE
from lombard.acoustics.effort.voices import RaisedVoices
from lombard.acoustics.levels import REFERENCE_RMS, Level, noise_rms
from lombard.acoustics.noise import Noise, Partition
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.scene import MatchedSnr, Scene
from lombard.corpora.corpus import Corpus, Style, Utterance
from lombard.errors import InputError, name_some
from lombard.study.conditions import Condition, Per, RoomChoice, Selection, Surroundings
from lombard.study.parts import Part
from lombard.study.recordings import Recordings
from lombard.study.selection import paired_levels, share_out
from lombard.units import Decibels


class SceneBuilder:
    """`sides` holds the utterances that may be trained on, and those that may be tested."""

    def __init__(
        self,
        conditions: Mapping[str, Condition],
        surroundings: Surroundings,
        corpus: Corpus,
        sides: dict[Partition, list[Utterance]],
        sampling_rate: int,
        default_level: Level = Level.recorded,
    ) -> None:
        self._default_level = default_level
        self._members: dict[tuple[str, Partition], dict[str, list[Utterance]]] = {}
        self._conditions, self._given, self._corpus, self._sides = (
            conditions,
            surroundings,
            corpus,
            sides,
        )
        self._recordings = Recordings(surroundings, corpus, sides, sampling_rate)

    def members(self, name: str, side: Partition) -> dict[str, list[Utterance]]:
        if (name, side) not in self._members:
            self._members[name, side] = share_out(
                self._conditions, name, self._sides[side], side.value, self._given.seed
            )
        return self._members[name, side]

    def parts(self, name: str, side: Partition) -> list[Part]:
        """In the scenes that the conditions give themselves."""
        return [self._own_part(p, own, side) for p, own in self.members(name, side).items()]

    def parts_at(
        self, name: str, side: Partition, snr: Decibels | tuple[Decibels, ...]
    ) -> list[Part]:
        """In the study's rooms, and in its noise at a fixed level, or at one of several."""
        (members,), given = self.members(name, side).values(), self._given
        rooms, noise = None, None
        if given.rooms or (side is Partition.TEST and given.test_rooms):
            rooms, _ = self._recordings.rooms(RoomChoice(), side)
        if snr != math.inf:
            noise, _ = self._recordings.noise(None, Selection(), side, members)
        finite = [each for each in (snr if isinstance(snr, tuple) else [snr]) if each != math.inf]
        mean = fmean(finite or [math.inf])
        voices = self._voices(name, members, SPEECH_PRESSURE - mean)
        scene = Scene(self._level(name), rooms, noise, snr, given.seed, voices=voices)
        return [self._part(name, members, scene, mean)]

    def dry_parts(self, name: str, side: Partition, like: Sequence[Part] = ()) -> list[Part]:
        """With no room or noise, but with the voices of `like`, and so its lengths."""
        voices = {part.name: part.scene.voices for part in like}
        return [
            self._part(part, own, Scene(self._level(part), voices=voices.get(part)), math.inf)
            for part, own in self.members(name, side).items()
        ]

    def require_all_used(self) -> None:
        """Refuse a recording that the user gave and no condition hears."""
        self._recordings.require_all_used()

    def _voices(
        self, name: str, members: Sequence[Utterance], heard: Decibels
    ) -> RaisedVoices | None:
        """`heard` is the sound pressure of the scene's noise."""
        if (choice := self._conditions[name].lombard) is None:
            return None
        if raised := [each.id for each in members if each.style is Style.lombard]:
            raise InputError(
                f"`{name}` would raise voices that are raised already: {name_some(raised)}. Give "
                "it `style: plain`."
            )
        profile, level = (
            self._recordings.profile(),
            heard if choice.noise_level is None else choice.noise_level,
        )
        changes = {
            s: profile.change(s, level, self._given.seed) for s in {u.speaker for u in members}
        }
        if not choice.gain:
            changes = {speaker: replace(change, gain=0.0) for speaker, change in changes.items()}
        return RaisedVoices({each.id: changes[each.speaker] for each in members})

    def _level(self, name: str) -> Level:
        return self._conditions[name].level or self._default_level

    def _part(
        self,
        name: str,
        members: Sequence[Utterance],
        scene: Scene,
        snr: Decibels,
        description: str = "",
    ) -> Part:
        cuts = tuple(self._corpus.cuts_by_id[each.id] for each in members)
        return Part(name, tuple(members), cuts, scene, snr, description)

    def _own_part(self, name: str, members: list[Utterance], side: Partition) -> Part:
        condition, steps = self._conditions[name], []
        if condition.channel is None and len(channels := {u.channel for u in members}) > 1:
            raise InputError(
                f"`{name}` would pool the channels {name_some(sorted(map(str, channels)))}. Choose "
                "one with `--channel` or `site.close`; `.*` takes them all."
            )
        level: Level | dict[str, float] = self._level(name)
        rooms: Rooms | None = None
        noise: Noise | None = None
        keys, mean = None, math.inf
        policy: Decibels | MatchedSnr = math.inf
        if condition.rooms is not None:
            rooms, phrase = self._recordings.rooms(condition.rooms, side)
            keys = _room_keys(members, condition.rooms.per)
            steps.append(phrase + f", one for each {condition.rooms.per.name}" * (len(rooms) > 1))
        if condition.power_of is not None:
            level = paired_levels(members, condition.power_of, self._sides[side], name)
            steps.append(f"the power of the same sentence with {condition.power_of}")
        if (choice := condition.noise) is not None:
            noise, phrase = self._recordings.noise(
                choice.source,
                choice.recorded_with,
                Partition.TEST if choice.of_tests else side,
                members,
            )
            if choice.level is None:
                target, origin = self._recordings.statistics(choice, side)
                policy, mean = MatchedSnr(target, tuple(each.id for each in members)), target.mean
                steps.append(f"{phrase} at an SNR of {mean:g} ± {target.spread:g} dB(A){origin}")
            else:
                full_scale = self._recordings.full_scale(choice.recorded_with, side)
                decibels = choice.level - full_scale - noise.a_weighting
                policy = round(20 * math.log10(REFERENCE_RMS) - decibels, 4)
                mean = _mean_snr(name, members, level, noise_rms(policy))
                steps.append(f"{phrase} at {choice.level:g} dB(A), a mean SNR of {mean:g} dB")
        stated = condition.noise and condition.noise.level
        if voices := self._voices(name, members, stated or SPEECH_PRESSURE - mean):
            gain = fmean(each.gain for each in voices.changes.values())
            added = f" (a mean gain of {gain:.1f} dB)" * isinstance(level, Level)
            steps.insert(0, f"Lombard synthesis{added}")
            if stated and isinstance(level, Level):
                mean = round(mean + gain, 1)
                steps[-1] += " before that gain"
        scene = Scene(level, rooms, noise, policy, self._given.seed, keys, voices)
        which = f"{len(members):,} utterances" + f" ({condition})" * bool(condition.given())
        how = f"simulated with {'; '.join(steps)}" if steps else "as recorded"
        return self._part(name, members, scene, mean, f"{which}, {how}.")


def _room_keys(members: Sequence[Utterance], per: Per) -> dict[str, str] | None:
    if per is Per.utterance:
        return None
    return {u.id: u.speaker if per is Per.speaker else u.session_key for u in members}


def _mean_snr(
    name: str, members: Sequence[Utterance], level: Level | dict[str, float], noise: float
) -> Decibels:
    if level is Level.recorded:
        level = {each.id: each.rms for each in members if each.rms is not None}
    if isinstance(level, Level):
        raise InputError(
            f"`{name}` sets its noise by sound pressure, so its speech must keep a real level too. "
            "Give it `level: recorded` or `power_of`."
        )
    return round(fmean(20 * math.log10(speech / noise) for speech in level.values()), 1)
