"""Kaldi data directories.

Lhotse's importer wants one sampling rate in advance, runs the commands in `wav.scp` unasked, and
drops the recordings that it cannot read.
"""

import io
import math
import subprocess
import unicodedata
from pathlib import Path

import soundfile
from lhotse import AudioSource

from lombard.acoustics.audio import AudioInfo, audio_info
from lombard.corpora.clips import Clip, make_corpus, make_cut
from lombard.corpora.corpus import Corpus
from lombard.corpora.files import listed_file
from lombard.corpora.genders import parse_gender
from lombard.corpora.problems import refuse, try_each
from lombard.errors import InputError, name_some
from lombard.files import read_text
from lombard.language.text import split_words
from lombard.units import Seconds

NO_TRANSCRIPT = "it has no transcript"


def require_permission(commands: list[str], path: Path, allow_commands: bool) -> None:
    """Refuse a manifest that would run programs or fetch addresses, unless the user agreed."""
    if commands and not allow_commands:
        raise InputError(
            f"{path} gets its audio from commands or addresses, such as "
            f"{name_some(map(repr, commands), 1)}. If you trust it, set "
            "`corpus.allow_commands=true`; otherwise give it audio files."
        )


def read_kaldi_directory(folder: Path, encoding: str, allow_commands: bool) -> Corpus:
    """Read `wav.scp` and `text`, and `segments`, `utt2spk` and `spk2gender` where present."""
    scp = folder / "wav.scp"
    recordings, texts = _read_mapping(scp, encoding), _read_mapping(folder / "text", encoding)
    segments, speakers, genders = (
        _read_mapping(folder / name, encoding) if (folder / name).exists() else None
        for name in ("segments", "utt2spk", "spk2gender")
    )
    require_permission([r for r in recordings.values() if r.endswith("|")], scp, allow_commands)
    listing = "wav.scp" if segments is None else "segments"
    if segments is None:
        segments = {name: f"{name} 0 -1" for name in recordings}
    probed = dict(
        zip(
            recordings, try_each(lambda entry: _probe(entry, scp), recordings.values()), strict=True
        )
    )

    problems = [f"{name} is in text but not in {listing}" for name in texts if name not in segments]
    cuts, left_out = [], {}
    for name, segment in segments.items():
        if not split_words(texts.get(name, "")):
            left_out[name] = NO_TRANSCRIPT
            continue
        try:
            recording, start, end, channel = _parse_segment(segment)
            found = probed.get(recording) or InputError(f"{recording} is not in wav.scp")
            if isinstance(found, InputError):
                raise InputError(str(found))
            speaker = name if speakers is None else speakers.get(name, "")
            if len(speaker.split()) != 1:
                raise InputError("utt2spk does not give it one speaker")
            gender = parse_gender((genders or {}).get(speaker, "")) or None
            path, info, source = found
            text = " ".join(texts[name].split())
            clip = Clip(name, path, text, speaker, gender, start, end, channel)
            cuts.append(make_cut(clip, info, source))
        except InputError as error:
            problems.append(f"{name}: {error}")
    refuse(f"The Kaldi directory {folder} cannot be used", problems, "Correct these entries.")
    return make_corpus(cuts, left_out)


def _read_mapping(path: Path, encoding: str) -> dict[str, str]:
    mapping: dict[str, str] = {}
    problems = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), start=1):
        if parts := unicodedata.normalize("NFC", line).strip().split(maxsplit=1):
            if parts[0] in mapping:
                problems.append(f"line {number}: {parts[0]} is there already")
            mapping[parts[0]] = parts[1] if len(parts) > 1 else ""
    refuse(f"{path} repeats itself", problems, "Give each name one line.")
    return mapping


def _parse_segment(segment: str) -> tuple[str, Seconds, Seconds | None, int]:
    """As in Kaldi, an end of -1 is the end of the file, and the channel is 0 unless given."""
    try:
        recording, start, end, *channel = segment.split()
        if 0 <= float(start) < math.inf and math.isfinite(float(end)) and len(channel) <= 1:
            until = None if float(end) == -1 else float(end)
            return recording, float(start), until, int(channel[0]) if channel else 0
    except ValueError:
        pass
    raise InputError(f"its segment, {segment!r}, is not `recording start end` in seconds")


def _probe(entry: str, scp: Path) -> tuple[Path, AudioInfo, AudioSource | None]:
    if not entry.endswith("|"):
        path = listed_file(entry, scp)
        return path, audio_info(path), None
    command = entry.removesuffix("|").strip()
    run = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if run.returncode:
        raise InputError(
            f"`{command}` failed: {run.stderr.decode(errors='replace').strip()[-200:]}"
        )
    try:
        # A header written to a pipe need not give the length.
        samples, rate = soundfile.read(io.BytesIO(run.stdout), dtype="int16", always_2d=True)
    except soundfile.SoundFileError as error:
        raise InputError(f"`{command}` does not write audio") from error
    info = AudioInfo(sampling_rate=rate, num_samples=len(samples), num_channels=samples.shape[1])
    source = AudioSource(type="command", channels=list(range(info.num_channels)), source=command)
    return Path("the command's output"), info, source
