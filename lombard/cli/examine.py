"""`lombard analyze` and `lombard audit`. Each imports its work when called."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from lombard.cli.options import Device, Encoding, Overwrite, one_or_all
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING


def analyze(
    source: Annotated[Path, typer.Argument(help="A table, a manifest, or Lombard Grid's folder.")],
    out: Annotated[Path, typer.Argument(help="The folder for tables, page and profile.")],
    channel: Annotated[
        str | None, typer.Option(help="The microphone, if there are several.")
    ] = None,
    lexicon: Annotated[str | None, typer.Option(help="For our alignments.")] = None,
    vowels: Annotated[str | None, typer.Option(help="The phones that are, as a pattern.")] = None,
    realign: Annotated[bool, typer.Option(help="Use our alignments, not the corpus's.")] = False,
    overwrite: Overwrite = False,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Measure the Lombard effect of each speaker, and fit a profile for synthesis."""
    from rich.console import Console

    from lombard.report.effect_page import effect_table
    from lombard.report.terminal import print_table
    from lombard.report.wording import printable, speech_label
    from lombard.study.analysing import VOWELS, analyse_corpus

    found = analyse_corpus(
        source,
        out,
        channel=channel,
        lexicon=lexicon,
        vowels=vowels or VOWELS,
        realign=realign,
        encoding=encoding,
        overwrite=overwrite,
    )
    print_table(effect_table(found.summary), speech_label(found.synthetic), Console())
    print(*map(printable, found.notes), f"Report: {out / 'report.html'}", sep="\n")


def audit(
    recogniser: Annotated[
        str, typer.Argument(help="A recogniser's folder, owner/model, or module:function.")
    ],
    source: Annotated[Path, typer.Argument(help="Clean speech: a table, a manifest or GRID.")],
    out: Annotated[Path, typer.Argument(help="A new folder for the results.")],
    snr: Annotated[list[float] | None, typer.Option(help="By default -6, 0, 6 and 12.")] = None,
    noise: Annotated[list[str] | None, typer.Option(help="By default speech-shaped.")] = None,
    rooms: Annotated[list[str] | None, typer.Option(help="By default synthetic offices.")] = None,
    real: Annotated[Path | None, typer.Option(help="Real noisy speech, like SOURCE.")] = None,
    real_snr: Annotated[float | None, typer.Option(help="Its SNR in dB(A), if known.")] = None,
    profile: Annotated[str | None, typer.Option(help="From `lombard analyze`.")] = None,
    noise_level: Annotated[float, typer.Option(help="dB SPL that the speakers react to.")] = 80.0,
    test_list: Annotated[str | None, typer.Option(help="The utterances to test on.")] = None,
    most: Annotated[int, typer.Option(help="Sentences in each condition.")] = 200,
    language: Annotated[str, typer.Option(help="For numbers, and for Whisper.")] = "en",
    seed: int = 0,
    resume: Annotated[bool, typer.Option(help="Go on from a stopped audit.")] = False,
    device: Device = "cpu",
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Test any recogniser in noise, rooms and Lombard speech, and against real recordings."""
    from rich.console import Console

    from lombard.cli.recognition import require_device
    from lombard.corpora.sources import open_corpus
    from lombard.report.terminal import print_summary
    from lombard.study.audit import auditing
    from lombard.study.audit.listeners import open_listener
    from lombard.study.audit.simulations import AuditOptions
    from lombard.study.conditions import SPEECH_SHAPED

    if real is None and real_snr is not None:
        raise InputError("`--real-snr` is that of `--real`. Give both, or neither.")
    if real is not None and not noise:
        raise InputError("To simulate `--real`, give a recording of its noise with `--noise`.")
    options = AuditOptions(
        one_or_all(noise) or SPEECH_SHAPED,
        one_or_all(rooms),
        lombard_profile=profile,
        seed=seed,
        snrs=snr or AuditOptions().snrs,
        noise_level=noise_level,
        real_snr=real_snr,
        most_utterances=most,
        language=language,
    )
    require_device(device)
    clean = open_corpus(source, encoding, test_list)
    noisy = None if real is None else open_corpus(real, encoding)
    listener, command = (
        open_listener(recogniser, language, device),
        shlex.join(["lombard", *sys.argv[1:]]),
    )
    for run in auditing.audit(listener, clean, out, options, noisy, command, resume):
        print_summary(run, Console())
        print(f"Report: {run.folder / 'report.html'}")
