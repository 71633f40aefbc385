"""Small audio files and corpora for the tests of this package."""

import zlib

import numpy as np
import soundfile

from lombard.corpora.table import prepare_table

RATE = 16_000


def write_sound(path, seconds=0.1, rms=0.1, rate=RATE, channels=1, samples=None):
    """Write float noise of exactly this RMS, seeded by the end of the path, and return it."""
    if samples is None:
        generator = np.random.default_rng(zlib.crc32("/".join(path.parts[-2:]).encode()))
        samples = generator.standard_normal((round(seconds * rate), channels)).squeeze()
        samples *= rms / np.sqrt(np.mean(samples**2))
    samples = np.asarray(samples, dtype=np.float32)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, "FLOAT", format="WAV")
    return samples


def table_corpus(folder, text, name="table.csv"):
    """Read `text` as a table, after writing a sound for each `.wav` in it that has none."""
    for line in text.splitlines():
        file = line.split(",")[0].strip()
        if file.endswith(".wav") and not (folder / file).exists():
            write_sound(folder / file)
    (folder / name).write_text(text, encoding="utf-8")
    return prepare_table(folder / name)
