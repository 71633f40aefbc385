"""Lombard Grid's real names and annotations, with audio that stands in for the real audio."""

import tarfile
import zlib

import numpy as np
import soundfile

from lombard.language.grid import grid_words

SAMPLING_RATE = 16_000
LOMBARD_GAIN = 3.0


def seeded_sound(stem, words, lombard):
    """50 ms of noise that differs from file to file, at one RMS for each style."""
    noise = np.random.default_rng(zlib.crc32(stem.encode())).standard_normal(800)
    return 0.02 * (LOMBARD_GAIN if lombard else 1.0) * noise / np.sqrt(np.mean(noise**2))


def real_names(real_data):
    return (real_data / "lombard_grid" / "file_names.txt").read_text().split()


def build_standin_tree(real_data, root, waveform_of=None):
    """Write `root/lombardgrid` and return `root`.

    `waveform_of(stem, words, lombard)` gives a 16 kHz waveform within [-1, 1]. It is not asked
    for the 19 recordings that hold no Grid sentence or have no style.
    """
    with tarfile.open(real_data / "lombard_grid" / "annotations.tar.xz") as annotations:
        annotations.extractall(root, filter="data")
    audio = root / "lombardgrid" / "audio"
    audio.mkdir(exist_ok=True)
    for index, stem in enumerate(real_names(real_data)):
        style = stem.split("_")[1]
        if "#" in stem or style not in "lp":
            waveform = seeded_sound(stem, (), style == "l")
        else:
            words = grid_words(stem.rpartition("_")[2])
            waveform = (waveform_of or seeded_sound)(stem, words, style == "l")
        # As in the published corpus, about one file in twenty is 16-bit.
        subtype = "PCM_16" if index % 21 == 0 else "FLOAT"
        with (audio / f"{stem}.wav").open("wb") as file:
            soundfile.write(file, np.asarray(waveform), SAMPLING_RATE, subtype, format="WAV")
    return root
