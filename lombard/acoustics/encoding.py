"""Samples as the bytes of a sound file. A report needs this, and must not load PyTorch."""

import io

import numpy as np
import soundfile


def encode_audio(
    samples: np.ndarray, sampling_rate: int, subtype: str = "PCM_16", kind: str = "WAV"
) -> bytes:
    """In memory, because libsndfile does not say why a file could not be written."""
    encoded = io.BytesIO()
    soundfile.write(encoded, samples, sampling_rate, subtype, format=kind)
    return encoded.getvalue()
