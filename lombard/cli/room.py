"""`lombard room`: measure a room and imitate it. Each command imports its work when called."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from lombard.cli.options import Overwrite
from lombard.files import refuse_leftovers, refuse_to_replace, write_file

app = typer.Typer(help="Measure a room, and imitate it.", no_args_is_help=True)

ResponseFile = Annotated[Path, typer.Argument(help="An impulse response: a sound file, or SOFA.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def excite(
    kind: Literal["mls", "pink", "sweep", "tsp"],
    out: Annotated[Path, typer.Argument(help="A .wav file.")],
    rate: Annotated[int, typer.Option(help="In Hz.")] = 48000,
    seconds: Annotated[
        float | None, typer.Option(help="Of a period; longer than the decay.")
    ] = None,
    repeats: Annotated[int | None, typer.Option(help="Periods, which are averaged.")] = None,
    seed: Annotated[int, typer.Option(help="Of pink noise.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a signal to play in the room."""
    import torch

    from lombard.acoustics.audio import write_audio
    from lombard.acoustics.room.excitation import Excitation, make_excitation

    refuse_to_replace([out], overwrite)
    signal = make_excitation(Excitation[kind], rate, seconds, repeats, seed)
    write_audio(out, torch.from_numpy(signal), rate)
    print(f"{out} lasts {len(signal) / rate:.1f} s. Go on recording until the room is quiet.")


@app.command()
def identify(
    played: Annotated[
        Path, typer.Argument(help="The excitation, or speech on a close microphone.")
    ],
    recorded: Annotated[Path, typer.Argument(help="What the far microphone heard of it.")],
    out: Annotated[Path, typer.Argument(help="A .wav file, with a channel for each recorded.")],
    method: Annotated[
        Literal["frequency", "time", "lms"], typer.Option(help="Two kinds of correlation, or LMS.")
    ] = "frequency",
    taps: Annotated[int | None, typer.Option(help="The length; by default a second.")] = None,
    rate: Annotated[int | None, typer.Option(help="By default the lower of the two.")] = None,
    channel: Annotated[int | None, typer.Option(help="Of RECORDED; by default each.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Identify the room's impulse response."""
    import torch
    from torch.nn.utils.rnn import pad_sequence

    from lombard.acoustics.audio import write_audio
    from lombard.acoustics.room.identification import Method, identify_files
    from lombard.report.wording import printable

    refuse_to_replace([out], overwrite)
    found = identify_files(played, recorded, Method[method], taps, rate, channel=channel)
    channels = pad_sequence([torch.from_numpy(each.response.samples) for each in found])
    write_audio(out, channels, found[0].response.sampling_rate)
    for each in found:
        print(
            printable(each.response.name),
            f"{len(each.response.samples):,} taps, from {each.delay:.4f} s on; what they leave "
            f"unexplained is {each.fit:.1f} dB below the recording.",
            sep=": ",
        )


@app.command()
def measure(
    response: ResponseFile,
    channel: Annotated[int | None, typer.Option(help="From 0; by default the mean of all.")] = None,
    position: Annotated[int | None, typer.Option(help="In a SOFA file, likewise.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the first response's decay here.")] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Print T20, T30, EDT, C50, D50 and DRR, broadband and by octave."""
    from lombard.acoustics.room.measurement import measure_response
    from lombard.acoustics.room.response import read_responses
    from lombard.report.room import print_room, summarise_room

    refuse_to_replace([plot] if plot else [], overwrite)
    measured = [measure_response(each) for each in read_responses(response, channel, position)]
    if plot is not None:
        from lombard.report.decay import write_decay_figure

        write_decay_figure(measured[0], plot)
    summary = summarise_room(measured)
    if as_json:
        json.dump(summary, sys.stdout, indent=2)
        print()
    else:
        print_room(summary)


@app.command()
def synthesize(
    response: ResponseFile,
    out: Annotated[Path, typer.Argument(help="A folder for the responses and their parameters.")],
    count: Annotated[int, typer.Option(help="10 to 15 are enough for one kind of room.")] = 15,
    channel: int = 0,
    position: Annotated[int, typer.Option(help="In a SOFA file.")] = 0,
    seed: int = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write different responses that all have this one's acoustics."""
    import torch

    from lombard.acoustics.audio import write_audio
    from lombard.acoustics.room.response import read_responses
    from lombard.acoustics.room.synthesis import extract_parameters, synthesise_responses

    parameters = extract_parameters(read_responses(response, channel, position)[0])
    made = synthesise_responses(parameters, count, seed)
    files = [out / f"synthetic_{number:03}.wav" for number in range(1, count + 1)]
    refuse_leftovers(out.glob("synthetic_*.wav"), files)
    refuse_to_replace([*files, out / "parameters.json"], overwrite)
    for file, each in zip(files, made, strict=True):
        write_audio(file, torch.from_numpy(each.samples), each.sampling_rate)
    write_file(out / "parameters.json", json.dumps(asdict(parameters), indent=2) + "\n")
    print(
        f"{count} responses with a reverberation time of {parameters.reverberation_time:.2f} s, "
        f"C50 {parameters.c50:.1f} dB and DRR {parameters.drr:.1f} dB are in {out}."
    )


@app.command()
def snr(
    recordings: Annotated[list[Path], typer.Argument(help="Noisy speech: files or folders.")],
    as_json: AsJson = False,
) -> None:
    """Estimate segmental A-weighted SNR from noisy speech alone."""
    from lombard.acoustics.snr import SnrStatistics, estimate_files
    from lombard.report.wording import printable

    snrs = estimate_files(recordings)
    statistics = SnrStatistics.of(snrs.values())
    if as_json:
        print(json.dumps(asdict(statistics) | {"recordings": snrs}, indent=2))
        return
    for name, value in snrs.items():
        print(printable(name), f"{value:.1f}", sep="\t")
    print(f"Mean {statistics.mean:.1f} dB(A), spread {statistics.spread:.1f} dB.")
