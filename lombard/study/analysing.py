"""Measure the Lombard effect in a corpus that has the same sentences in both styles."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch

from lombard.acoustics.effort.profile import USUAL_NOISE, Profile
from lombard.acoustics.effort.spectrum import spectral_tilt
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import Partition
from lombard.analysis.effect import fit_profile, speaker_effects, summarise_effects
from lombard.analysis.voice import Spans, durations, measure_voice
from lombard.corpora.corpus import SYNTHETIC_MARK, Corpus, Style, Utterance
from lombard.corpora.genders import parse_gender
from lombard.corpora.loading import load_waveform
from lombard.corpora.lombard_grid import INDUCING_NOISE_LEVEL, NAME, STYLES, corpus_folder
from lombard.corpora.phone_times import TimedPhone, read_phone_times
from lombard.corpora.sources import open_corpus
from lombard.errors import InputError, name_some, require_patterns
from lombard.files import DEFAULT_ENCODING, absolute, alone_in, refuse_to_replace, visible_files
from lombard.pool import in_processes
from lombard.report.build import REPORT_FILE, SUMMARY_FILE
from lombard.report.effect_page import SPEAKERS_FILE, UTTERANCES_FILE, write_effects
from lombard.report.export import FIGURES, TABLES
from lombard.report.run import RUN_FILE
from lombard.study.conditions import Condition, Selection, Surroundings
from lombard.study.parts import measure_glimpses
from lombard.study.phone_finding import find_phones, given_phones
from lombard.study.scenes import SceneBuilder
from lombard.study.selection import select

PROFILE_FILE = "profile.json"
_OUTPUTS = (
    UTTERANCES_FILE,
    SPEAKERS_FILE,
    SUMMARY_FILE,
    REPORT_FILE,
    PROFILE_FILE,
    FIGURES,
    TABLES,
)
VOWELS = "[aeiou].*"  # Fits ARPAbet, Julius's phones and letters.
_RATE, _GLIMPSE_SNR = 16000, -6.0
_LEAST_ALIGNED = 0.9


@dataclass(frozen=True, eq=False)
class Analysis:
    utterances: pd.DataFrame
    speakers: pd.DataFrame
    summary: pd.DataFrame
    profile: Profile | None
    notes: list[str]
    synthetic: bool


def analyse_corpus(
    source: Path | str,
    out: Path | str,
    *,
    channel: str | None = None,
    lexicon: str | None = None,
    vowels: str = VOWELS,
    realign: bool = False,
    encoding: str = DEFAULT_ENCODING,
    overwrite: bool = False,
) -> Analysis:
    """Write tables, a page and a profile for synthesis to `out`.

    `source` is a table, a manifest or a folder of Lombard Grid; of that, the alignments alone give
    durations. With `realign`, or if the corpus has no phone alignments, ours are used.
    """
    source, out = absolute(source), absolute(out)
    require_patterns([vowels])
    if (out / RUN_FILE).exists():
        raise InputError(f"{out} is a run's folder. Choose another.")
    with alone_in(out):
        refuse_to_replace([out / name for name in _OUTPUTS], overwrite)
        found = _analyse(source, channel, lexicon, vowels, realign, encoding)
        tables = {
            UTTERANCES_FILE: found.utterances,
            SPEAKERS_FILE: found.speakers,
            SUMMARY_FILE: found.summary,
        }
        write_effects(out, tables, found.notes, found.synthetic)
        (out / PROFILE_FILE).unlink(missing_ok=True)
        if found.profile is not None:
            found.profile.write(out / PROFILE_FILE)
    return found


def _analyse(
    source: Path,
    channel: str | None,
    lexicon: str | None,
    vowels: str,
    realign: bool,
    encoding: str,
) -> Analysis:
    tree, synthetic = corpus_folder(source), False
    if (tree / "alignment").is_dir() and not (tree / "audio").is_dir():
        rows = list(_annotations(tree / "alignment", vowels))
        synthetic = any((place / SYNTHETIC_MARK).is_file() for place in (tree, source))
        notes = [
            f"There is no audio, so only the durations in {len(rows):,} alignments are measured."
        ]
    else:
        corpus = _paired_part(open_corpus(source, encoding), channel)
        phones, notes = _phones(corpus, lexicon, realign, encoding)
        rows, synthetic = _measure(corpus, phones, vowels), corpus.synthetic
        notes.append(
            f"Glimpses are at equal levels, in speech-shaped noise at {_GLIMPSE_SNR:g} dB."
        )
        if any(u.style is Style.lombard and u.noise_level is None for u in corpus.utterances):
            notes.append(
                f"Lombard speech with no `noise_level` is taken to be in {USUAL_NOISE:g} dB."
            )
    utterances = pd.DataFrame(rows)
    if not rows or not utterances["vowels"].any():
        raise InputError(f"No phone of {source} matches the vowels `{vowels}`. Give `--vowels`.")
    if (speakers := speaker_effects(utterances)).empty:
        raise InputError(
            "No speaker says a sentence in both styles. Give twins one `speaker`, and the same "
            "`text` or `pair`."
        )
    summary = summarise_effects(utterances, speakers)
    try:
        profile = fit_profile(speakers, synthetic)
    except InputError as error:
        profile = None
        notes.append(
            f"The changes are beyond what can be synthesised, so there is no profile. {error}"
        )
    return Analysis(utterances, speakers, summary, profile, notes, synthetic)


def _annotations(folder: Path, vowels: str) -> Iterator[dict]:
    for path in visible_files(folder):
        if (
            path.suffix == ".json"
            and (name := NAME.fullmatch(path.stem))
            and (phones := read_phone_times(path))
        ):
            style, sentence = STYLES[name["style"]], name["spoken"] or name["prompt"]
            level = INDUCING_NOISE_LEVEL
            labels = Utterance(
                path.stem, name["speaker"], (), 0, style=style, pair=sentence, noise_level=level
            )
            yield _labels(labels) | durations(*_split(phones, vowels))


def _paired_part(corpus: Corpus, channel: str | None) -> Corpus:
    styles = [Selection(style, channel) for style in Style]
    chosen = [u for each in styles for u in select(each, corpus.utterances, "The analysis")]
    if len(channels := {str(each.channel) for each in chosen}) > 1:
        raise InputError(
            f"The corpus has the channels {name_some(sorted(channels))}. Choose a close one with "
            "`--channel`."
        )
    return corpus.with_cuts(corpus.cuts_by_id[each.id] for each in chosen)


def _phones(
    corpus: Corpus, lexicon: str | None, realign: bool, encoding: str
) -> tuple[dict[str, list[TimedPhone]], list[str]]:
    phones, note = {} if realign else given_phones(corpus), "Phones are where the corpus puts them."
    if len(phones) < _LEAST_ALIGNED * len(corpus.cuts):
        phones = find_phones(corpus, lexicon, encoding)
        note = "Phones are placed by monophones trained on both styles of this corpus."
    lacking = [each.id for each in corpus.utterances if not phones.get(each.id)]
    return phones, [
        note,
        *[f"Left out, with no alignment: {name_some(lacking, 20)}."] * bool(lacking),
    ]


def _measure(corpus: Corpus, phones: dict[str, list[TimedPhone]], vowels: str) -> list[dict]:
    aligned = [each for each in corpus.utterances if phones.get(each.id)]
    if late := [u.id for u in aligned if phones[u.id][-1][1] >= u.duration]:
        raise InputError(
            f"The alignments of {name_some(late)} outlast their audio. Add `--realign`."
        )
    spans, tilts = {each.id: _split(phones[each.id], vowels) for each in aligned}, {}

    def jobs() -> Iterator[tuple]:
        for each in aligned:
            waveform = load_waveform(corpus.cuts_by_id[each.id], _RATE)
            tilts[each.id] = spectral_tilt(waveform, _RATE)
            yield (
                waveform.numpy(),
                _RATE,
                *spans[each.id],
                each.gender and parse_gender(each.gender),
            )

    voices = list(in_processes(measure_voice, jobs(), len(aligned), "Measuring voices"))
    sides = dict.fromkeys(Partition, corpus.utterances)
    builder = SceneBuilder(
        {"all": Condition()}, Surroundings(), corpus, sides, _RATE, Level.normalised
    )
    parts = builder.parts_at("all", Partition.TEST, _GLIMPSE_SNR)
    glimpses = dict(measure_glimpses(parts, [0.0], _RATE, torch.device("cpu")))
    return [
        _labels(each)
        | durations(*spans[each.id])
        | voice
        | {"tilt_db_per_octave": tilts[each.id], "glimpse_percent": glimpses[each.id][0]}
        for each, voice in zip(aligned, voices, strict=True)
    ]


def _labels(utterance: Utterance) -> dict[str, object]:
    lombard = utterance.style is Style.lombard
    return {
        "utterance": utterance.id,
        "speaker": utterance.speaker,
        "sentence": utterance.pair or " ".join(utterance.words),
        "style": "lombard" if lombard else "plain",
        "noise_level": (utterance.noise_level or USUAL_NOISE) if lombard else math.nan,
    }


def _split(phones: Sequence[TimedPhone], vowels: str) -> tuple[Spans, Spans]:
    """The spans of the vowels, and of the consonants."""
    is_vowel = [bool(re.fullmatch(vowels, name, re.IGNORECASE)) for name, _, _ in phones]
    marked = list(zip(phones, is_vowel, strict=True))
    return [p[1:] for p, vowel in marked if vowel], [p[1:] for p, vowel in marked if not vowel]
