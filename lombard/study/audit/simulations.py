"""The simulations that an audit tests: at each SNR, and at that of real noisy recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from lombard.acoustics.effort.profile import USUAL_NOISE, describe_profile, read_profile
from lombard.acoustics.levels import REFERENCE_RMS, Level
from lombard.acoustics.noise import Partition
from lombard.acoustics.room.synthesis import office_responses
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.scene import MatchedSnr
from lombard.acoustics.snr import SnrStatistics
from lombard.corpora.corpus import Corpus, Style, Utterance
from lombard.corpora.measure import speaker_gains
from lombard.errors import InputError, require_between
from lombard.study.conditions import Condition, LombardChoice, RoomChoice, Surroundings
from lombard.study.parts import Part
from lombard.study.recordings import Recordings
from lombard.study.scenes import SceneBuilder
from lombard.units import Decibels

PLAIN, SNR_MATCHED, REVERBERANT = "plain", "snr_matched", "reverberant"
LOMBARD, SYNTHETIC = "lombard", "synthetic_lombard"


@dataclass
class AuditOptions(Surroundings):
    snrs: list[Decibels] = field(default_factory=lambda: [-6.0, 0.0, 6.0, 12.0])
    noise_level: Decibels = USUAL_NOISE  # The sound pressure that the speakers react to.
    real_snr: Decibels | None = None  # Of the real recordings, in dB(A). By default, estimated.
    most_utterances: int = 200  # Of each style.
    language: str = "en"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("most", self.most_utterances, 1, 1e7)
        require_between("noise_level", self.noise_level, 0, 130)
        if not self.snrs or len(set(self.snrs)) < len(self.snrs):
            raise InputError(f"The SNRs are {self.snrs}. List each once.")


class Simulations:
    """`tested` is clean speech: plain, and any real Lombard speech of the same sentences."""

    def __init__(
        self, corpus: Corpus, tested: Sequence[Utterance], options: AuditOptions, rate: int
    ) -> None:
        styled = any(each.style for each in tested)
        plain = Condition(Style.plain if styled else None, level=Level.normalised)
        self._conditions = {
            PLAIN: plain,
            SYNTHETIC: replace(plain, lombard=LombardChoice(options.noise_level)),
        }
        if any(each.style is Style.lombard for each in tested):
            self._conditions[LOMBARD] = Condition(Style.lombard, level=Level.lombard)
        training = [each for each in corpus.utterances if each.split is Partition.TRAIN]
        sides = {Partition.TRAIN: training, Partition.TEST: list(tested)}
        dry = replace(options, rooms=None)
        self._builder = SceneBuilder(self._conditions, dry, corpus, sides, rate)
        self._rooms, self._room_phrase = (
            Rooms(office_responses(rate, options.seed), rate),
            "synthetic offices",
        )
        if options.rooms:
            recordings = Recordings(options, corpus, sides, rate)
            self._rooms, self._room_phrase = recordings.rooms(RoomChoice(), Partition.TEST)
        profile, measured = read_profile(options.lombard_profile), speaker_gains(tested)
        self._profile = describe_profile(options.lombard_profile)
        self._gains = {
            each.id: measured.get(
                each.speaker, profile.change(each.speaker, options.noise_level, options.seed).gain
            )
            for each in tested
        }

    def at(self, snr: Decibels) -> list[Part]:
        """Under noise of one level, which is `snr` below plain speech."""
        own = {
            name: self._builder.parts_at(name, Partition.TEST, snr)[0] for name in self._conditions
        }
        plain = own[PLAIN]
        levels = {u.id: REFERENCE_RMS * 10 ** (self._gains[u.id] / 20) for u in plain.utterances}
        own[SNR_MATCHED] = replace(plain, scene=replace(plain.scene, level=levels))
        own[REVERBERANT] = replace(plain, scene=replace(plain.scene, rooms=self._rooms))
        return [replace(part, name=name) for name, part in own.items()]

    def like(self, real: SnrStatistics) -> list[Part]:
        """At the SNR of real speech. Plain speech in that noise lacks the Lombard gain."""
        parts = []
        for part in self.at(0.0):
            names = tuple(each.id for each in part.utterances)
            loss = fmean(map(self._gains.__getitem__, names)) * (part.name in (PLAIN, REVERBERANT))
            target = replace(real, mean=round(real.mean - loss, 1))
            # At the level of the real recordings, so that only the SNR and the style differ.
            level = dict.fromkeys(names, REFERENCE_RMS)
            scene = replace(part.scene, level=level, snr=MatchedSnr(target, names))
            how = self.descriptions[part.name]
            how += f" Its SNR is {target.mean:g} ± {target.spread:g} dB(A)."
            parts.append(replace(part, scene=scene, snr=target.mean, description=how))
        return parts

    @property
    def descriptions(self) -> dict[str, str]:
        gain = np.mean([*self._gains.values()])
        known = {
            PLAIN: "Plain speech, with noise added.",
            SNR_MATCHED: f"Plain speech at its speaker's Lombard gain ({gain:.1f} dB on average).",
            SYNTHETIC: f"Plain speech made Lombard-style, with a gain (profile: {self._profile}). "
            "The synthesis has not been checked against real Lombard speech.",
            LOMBARD: "The corpus's Lombard speech, with its gain.",
            REVERBERANT: f"Plain speech in rooms ({self._room_phrase}), with noise added.",
        }
        return {
            name: text
            for name, text in known.items()
            if name != LOMBARD or name in self._conditions
        }
