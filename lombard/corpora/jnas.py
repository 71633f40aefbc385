"""JNAS: newspaper and balanced sentences, on a headset and a desktop microphone."""

import re
from pathlib import Path

from lombard.acoustics.audio import ByteOrder, Headerless
from lombard.acoustics.sound_files import AUDIO_SUFFIXES
from lombard.corpora.clips import Clip, make_corpus, make_cut, require_files
from lombard.corpora.corpus import Corpus
from lombard.corpora.problems import refuse
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, absolute, read_text, visible_files
from lombard.language.japanese import JAPANESE

_RATE = 16000
_CHANNELS = {"WAVES_HS": "headset", "WAVES_DT": "desktop"}
_TASKS = {"NP": "newspaper", "PB": "balanced"}
_HEADERLESS_SUFFIXES = (".ad", ".raw")


def prepare_jnas(
    root: Path, byte_order: ByteOrder | None = None, encoding: str = DEFAULT_ENCODING
) -> Corpus:
    """A cut for each microphone of each sentence. Headerless files need their `byte_order`."""
    files = list(visible_files(root := absolute(root)))
    texts = _transcripts(
        [file for file in files if file.name.upper().endswith("_KAN.TXT")], encoding
    )
    clips: dict[str, Clip] = {}
    left_out, repeats = {}, []
    for file in files:
        waves, speaker, kind = (part.upper() for part in ("", "", "", *file.parts)[-4:-1])
        bare = file.suffix.lower() in _HEADERLESS_SUFFIXES
        if waves not in _CHANNELS or kind not in _TASKS:
            continue
        if not bare and file.suffix.lower() not in AUDIO_SUFFIXES:
            continue
        if bare and byte_order is None:
            raise InputError(f"{file} has no header. Set `corpus.byte_order` to big or little.")
        sentence = re.sub(r"_(HS|DT)$", "", file.stem.upper())
        name = f"{speaker}_{sentence}_{waves[-2:]}"
        if not texts.get((speaker, sentence)):
            left_out[name] = "it has no transcript"
            continue
        fields = {
            "pair": f"{speaker}_{sentence}",
            "channel_name": _CHANNELS[waves],
            "task": _TASKS[kind],
        }
        fields |= {"byte_order": byte_order.name} if bare and byte_order else {}
        clip = Clip(name, file, texts[speaker, sentence], speaker, fields=fields)
        if clips.setdefault(name, clip) is not clip:
            repeats.append(f"{clips[name].path} and {file}")
    refuse("Some recordings are there twice", repeats, "Keep one edition under `corpus.root`.")
    if not clips:
        raise InputError(
            f"{root} holds no JNAS recording with a transcript, such as WAVES_HS/M001/NP/"
            "NM001001_HS.wav with Transcription/KANJI/NP/M001_KAN.txt. Check `corpus.root`."
        )
    infos = require_files(
        (c.path for c in clips.values()), byte_order and Headerless(_RATE, byte_order)
    )
    return make_corpus((make_cut(c, infos[c.path]) for c in clips.values()), left_out, JAPANESE)


def _transcripts(files: list[Path], encoding: str) -> dict[tuple[str, str], str]:
    """By speaker and sentence."""
    texts: dict[tuple[str, str], str] = {}
    conflicts = []
    for file in files:
        for line in read_text(file, encoding).split("\n"):
            if fields := line.split():
                key, text = (file.stem.upper()[:-4], fields[0].upper()), " ".join(fields[1:])
                if texts.setdefault(key, text) != text:
                    conflicts.append(f"{file}: {fields[0]}")
    refuse("Some sentences have two transcripts", conflicts, "Keep one of each.")
    return texts
