"""Writing a corpus of whole files as a Kaldi data directory."""

import re
from collections import defaultdict
from pathlib import Path

from lombard.corpora.corpus import Corpus
from lombard.errors import InputError
from lombard.files import write_file

KALDI_FILES = ("wav.scp", "text", "utt2spk", "spk2utt", "spk2gender")


def write_kaldi_directory(corpus: Corpus, folder: Path) -> None:
    """Ids start with their speaker, so that Kaldi finds utterances and speakers in one order."""
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    spoken = defaultdict(list)
    for each in corpus.utterances:
        speaker = _token(each.speaker)
        # The separator sorts before anything in a token, as Kaldi's check of the order needs.
        name = f"{speaker}!{_token(each.id)}"
        if each.origin is None or name in tables["text"]:
            raise InputError(f"{each.id} has no file, or no name of its own in Kaldi. Rename it.")
        tables["wav.scp"][name], tables["text"][name] = each.origin[0], " ".join(each.words)
        tables["utt2spk"][name], tables["spk2gender"][speaker] = speaker, each.gender or ""
        spoken[speaker].append(name)
    tables["spk2utt"] = {speaker: " ".join(sorted(names)) for speaker, names in spoken.items()}
    if not set(tables["spk2gender"].values()) <= {"f", "m"}:
        del tables["spk2gender"]
    for file, table in tables.items():
        write_file(
            folder / file, "".join(f"{key} {value}\n" for key, value in sorted(table.items()))
        )


def _token(name: str) -> str:
    return re.sub(r"[\s\x00-!]", "_", name)
