"""The noise and room responses that a condition names, each read or identified once."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lombard.acoustics.audio import audio_info, read_audio
from lombard.acoustics.effort.profile import Profile, read_profile
from lombard.acoustics.noise import Noise, Partition, RecordedNoise, SpeechShapedNoise
from lombard.acoustics.room.identification import identify_files
from lombard.acoustics.room.inverse import compensate
from lombard.acoustics.room.response import LEAD, Response
from lombard.acoustics.room.synthesis import extract_parameters, synthesise_responses
from lombard.acoustics.rooms import Rooms, read_rooms
from lombard.acoustics.snr import SnrStatistics, estimate_files, estimate_snr
from lombard.acoustics.weighting import a_weighted_power
from lombard.corpora.corpus import Corpus, Style, Utterance
from lombard.corpora.loading import load_waveform
from lombard.corpora.problems import refuse, try_each
from lombard.errors import InputError, name_some
from lombard.study.conditions import (
    CORPUS,
    SESSION,
    SPEECH_SHAPED,
    Calibration,
    NoiseChoice,
    RoomChoice,
    Selection,
    Surroundings,
)
from lombard.study.selection import select, spread_out
from lombard.units import Decibels

_MOST_ESTIMATES = 500


class Recordings:
    """What the corpus lends to one side comes from that side's utterances alone.

    Each method also returns a phrase that says what it found.
    """

    def __init__(
        self,
        surroundings: Surroundings,
        corpus: Corpus,
        sides: dict[Partition, list[Utterance]],
        sampling_rate: int,
    ) -> None:
        self._given, self._corpus, self._sides, self._rate = (
            surroundings,
            corpus,
            sides,
            sampling_rate,
        )
        self._made: dict[str, Any] = {}
        self._used: set[str] = set()

    def rooms(self, choice: RoomChoice, side: Partition) -> tuple[Rooms, str]:
        source = choice.source or self._default("rooms", side)
        if source is None:
            raise InputError("A condition needs room responses. Give them with `rooms=PATH`.")
        own_side = side if CORPUS in (source, choice.device) or choice.synthetic else None
        return self._once((source, choice, own_side), lambda: self._rooms(source, choice, side))

    def noise(
        self, source: Any, recorded_with: Selection, side: Partition, members: Sequence[Utterance]
    ) -> tuple[Noise, str]:
        source = source or self._default("noise", side)
        if source == SPEECH_SHAPED:
            return self._once(source, self._speech_shaped), "speech-shaped noise"
        if source not in (CORPUS, SESSION):
            noise = self._once(
                ("noise", source), lambda: RecordedNoise.read(_paths(source), self._rate)
            )
            return noise, f"noise from {_names(noise.names)}"
        lenders = select(
            recorded_with, self._sides[side], "To find the corpus's noise, a condition"
        )
        files = {u.session_key: (u.noise_file, u.headerless) for u in lenders if u.noise_file}
        pooled = {u.noise_file: u.headerless for u in lenders if u.noise_file}
        if not files:
            raise InputError(
                f"The corpus has no noise recording with {recorded_with}. Give `noise=PATH`."
            )
        heard_by = None
        if source == SESSION:
            lacking = sorted({each.session_key for each in members} - set(files))
            refuse(
                "Some sessions have no noise recording", lacking, "Add it, or give `noise=PATH`."
            )
            heard_by = {each.id: str(files[each.session_key][0]) for each in members}

        def read() -> Noise:
            sounds = {
                str(f): read_audio(f, self._rate, headerless=h) for f, h in sorted(pooled.items())
            }
            return RecordedNoise(sounds, self._rate, heard_by)

        whose = "each session's own noise" if heard_by else f"{len(pooled)} noises of the corpus"
        return self._once((sorted(pooled), heard_by), read), f"{whose} ({recorded_with})"

    def statistics(self, choice: NoiseChoice, side: Partition) -> tuple[SnrStatistics, str]:
        if isinstance(choice.snr, int | float):
            return SnrStatistics(float(choice.snr), choice.spread), ""
        if choice.snr != CORPUS:
            snrs = self._once(
                ("snr", choice.snr), lambda: estimate_files(_paths(choice.snr)).values()
            )
            return SnrStatistics.of(snrs), f", as estimated from {len(snrs)} recordings"
        if set(self._sides[Partition.TRAIN]) & set(self._sides[Partition.TEST]):
            raise InputError(
                "With folds, an SNR fitted to the corpus would learn from the tests. Use a fixed "
                "split, or give the SNR as a number."
            )
        like = select(choice.recorded_with, self._sides[side], "To fit its SNR, a condition")
        snrs = self._once(
            ("snr", side, choice.recorded_with),
            lambda: estimate_snrs(self._corpus, like, self._rate),
        )
        return SnrStatistics.of(snrs), f", as estimated from {len(snrs)} utterances there"

    def full_scale(self, recorded_with: Selection, side: Partition) -> Decibels:
        """The sound pressure that gives an RMS of 1."""
        given = self._given.calibration
        self._used.add("calibration")
        if given.full_scale is not None:
            return given.full_scale
        if given.recording is not None:
            rate = audio_info(path := Path(given.recording).expanduser()).sampling_rate
            if not (power := a_weighted_power(read_audio(path, rate), rate)) > 1e-14:
                raise InputError(f"The calibration {path} is silent. Record it again.")
            return given.level - 10 * math.log10(power)
        stated = {each.calibration for each in self._sides[side] if recorded_with.admits(each)}
        if len(stated) != 1 or (value := stated.pop()) is None:
            raise InputError(
                "Noise at a sound pressure needs one calibration of the microphone. Give "
                "`calibration.recording=FILE calibration.level=DB`, for a sound of known "
                "dB(A); or `calibration.full_scale=DB`, the pressure that gives an RMS of 1."
            )
        return value

    def profile(self) -> Profile:
        self._used.add("lombard_profile")
        return self._once("profile", lambda: read_profile(self._given.lombard_profile))

    def require_all_used(self) -> None:
        for name in sorted(
            {"noise", "rooms", "test_noise", "test_rooms", "calibration", "lombard_profile"}
            - self._used
        ):
            if getattr(self._given, name) not in (
                None,
                SPEECH_SHAPED,
                CORPUS,
                SESSION,
                Calibration(),
            ):
                raise InputError(
                    f"`{name}` is given, but no condition uses it. Remove it, or choose conditions "
                    "that do, as `tests=simulated` does for tests."
                )

    def _once(self, key: object, make: Callable[[], Any]) -> Any:
        if (name := repr(key)) not in self._made:
            self._made[name] = make()
        return self._made[name]

    def _default(self, name: str, side: Partition) -> Any:
        if side is Partition.TEST and getattr(self._given, f"test_{name}"):
            name = f"test_{name}"
        self._used.add(name)
        return getattr(self._given, name)

    def _speech_shaped(self) -> Noise:
        """Shaped by the plain speech, so that every condition and experiment has the same noise."""
        training = self._sides[Partition.TRAIN] or self._sides[Partition.TEST]
        shapers = [each for each in training if each.style is Style.plain] or training
        waveforms = (load_waveform(self._corpus.cuts_by_id[u.id], self._rate) for u in shapers)
        return SpeechShapedNoise.fit(waveforms, self._rate)

    def _rooms(self, source: Any, choice: RoomChoice, side: Partition) -> tuple[Rooms, str]:
        responses = self._responses(
            source, choice.recorded_with, side, choice.taps, choice.synthetic
        )
        phrase = f"{len(responses)} identified from the corpus ({choice.recorded_with})"
        if source != CORPUS:
            phrase = _names([each.name for each in responses])
        if choice.device is not None:
            device, *others = self._responses(
                choice.device, choice.device_recorded_with, side, None, 1
            )
            if others:
                raise InputError(
                    f"{choice.device} holds several responses. Name that of the device."
                )
            responses = [compensate(each.at_rate(self._rate), device) for each in responses]
            phrase += f", compensated for {Path(device.name).name}"
        if choice.synthetic:
            responses = self._imitations(responses, choice.synthetic, side)
            phrase = f"{len(responses)} synthetic, like {phrase}"
        return Rooms(responses, self._rate), f"room responses: {phrase}"

    def _responses(
        self, source: Any, recorded_with: Selection, side: Partition, taps: int | None, most: int
    ) -> list[Response]:
        if source != CORPUS:
            responses = read_rooms(_paths(source))
            return responses if taps is None else [_first(taps, r, self._rate) for r in responses]
        lenders = select(
            recorded_with, self._sides[side], "To find the corpus's rooms, a condition"
        )
        pairs = sorted({pair: u.headerless for u in lenders for pair in u.room_recordings}.items())
        if not pairs:
            raise InputError(
                f"The corpus has no room measurement with {recorded_with}. Give responses with "
                "`rooms=PATH`; `lombard room identify` makes them."
            )

        def identify(item: Any) -> Response:
            (played, recorded), headerless = item
            found = identify_files(
                played, recorded, taps=taps, sampling_rate=self._rate, headerless=headerless
            )
            return found[0].response

        return _most_of(
            try_each(identify, spread_out(pairs, most or len(pairs))), "rooms identified"
        )

    def _imitations(self, responses: list[Response], count: int, side: Partition) -> list[Response]:
        models, made = spread_out(responses, count), []
        for number, model in enumerate(models):
            seed = (2 * self._given.seed + (side is Partition.TEST)) * count + number
            own = len(range(number, count, len(models)))
            parameters = extract_parameters(model.at_rate(self._rate))
            for index, each in enumerate(synthesise_responses(parameters, own, seed), start=1):
                made.append(Response(each.samples, self._rate, f"{model.name} (imitation {index})"))
        return made


def estimate_snrs(corpus: Corpus, like: Sequence[Utterance], rate: int) -> list[Decibels]:
    def estimate(each: Utterance) -> Decibels:
        return estimate_snr(load_waveform(corpus.cuts_by_id[each.id], rate), rate, each.id)

    return _most_of(try_each(estimate, spread_out(like, _MOST_ESTIMATES)), "SNRs estimated")


def _first(taps: int, response: Response, rate: int) -> Response:
    resampled = response.at_rate(rate)
    start = max(resampled.direct_path - round(LEAD * rate), 0)
    return Response(resampled.samples[start : start + taps], rate, response.name)


def _paths(source: Any) -> list[str]:
    return [str(each) for each in (source if isinstance(source, list | tuple) else [source])]


def _names(paths: Sequence[str]) -> str:
    return name_some(("/".join(Path(path).parts[-2:]) for path in paths), 3)


def _most_of(results: list[Any], what: str) -> list[Any]:
    """A large corpus has some bad recordings; but with many, the rest would be a biased sample."""
    failures = [str(each) for each in results if isinstance(each, InputError)]
    if 10 * len(failures) > len(results):
        refuse(f"Too few of the corpus's {what}", failures, "Give files or numbers in their place.")
    return [each for each in results if not isinstance(each, InputError)]
