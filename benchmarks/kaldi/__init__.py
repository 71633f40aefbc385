"""Kaldi's own programs, driven through its standard GMM-HMM recipe: the peer of our recogniser."""

from benchmarks.kaldi.decoding import Decoded, decode
from benchmarks.kaldi.programs import Cost, kaldi_installed
from benchmarks.kaldi.recipe import KaldiSystem, train

__all__ = ["Cost", "Decoded", "KaldiSystem", "decode", "kaldi_installed", "train"]
