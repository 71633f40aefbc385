"""A saved recogniser: a folder with recogniser.json and parameters.safetensors, and no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from lombard import __version__
from lombard.errors import InputError
from lombard.features.streams import Streams
from lombard.files import read_text, require_format, write_file
from lombard.language.grammar import Grammar
from lombard.language.lexicon import Lexicon
from lombard.language.ngram import read_arpa
from lombard.models.dictation.beam_search import BeamOptions, Dictation
from lombard.search.decode import Search
from lombard.training.parameters import system_of, tensors_of
from lombard.training.recogniser import AcousticModel, Recogniser

FORMAT_VERSION = 1
DESCRIPTION_FILE = "recogniser.json"
PARAMETERS_FILE = "parameters.safetensors"
NGRAM_FILE = "language_model.arpa.gz"

_RESTORE = "Copy the whole folder again, or run the study again to write it afresh."


def save_recogniser(recogniser: Recogniser, folder: Path | str) -> None:
    folder = Path(folder)
    save_system(recogniser.system, folder / PARAMETERS_FILE)
    write_description(
        folder,
        recogniser.streams,
        recogniser.lexicon,
        recogniser.grammar,
        recogniser.grammar_weight,
        recogniser.synthetic,
    )


def load_recogniser(
    folder: Path | str, device: torch.device | str = "cpu", search: Search = Search.builtin
) -> Recogniser:
    """Open a recogniser's folder, or a run's folder if that holds exactly one."""
    folder = _recogniser_folder(Path(folder))
    path = folder / DESCRIPTION_FILE
    system = load_system(folder / PARAMETERS_FILE).to(torch.device(device))
    try:
        stored = json.loads(read_text(path))
        require_format(path, stored["format_version"], FORMAT_VERSION)
        if stored["parameters"] != _metadata(folder / PARAMETERS_FILE)["checksum"]:
            raise InputError(f"The two files in {folder} are of different recognisers. {_RESTORE}")
        if stored["front_end_checksum"] != _front_end_checksum(stored):
            raise InputError(f"The front end in {path} has changed since training. {_RESTORE}")
        streams = Streams.from_json(stored["front_end"])
        lexicon = {word: tuple(map(tuple, ways)) for word, ways in stored["lexicon"].items()}
        grammar, weight = _stored_grammar(folder, stored["grammar"]), stored["grammar_weight"]
        if missing := set(grammar.words) - set(lexicon):
            raise KeyError(min(missing))
        return Recogniser(system, lexicon, grammar, streams, weight, stored["synthetic"], search)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}). {_RESTORE}") from error


def write_description(
    folder: Path,
    streams: Streams,
    lexicon: Lexicon,
    grammar: Grammar | Dictation,
    grammar_weight: float,
    synthetic: bool,
) -> None:
    """Make a recogniser of a folder that already holds the parameters."""
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": f"lombard {__version__}",
        "parameters": _metadata(folder / PARAMETERS_FILE)["checksum"],
        "synthetic": synthetic,
        "front_end": streams.to_json(),
        "grammar_weight": grammar_weight,
        "lexicon": lexicon,
        "grammar": _store_grammar(folder, grammar),
    }
    description["front_end_checksum"] = _front_end_checksum(description)
    write_file(folder / DESCRIPTION_FILE, json.dumps(description) + "\n")


def save_system(system: AcousticModel, path: Path, record: Mapping[str, Any] | None = None) -> None:
    """Write the parameters, and any `record` of their training that JSON can hold."""
    named = tensors_of(system)
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in named.items()}
    metadata = {
        "format_version": FORMAT_VERSION,
        "phones": system.phones,
        "checksum": _checksum(tensors, system.phones),
        "record": record or {},
    }
    write_file(path, safetensors.torch.save(tensors, {"lombard": json.dumps(metadata)}))


def load_system(path: Path) -> AcousticModel:
    metadata = _metadata(path)
    tensors, phones = safetensors.torch.load(path.read_bytes()), tuple(metadata["phones"])
    # Kernels follow the sizes in the file without checking them.
    if _checksum(tensors, phones) != metadata["checksum"]:
        raise InputError(f"{path} has changed since it was written. {_RESTORE}")
    return system_of(tensors, phones)


def read_record(path: Path) -> dict[str, Any]:
    """What `save_system` was given as a record, without reading the parameters."""
    return _metadata(path)["record"]


def _store_grammar(folder: Path, grammar: Grammar | Dictation) -> dict[str, Any]:
    if isinstance(grammar, Grammar):
        return grammar.to_json()
    grammar.model.write(folder / NGRAM_FILE)
    return {"beam": asdict(grammar.beam)}


def _stored_grammar(folder: Path, stored: dict[str, Any]) -> Grammar | Dictation:
    if "beam" not in stored:
        return Grammar.from_json(stored)
    return Dictation(read_arpa(folder / NGRAM_FILE), BeamOptions(**stored["beam"]))


def _metadata(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()["lombard"])
        require_format(path, metadata["format_version"], FORMAT_VERSION)
        return {name: metadata[name] for name in ("phones", "checksum", "record")}
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} as parameters ({error}). {_RESTORE}") from error


def _checksum(tensors: Mapping[str, Tensor], phones: tuple[str, ...]) -> str:
    digest = hashlib.sha256(json.dumps(phones).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.numpy().dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


def _front_end_checksum(description: Mapping[str, Any]) -> str:
    """Other frames than those of training would give wrong words, and no error."""
    stored = sorted(description["front_end"].items())
    values = [value if isinstance(value, str) else float(value) for _, value in stored]
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def _recogniser_folder(given: Path) -> Path:
    if given.is_file() and given.name in (DESCRIPTION_FILE, PARAMETERS_FILE):
        return given.parent
    if (given / DESCRIPTION_FILE).is_file():
        return given
    patterns = (f"*/{DESCRIPTION_FILE}", f"models/*/{DESCRIPTION_FILE}")
    found = sorted(path.parent for pattern in patterns for path in given.glob(pattern))
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{given} holds {len(found)} recognisers. Name one, such as {found[0]}.")
    raise InputError(f"{given} is not a recogniser. Name a folder under a run's models/.")
