"""The `lombard` command. Each imports its work when called, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal

import typer

from lombard import __version__
from lombard.cli import room
from lombard.cli.examine import analyze, audit
from lombard.cli.options import Device, Encoding, Overwrite
from lombard.cli.simulate import simulate
from lombard.errors import InputError, WorkerError, WriteError
from lombard.files import DEFAULT_ENCODING, refuse_to_replace

app = typer.Typer(
    help="How will a speech recogniser do in real noise and rooms?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(room.app, name="room")
for command in (simulate, analyze, audit):
    app.command()(command)

Model = Annotated[Path, typer.Argument(help="A folder under a run's models/.")]
Files = Annotated[list[Path], typer.Argument(help="Sound or video files of one utterance each.")]
Lexicon = Annotated[str | None, typer.Option(help="Pronunciations to add, or to replace.")]
FaceModel = Annotated[str | None, typer.Option(help="dlib's 68-point model, to find lips.")]


_RESUMING = {
    "train": ["The same command goes on from what was finished."],
    "audit": ["With `--resume`, the same command goes on from what was finished."],
}


class TimingFormat(Enum):
    textgrid = "textgrid"
    ctm = "ctm"


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    # The libraries hold a million objects, and searching them for garbage would take two seconds.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        if arguments == ["--version"]:
            print(f"lombard {__version__}")
        elif arguments[:1] == ["train"]:
            from lombard.cli.train import train

            train(arguments[1:])
        else:
            app(arguments, prog_name="lombard")
    except (InputError, WorkerError, OSError) as error:
        resuming = _RESUMING.get(arguments[0], ()) if isinstance(error, WriteError) else ()
        print(f"Error: {error}", *resuming, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as stop:  # Typer ends every command so.
        if stop.code:
            raise
    except KeyboardInterrupt:
        print("Stopped.", *_RESUMING.get(arguments[0], ()), file=sys.stderr)
        sys.exit(130)


@app.command("train")
def train_help() -> None:
    """Run a study: `lombard train +experiment=NAME [setting=value ...]`."""
    main(["train", "--help"])


@app.command()
def prepare(
    corpus: Annotated[
        str, typer.Argument(help="lombard_grid, grid, speecon, jnas, table, manifest or demo.")
    ],
    root: Annotated[Path, typer.Argument(help="The corpus; for demo, where to put its audio.")],
    out: Annotated[Path, typer.Argument(help="The folder for cuts.jsonl.gz.")],
    test_list: Annotated[str | None, typer.Option(help="The utterances to test on.")] = None,
    download: Annotated[bool, typer.Option(help="lombard_grid: fetch what is missing.")] = False,
    genders: Annotated[str | None, typer.Option(help="lombard_grid: a table of genders.")] = None,
    trim: Annotated[bool, typer.Option(help="grid: cut to the words ±200 ms.")] = False,
    allow_commands: Annotated[bool, typer.Option(help="manifest: run its pipes.")] = False,
    byte_order: Annotated[
        Literal["big", "little"] | None, typer.Option(help="jnas: of bare files.")
    ] = None,
    overwrite: Overwrite = False,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Check every recording of a corpus, and write it as a Lhotse manifest."""
    from lombard.acoustics.audio import ByteOrder
    from lombard.corpora.corpus import CUTS_FILE
    from lombard.corpora.sources import CorpusName, CorpusSource, prepare_corpus
    from lombard.report.wording import printable, speech_label

    if corpus not in CorpusName.__members__:
        raise InputError(
            f"There is no corpus `{corpus}`. Choose from: {', '.join(CorpusName.__members__)}."
        )
    refuse_to_replace([out / CUTS_FILE], overwrite)
    source = CorpusSource(
        CorpusName[corpus],
        None if corpus == CorpusName.demo.name else str(root),
        test_list,
        download=download,
        genders=genders,
        trim=trim,
        allow_commands=allow_commands,
        byte_order=byte_order and ByteOrder[byte_order],
    )
    prepared = prepare_corpus(source, demo_root=root, encoding=encoding)
    prepared.write(out)
    for name, reason in prepared.left_out.items():
        print(printable(f"Left out {name}: {reason}"))
    print(
        f"{len(prepared.cuts):,} cuts of {speech_label(prepared.synthetic)} are in "
        f"{out / CUTS_FILE}; {len(prepared.left_out)} left out."
    )


@app.command()
def transcribe(
    model: Model,
    files: Files,
    grammar: Annotated[Path | None, typer.Option(help="Patterns, in place of the model's.")] = None,
    language_model: Annotated[Path | None, typer.Option(help="An ARPA file, likewise.")] = None,
    lexicon: Lexicon = None,
    encoding: Encoding = DEFAULT_ENCODING,
    device: Device = "cpu",
    face_model: FaceModel = None,
) -> None:
    """Print each file's name, a tab, and the words recognised in it."""
    from lombard.cli.recognition import transcribe

    transcribe(model, files, grammar, language_model, lexicon, encoding, device, face_model)


@app.command()
def align(
    model: Model,
    files: Files,
    text: Annotated[
        str | None,
        typer.Option(help="What is said. By default, the .txt or .lab beside each file."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder. Without it, CTM is printed.")] = None,
    format: Annotated[
        TimingFormat | None, typer.Option(help="textgrid, if there is a folder.")
    ] = None,
    overwrite: Overwrite = False,
    lexicon: Lexicon = None,
    encoding: Encoding = DEFAULT_ENCODING,
    device: Device = "cpu",
    face_model: FaceModel = None,
) -> None:
    """Find when each word and phone of a known text is said."""
    from lombard.cli.recognition import align

    textgrid = format is TimingFormat.textgrid or (format is None and out is not None)
    align(model, files, text, out, textgrid, overwrite, lexicon, encoding, device, face_model)


@app.command()
def lm(
    text: Annotated[Path, typer.Argument(help="One sentence a line.")],
    out: Annotated[Path, typer.Argument(help="An ARPA file, or its .gz.")],
    order: int = 3,
    words: Annotated[int, typer.Option(help="Keep this many of the commonest.")] = 20_000,
    japanese: Annotated[bool, typer.Option(help="Split the text into words first.")] = False,
    overwrite: Overwrite = False,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Build an n-gram language model."""
    from lombard.language.ngram_files import ngrams_of_text

    refuse_to_replace([out], overwrite)
    model = ngrams_of_text(text, encoding, japanese, order, words)
    model.write(out)
    print(f"{len(model.words):,} words and {len(model.probabilities):,} n-grams are in {out}.")


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(help="A run, its shards, or runs to compare.")],
    out: Annotated[Path | None, typer.Option(help="Where to merge or compare several.")] = None,
    examples: Annotated[bool, typer.Option(help="Put speech and lip crops in the page.")] = True,
) -> None:
    """Write a run's page again, with its figures as PDF and its tables as CSV and LaTeX."""
    from rich.console import Console

    from lombard.report.build import REPORT_FILE, write_report
    from lombard.report.merge import merge_runs
    from lombard.report.run import RunInfo
    from lombard.report.side_by_side import compare_runs
    from lombard.report.terminal import print_summary

    if out is None and len(runs) > 1:
        raise InputError("Several runs give one new folder. Name it with `--out FOLDER`.")
    if out is not None and len({RunInfo.read(run).fingerprint for run in runs}) > 1:
        print(f"These are different studies, so they are compared: {compare_runs(runs, out)}")
        return
    if out is not None:
        merge_runs(runs, out)
    print_summary(write_report(out or runs[0], exports=True, examples=examples), Console())
    print(f"Report: {(out or runs[0]) / REPORT_FILE}")
