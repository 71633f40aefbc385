"""Accuracy, training curves, hyperparameters and examples for TensorBoard.

Event files are written whole and replace their predecessors, so a rerun adds no second copy.
"""

import io
import math
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import matplotlib.image
import numpy as np
import pandas as pd
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from lombard.files import atomic_write
from lombard.report.examples import wav_bytes
from lombard.report.run import RunInfo
from lombard.report.tables import ROW, arrange
from lombard.report.wording import flat_settings, provenance, snr_label, speech_label
from lombard.units import Decibels

if TYPE_CHECKING:
    from torch import Tensor

_BOARD = "tensorboard"
_MAX_SNR_DECIMALS = 6
_PIXELS_PER_CHANNEL, _PIXELS_PER_FRAME = 6, 3


def log_accuracy(folder: Path, info: RunInfo, summary: pd.DataFrame) -> None:
    """Replace tensorboard/accuracy/ by one run for each pair of conditions."""
    root = folder / _BOARD / "accuracy"
    if root.exists():
        shutil.rmtree(root)
    decimals = _decimals([snr for snr in summary["snr_db"] if math.isfinite(snr)])
    for (train, test, variant), cells in arrange(info, summary).groupby(ROW, sort=False):
        settings = {
            **flat_settings(info.settings),
            "train_condition": train,
            "test_condition": test,
            "variant": variant,
            "data": provenance(info),
            "fingerprint": info.fingerprint,  # Runs with equal hyperparameters are averaged.
        }
        values = [(0, hparams_pb(settings).value[0]), *_accuracy_values(info, cells, decimals)]
        name = f"train={quote(train, safe='')},test={quote(test, safe='')}"
        run = root / (name + f",{quote(variant, safe='')}" * bool(variant))
        # A TensorBoard that is already running only notices a file with a new name.
        _write_events(run / f"events.out.tfevents.{time.time_ns()}", values)


def log_curves(
    folder: Path, system: str, curves: Mapping[str, Sequence[float]], synthetic: bool
) -> None:
    """Log one system's training. Every system has the same tags, so their curves overlay."""
    _write_events(
        folder / _BOARD / "training" / quote(system, safe="=,") / "events.out.tfevents.curves",
        (
            (step, Summary.Value(tag=f"{speech_label(synthetic)}, {name}", simple_value=value))
            for name, curve in curves.items()
            for step, value in enumerate(curve, start=1)
        ),
    )


def log_example(
    folder: Path,
    condition: str,
    snr: Decibels,
    waveform: "Tensor",
    frames: "Tensor",
    sampling_rate: int,
    synthetic: bool,
) -> None:
    """Log a mixture ``(samples,)`` and its features ``(frames, channels)`` for a run."""
    name = f"{speech_label(synthetic)}, {{}}/{snr_label(snr)}"
    audio = _audio(waveform.detach().float().cpu().numpy(), sampling_rate)
    image = _image(frames.detach().float().cpu().numpy())
    run = folder / _BOARD / "examples" / f"test={quote(condition, safe='')}"
    _write_events(
        run / f"events.out.tfevents.{snr_label(snr).replace(' ', '')}",
        [
            (0, Summary.Value(tag=name.format("audio"), audio=audio)),
            (0, Summary.Value(tag=name.format("features"), image=image)),
        ],
    )


def log_figures(folder: Path, pictures: Mapping[str, bytes], run: str = "figures") -> None:
    """PNG files, by tag."""
    _write_events(
        folder / _BOARD / run / "events.out.tfevents.pictures",
        ((0, Summary.Value(tag=tag, image=_png(png))) for tag, png in pictures.items()),
    )


def _decimals(snrs: Sequence[Decibels]) -> int:
    """A step is an integer, so fractional SNRs need a unit finer than the decibel."""
    for decimals in range(_MAX_SNR_DECIMALS):
        if all(round(snr, decimals) == snr for snr in snrs):
            return decimals
    return _MAX_SNR_DECIMALS


def _accuracy_values(
    info: RunInfo, cells: pd.DataFrame, decimals: int
) -> Iterator[tuple[int, Summary.Value]]:
    unit = f"{10**-decimals:.{decimals}f} dB" if decimals else "dB"
    curve = f"{provenance(info)}/{info.measure} against SNR in {unit}"
    # In rising order: TensorBoard takes a step that goes back for a restart, and drops points.
    for snr, column, accuracy in sorted(
        cells[["snr_db", "column", "accuracy"]].itertuples(index=False)
    ):
        final = f"{provenance(info)}, final/{info.measure}, {column}"
        yield 0, Summary.Value(tag=final, simple_value=accuracy)
        if info.by_snr and math.isfinite(snr):
            yield round(snr * 10**decimals), Summary.Value(tag=curve, simple_value=accuracy)


def _audio(samples: np.ndarray, sampling_rate: int) -> Summary.Audio:
    return Summary.Audio(
        sample_rate=sampling_rate,
        num_channels=1,
        length_frames=len(samples),
        encoded_audio_string=wav_bytes(samples, sampling_rate),
        content_type="audio/wav",
    )


def _image(frames: np.ndarray) -> Summary.Image:
    pixels = frames.T.repeat(_PIXELS_PER_CHANNEL, axis=0).repeat(_PIXELS_PER_FRAME, axis=1)
    encoded = io.BytesIO()
    matplotlib.image.imsave(encoded, pixels, cmap="magma", origin="lower", format="png")
    return _png(encoded.getvalue())


def _png(encoded: bytes) -> Summary.Image:
    picture = Image.open(io.BytesIO(encoded))
    return Summary.Image(
        height=picture.height,
        width=picture.width,
        colorspace=len(picture.getbands()),
        encoded_image_string=encoded,
    )


def _write_events(path: Path, values: Iterable[tuple[int, Summary.Value]]) -> None:
    now = time.time()
    with atomic_write(path) as partial, partial.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
        for step, value in values:
            event = Event(wall_time=now, step=step, summary=Summary(value=[value]))
            writer.write(event.SerializeToString())
