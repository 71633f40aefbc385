"""The synthetic demo corpus, written once in the layout of a real one and read by its reader."""

import hashlib
import importlib
from enum import Enum
from numbers import Integral
from pathlib import Path
from types import ModuleType

from filelock import FileLock

from lombard.corpora.corpus import SYNTHETIC_MARK, Corpus
from lombard.errors import InputError
from lombard.files import absolute, read_text, writing
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS

MAX_SPEAKERS = 1000
MAX_SENTENCES = 1000
MAX_PAIRS = 100_000
MAX_SEED = 2**64 - 1

_COUNT = "cuts.txt"
_NOTICE = (
    "This corpus is synthetic. A formant synthesiser made every recording, and no person speaks "
    "in it.\nIt only borrows a real corpus's layout, and results on it are not results on speech.\n"
)


class DemoForm(Enum):
    grid = "grid"
    audiovisual = "audiovisual"
    speecon = "speecon"
    distant = "distant"


def prepare_demo(
    root: Path,
    speakers: int | None = None,
    sentences: int | None = None,
    seed: int = 0,
    form: DemoForm = DemoForm.grid,
) -> Corpus:
    """Return `sentences` sentences by each of `speakers` voices, in each style or session.

    The recordings are written once, to a folder of `root` that is named after the arguments and
    the synthesiser's source. That folder is either whole or absent.
    """
    writer = importlib.import_module(f"{__package__}.{form.name}")  # They are slow to import.
    speakers = writer.SPEAKERS if speakers is None else speakers
    sentences = writer.SENTENCES if sentences is None else sentences
    _check_size(speakers, sentences, seed)
    folder = absolute(root) / f"{form.name}-{speakers}x{sentences}-seed{seed}-{_source_digest()}"
    if not folder.is_dir():
        with writing(f"the demo corpus under {root}"):
            _write_once(folder, writer, speakers, sentences, seed)
    return _read(folder, writer)


def _read(folder: Path, form: ModuleType) -> Corpus:
    damaged = InputError(
        f"Files of the demo corpus in {folder} were changed or removed. Delete that folder, and "
        "it will be made again."
    )
    try:
        corpus, count = form.read(folder), read_text(folder / _COUNT)
    except InputError as error:  # Its remedy would be to download the real corpus.
        raise damaged from error
    if not corpus.synthetic or str(len(corpus.cuts)) != count:
        raise damaged
    return corpus


def _check_size(speakers: int, sentences: int, seed: int) -> None:
    for name, value, least, most in (
        ("speakers", speakers, 1, MAX_SPEAKERS),
        ("sentences", sentences, 1, MAX_SENTENCES),
        ("seed", seed, 0, MAX_SEED),
    ):
        if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:
            raise InputError(
                f"The demo corpus cannot have {name}={value!r}. Give a whole number from {least} "
                f"to {most}."
            )
    if speakers * sentences > MAX_PAIRS:
        raise InputError(
            f"The demo corpus holds at most {MAX_PAIRS} sentences in all, not {speakers} x "
            f"{sentences}. Ask for fewer speakers or sentences."
        )


def _source_digest() -> str:
    digest = hashlib.sha256(repr((GRID_SLOTS, GRID_LEXICON)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _write_once(folder: Path, form: ModuleType, speakers: int, sentences: int, seed: int) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.is_dir():
            return
        # What a killed writer left here has the same names, so all of it is overwritten.
        partial = folder.with_name(f".partial-{folder.name}")
        (partial / form.MARKED).mkdir(parents=True, exist_ok=True)
        (partial / form.MARKED / SYNTHETIC_MARK).write_text(_NOTICE, encoding="utf-8")
        form.write(partial, speakers, sentences, seed)
        (partial / _COUNT).write_text(str(len(form.read(partial).cuts)), encoding="utf-8")
        partial.rename(folder)
