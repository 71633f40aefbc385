"""One way to name any corpus, and to read it."""

from dataclasses import MISSING, dataclass, field, fields
from enum import Enum
from pathlib import Path

from lombard.acoustics.audio import ByteOrder
from lombard.corpora.corpus import Corpus, with_fields
from lombard.corpora.demo.corpus import DemoForm, prepare_demo
from lombard.corpora.download import FRONT_VIDEO, SIDE_VIDEO, SPEECH, download_lombard_grid
from lombard.corpora.grid import is_grid, prepare_grid
from lombard.corpora.jnas import prepare_jnas
from lombard.corpora.lombard_grid import View, corpus_folder, prepare_lombard_grid
from lombard.corpora.manifest import prepare_manifest
from lombard.corpora.manifest_files import SUFFIXES
from lombard.corpora.measure import measure_corpus
from lombard.corpora.recordings import prepare_recordings
from lombard.corpora.speecon import SpeeconOptions, prepare_speecon
from lombard.corpora.splits import apply_test_list
from lombard.corpora.spreadsheet import WORKBOOKS
from lombard.corpora.table import prepare_table
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, absolute

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
_MEASURING_RATE = 16000


class CorpusName(Enum):
    demo = "demo"
    lombard_grid = "lombard_grid"
    grid = "grid"
    speecon = "speecon"
    jnas = "jnas"
    table = "table"
    manifest = "manifest"


# The one corpus to which each of these settings means something.
_OWNERS = {
    "speakers": CorpusName.demo,
    "sentences": CorpusName.demo,
    "download": CorpusName.lombard_grid,
    "genders": CorpusName.lombard_grid,
    "view": CorpusName.lombard_grid,
    "trim": CorpusName.grid,
    "byte_order": CorpusName.jnas,
    "speecon": CorpusName.speecon,
    "allow_commands": CorpusName.manifest,
}


@dataclass
class CorpusSource:
    name: CorpusName = CorpusName.demo
    root: str | None = None  # A folder, or the table or manifest; by default `data/NAME`.
    test_list: str | None = None
    encoding: str | None = None  # Of its own text files, if not the study's.
    synthetic: bool = False  # Says so on every output, for speech that is not real.
    speakers: int | None = None
    sentences: int | None = None
    download: bool = False
    genders: str | None = None
    view: View = View.front
    trim: bool = False
    allow_commands: bool = False
    byte_order: ByteOrder | None = None
    speecon: SpeeconOptions = field(default_factory=SpeeconOptions)

    def __post_init__(self) -> None:
        for each in fields(self):
            owner = _OWNERS.get(each.name, self.name)
            default = each.default if each.default_factory is MISSING else each.default_factory()
            if owner is not self.name and getattr(self, each.name) != default:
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
    demo_form: DemoForm = DemoForm.grid,
    video: bool = False,
) -> Corpus:
    """Read the corpus, split it by its test list if it has one, and check and measure its audio.

    `video` says that the videos will be used too.
    """
    root = absolute(source.root or Path("data", source.name.name))
    encoding = source.encoding or encoding
    match source.name:
        case CorpusName.demo:
            corpus = prepare_demo(demo_root, source.speakers, source.sentences, form=demo_form)
        case CorpusName.lombard_grid:
            if source.download:
                view = FRONT_VIDEO if source.view is View.front else SIDE_VIDEO
                download_lombard_grid(root, SPEECH + (view,) * video)
            genders = absolute(source.genders) if source.genders else None
            corpus = prepare_lombard_grid(root, genders, encoding, source.view)
        case CorpusName.grid:
            corpus = prepare_grid(root, source.trim, video)
        case CorpusName.speecon:
            corpus = prepare_speecon(root, source.speecon, encoding)
        case CorpusName.jnas:
            corpus = prepare_jnas(root, source.byte_order, encoding)
        case CorpusName.table:
            corpus = prepare_table(root, encoding)
        case CorpusName.manifest:
            corpus = prepare_manifest(root, encoding, source.allow_commands)
    if source.synthetic:
        corpus = corpus.with_cuts(with_fields(cut, synthetic=True) for cut in corpus.cuts)
    if source.test_list is not None:
        corpus = apply_test_list(corpus, absolute(source.test_list), encoding)
    return measure_corpus(corpus, sampling_rate)


def open_corpus(
    path: Path | str, encoding: str = DEFAULT_ENCODING, test_list: str | None = None
) -> Corpus:
    """Read and measure a table, a manifest, Lombard Grid, GRID or bare sound files."""
    path = absolute(path)
    listed = [each for each in path.glob("[!.]*") if _is_manifest(each)] if path.is_dir() else []
    if path.suffix.lower() in _TABLE_SUFFIXES:
        corpus = prepare_table(path, encoding)
    elif listed or _is_manifest(path):
        corpus = prepare_manifest(path, encoding, allow_commands=False)
    elif any((corpus_folder(path) / "audio").glob("s*_[lp]_??????.wav")):
        corpus = prepare_lombard_grid(path, encoding=encoding)
    elif is_grid(path):
        corpus = prepare_grid(path)
    else:
        corpus = prepare_recordings(path)
    if test_list is not None:
        corpus = apply_test_list(corpus, absolute(test_list), encoding)
    return measure_corpus(corpus, _MEASURING_RATE)


def _is_manifest(path: Path) -> bool:
    return path.name == "wav.scp" or path.name.endswith(SUFFIXES)
