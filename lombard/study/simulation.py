"""Write a corpus as a condition makes it sound, for training with any toolkit."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import torch
from lhotse.cut import Cut

from lombard.acoustics.audio import AudioInfo, write_audio
from lombard.acoustics.noise import Partition
from lombard.corpora.clips import Clip, make_corpus, make_cut
from lombard.corpora.corpus import (
    CUTS_FILE,
    LEFT_OUT_FILE,
    Corpus,
    Utterance,
    fields_of,
    with_fields,
)
from lombard.corpora.kaldi_export import KALDI_FILES, write_kaldi_directory
from lombard.errors import InputError, name_some, require_between
from lombard.files import absolute, alone_in, refuse_leftovers, refuse_to_replace, visible_files
from lombard.report.spreadsheet import write_csv
from lombard.study.conditions import Condition, Surroundings, check_conditions, parts_of
from lombard.study.parts import Part, members_of
from lombard.study.scenes import SceneBuilder

AUDIO, DRAWS_FILE = "audio", "draws.csv"
# What is still true of an utterance in another room and noise.
_KEPT_FIELDS = (
    "style",
    "session",
    "pair",
    "split",
    "task",
    "noise_level",
    "speech_span",
    "synthetic",
)
_HIGHEST_PEAK = 0.999


def simulate_corpus(
    corpus: Corpus,
    conditions: Mapping[str, Condition],
    name: str,
    out: Path | str,
    surroundings: Surroundings | None = None,
    sampling_rate: int | None = None,
    kaldi: bool = False,
    overwrite: bool = False,
) -> Corpus:
    """Write the audio of the condition `name`, its Lhotse manifest and a table of draws to `out`.

    `corpus` must have been measured. Its test utterances, if it has any, hear the other half of
    each noise. The audio is float, at `sampling_rate` or the corpus's commonest rate. With `kaldi`,
    `out` is also a Kaldi data directory, and the audio has 16 bits, under one gain for all.
    """
    check_conditions(conditions)
    out = absolute(out)
    if sampling_rate is not None:
        require_between("rate", sampling_rate, 4000, 192_000)
    rate = sampling_rate or Counter(cut.sampling_rate for cut in corpus.cuts).most_common(1)[0][0]
    sides = {
        side: [u for u in corpus.utterances if (u.split or Partition.TRAIN) is side]
        for side in Partition
    }
    builder = SceneBuilder(conditions, surroundings or Surroundings(), corpus, sides, rate)
    own = [conditions[part] for part, _ in parts_of(conditions, name)]
    used = [s for s in Partition if any(c.admits(u) for c in own for u in sides[s])]
    parts = [(side, p) for side in used or [Partition.TRAIN] for p in builder.parts(name, side)]
    builder.require_all_used()
    with alone_in(out):
        _check_targets(corpus, members_of(part for _, part in parts), out, kaldi, overwrite)
        return _write(corpus, parts, out, rate, kaldi)


def _write(
    corpus: Corpus, parts: list[tuple[Partition, Part]], out: Path, rate: int, kaldi: bool
) -> Corpus:
    def mixtures() -> Iterator[tuple[Part, str, torch.Tensor, dict[str, str | float], list]]:
        for side, part in parts:
            for batch, mixture in part.mixtures(side, rate, torch.device("cpu")):
                draws = part.scene.draws(batch.utterances, side)
                for row, utterance in enumerate(batch.utterances):
                    span = (mixture.spans[row].double() / rate).tolist()
                    yield (
                        part,
                        utterance,
                        mixture.waveforms[row, : mixture.lengths[row]],
                        draws[row],
                        span,
                    )

    gain = 1.0
    if kaldi:
        gain = min(1.0, _HIGHEST_PEAK / max(float(w.abs().max()) for _, _, w, *_ in mixtures()))
    # Until the new manifest is written, none may describe audio that is half replaced.
    for stale in (CUTS_FILE, LEFT_OUT_FILE, *KALDI_FILES, DRAWS_FILE):
        (out / stale).unlink(missing_ok=True)
    cuts, rows = [], []
    for part, utterance, waveform, draws, span in mixtures():
        path, record = _audio_path(out, utterance), {"condition": part.name, **draws, "gain": gain}
        write_audio(path, gain * waveform, rate, sixteen_bits=kaldi)
        cut = _cut(corpus.cuts_by_id[utterance], path, AudioInfo(rate, len(waveform), 1), record)
        if part.scene.voices is not None:
            # It is now neither plain nor real Lombard speech.
            cut = with_fields(cut, speech_span=span, style=None, synthetic=True)
        cuts.append(cut)
        rows.append({"utterance": utterance, **record})
    simulated = make_corpus(cuts, corpus.left_out)
    write_csv(out / DRAWS_FILE, pd.DataFrame(rows).sort_values("utterance"))
    if kaldi:
        write_kaldi_directory(simulated, out)
    simulated.write(out)
    return simulated


def _audio_path(out: Path, utterance: str) -> Path:
    name = "".join(c if c.isalnum() else quote(c, safe="") for c in utterance)
    return out / AUDIO / f"{name}.wav"


def _check_targets(
    corpus: Corpus, utterances: list[Utterance], out: Path, kaldi: bool, overwrite: bool
) -> None:
    audio = [_audio_path(out, each.id) for each in utterances]
    sources = {Path(each.origin[0]).resolve() for each in corpus.utterances if each.origin}
    if own := [path for path in audio if path.resolve() in sources]:
        raise InputError(
            f"{name_some(own, 2)} would replace its own source. Choose another folder."
        )
    if kaldi and (silent := [each.id for each in utterances if not each.words]):
        raise InputError(f"Kaldi needs the words of {name_some(silent)}. Give a table with `text`.")
    listings = [out / name for name in (CUTS_FILE, LEFT_OUT_FILE, DRAWS_FILE, *KALDI_FILES)]
    if not (out / DRAWS_FILE).exists() and (other := [path for path in listings if path.exists()]):
        raise InputError(f"{other[0]} describes another corpus. Choose another folder.")
    refuse_leftovers(visible_files(out / AUDIO), audio)
    refuse_to_replace([*listings, *audio], overwrite)


def _cut(source: Cut, path: Path, info: AudioInfo, record: dict[str, str | float]) -> Cut:
    (said,), fields = source.supervisions, fields_of(source)
    kept = {name: fields.get(name) for name in _KEPT_FIELDS} | {"simulation": record}
    speaker = str(said.speaker or source.id)
    return make_cut(Clip(source.id, path, said.text or "", speaker, said.gender, fields=kept), info)
