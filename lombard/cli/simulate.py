"""`lombard simulate`: its options, as a condition."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from lombard.cli.options import Encoding, Overwrite, one_or_all
from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING

_ONLY_CONDITION = "simulated"


def simulate(
    source: Annotated[Path, typer.Argument(help="A table, a manifest, or sound files' folder.")],
    out: Annotated[Path, typer.Argument(help="The folder for the audio and its manifest.")],
    rooms: Annotated[list[str] | None, typer.Option(help="Responses, or `corpus`.")] = None,
    synthetic: Annotated[int, typer.Option(help="Use this many imitations of them.")] = 0,
    per: Annotated[
        Literal["utterance", "session", "speaker"], typer.Option(help="What shares a response.")
    ] = "utterance",
    noise: Annotated[
        list[str] | None, typer.Option(help="Recordings, `speech_shaped`, `corpus` or `session`.")
    ] = None,
    snr: Annotated[
        list[str] | None,
        typer.Option(help="Mean dB(A); or noisy speech or `corpus`, to match."),
    ] = None,
    spread: Annotated[float, typer.Option(help="The standard deviation around that mean.")] = 0.0,
    lombard: Annotated[
        float | None, typer.Option(help="Raise the voices as in noise of this many dB SPL.")
    ] = None,
    profile: Annotated[str | None, typer.Option(help="How, from `lombard analyze`.")] = None,
    channel: Annotated[str | None, typer.Option(help="The corpus's channel to start from.")] = None,
    like: Annotated[
        str | None, typer.Option(help="The channel whose noise and rooms `corpus` means.")
    ] = None,
    conditions: Annotated[
        Path | None, typer.Option(help="A YAML file of conditions; its last one is made.")
    ] = None,
    format: Literal["lhotse", "kaldi"] = "lhotse",
    rate: Annotated[int | None, typer.Option(help="By default the corpus's own.")] = None,
    seed: int = 0,
    overwrite: Overwrite = False,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Put clean speech in rooms and noise, and write it as a new corpus."""
    from lombard.corpora.sources import open_corpus
    from lombard.report.wording import speech_label
    from lombard.study.conditions import (
        SPEECH_SHAPED,
        Condition,
        LombardChoice,
        NoiseChoice,
        Per,
        RoomChoice,
        Selection,
        Surroundings,
    )
    from lombard.study.configuration import load_conditions
    from lombard.study.simulation import simulate_corpus

    surroundings = Surroundings(
        one_or_all(noise) or SPEECH_SHAPED, one_or_all(rooms), seed=seed, lombard_profile=profile
    )
    if conditions is not None:
        if (
            synthetic
            or per != "utterance"
            or snr
            or spread
            or channel
            or like
            or lombard is not None
        ):
            raise InputError(
                "With `--conditions`, only --rooms, --noise and --profile add to the file."
            )
        named = load_conditions(conditions, encoding)
    else:
        if (
            not (rooms or snr or lombard is not None)
            or (snr is None and (noise or spread))
            or (synthetic and not rooms)
        ):
            raise InputError("Give any of `--rooms`, `--noise` with `--snr`, and `--lombard`.")
        lender, only = Selection(channel=like), Condition(channel=channel)
        if lombard is not None:
            only.lombard = LombardChoice(lombard)
        if rooms:
            only.rooms = RoomChoice(recorded_with=lender, synthetic=synthetic, per=Per[per])
        if snr is not None:
            only.noise = NoiseChoice(recorded_with=lender, snr=one_or_all(snr), spread=spread)
        fitted = only.noise is not None and not isinstance(only.noise.snr, float)
        borrows = {"corpus", "session"} & {*(rooms or ()), *(noise or ()), *(snr or ())}
        for option, idle in (
            ("--per", per != "utterance" and not rooms),
            ("--spread", spread and fitted),
            ("--profile", profile and lombard is None),
            ("--like", like and not borrows),
        ):
            if idle:
                raise InputError(f"`{option}` has no effect with these options. Remove it.")
        named = {_ONLY_CONDITION: only}
    corpus, kaldi = open_corpus(source, encoding), format == "kaldi"
    made = simulate_corpus(
        corpus, named, list(named)[-1], out, surroundings, rate, kaldi, overwrite
    )
    print(f"{len(made.cuts):,} utterances of {speech_label(made.synthetic)} are in {out}.")
