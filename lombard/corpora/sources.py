"""One way to name any corpus, and to read it."""

from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path

from lombard.corpora.corpus import Corpus, with_fields
from lombard.corpora.demo.corpus import prepare_demo
from lombard.corpora.download import download_lombard_grid
from lombard.corpora.files import absolute
from lombard.corpora.grid import prepare_grid
from lombard.corpora.lombard_grid import prepare_lombard_grid
from lombard.corpora.manifest import prepare_manifest
from lombard.corpora.measure import measure_corpus
from lombard.corpora.splits import apply_test_list
from lombard.corpora.table import prepare_table
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING


class CorpusName(Enum):
    demo = "demo"
    lombard_grid = "lombard_grid"
    grid = "grid"
    table = "table"
    manifest = "manifest"


# The one corpus to which each of these settings means something.
_OWNERS = {
    "speakers": CorpusName.demo,
    "sentences": CorpusName.demo,
    "download": CorpusName.lombard_grid,
    "genders": CorpusName.lombard_grid,
    "trim": CorpusName.grid,
    "allow_commands": CorpusName.manifest,
}


@dataclass
class CorpusSource:
    name: CorpusName = CorpusName.demo
    root: str | None = None  # A folder, or the table or manifest; by default `data/NAME`.
    test_list: str | None = None
    synthetic: bool = False  # Says so on every output, for speech that is not real.
    speakers: int = 12
    sentences: int = 20
    download: bool = False
    genders: str | None = None
    trim: bool = False
    allow_commands: bool = False

    def __post_init__(self) -> None:
        for each in fields(self):
            owner = _OWNERS.get(each.name, self.name)
            if owner is not self.name and getattr(self, each.name) != each.default:
                raise InputError(
                    f"`corpus.{each.name}` is a setting of corpus={owner.name}, and the corpus is "
                    f"{self.name.name}. Remove it, or choose that corpus."
                )
        if self.name is CorpusName.demo and self.root is not None:
            # Whoever names a root means their own recordings, and must not get synthetic ones.
            raise InputError(
                f"`corpus.root` is {self.root}, but nothing says what is there. Add one of: "
                + ", ".join(f"corpus={name.name}" for name in CorpusName if name is not self.name)
                + "."
            )


def prepare_corpus(
    source: CorpusSource,
    demo_root: Path,
    encoding: str = DEFAULT_ENCODING,
    sampling_rate: int = 16000,
) -> Corpus:
    """Read the corpus, split it by its test list if it has one, and check and measure its audio."""
    root = absolute(source.root or Path("data", source.name.name))
    match source.name:
        case CorpusName.demo:
            corpus = prepare_demo(demo_root, source.speakers, source.sentences)
        case CorpusName.lombard_grid:
            if source.download:
                download_lombard_grid(root)
            genders = absolute(source.genders) if source.genders else None
            corpus = prepare_lombard_grid(root, genders, encoding)
        case CorpusName.grid:
            corpus = prepare_grid(root, source.trim)
        case CorpusName.table:
            corpus = prepare_table(root, encoding)
        case CorpusName.manifest:
            corpus = prepare_manifest(root, encoding, source.allow_commands)
    if source.synthetic:
        corpus = corpus.with_cuts(with_fields(cut, synthetic=True) for cut in corpus.cuts)
    if source.test_list is not None:
        corpus = apply_test_list(corpus, absolute(source.test_list), encoding)
    return measure_corpus(corpus, sampling_rate)
