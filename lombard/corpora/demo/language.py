"""An invented language: words of simple syllables, and sentences in which they depend on others."""

from collections.abc import Sequence

import numpy as np

from lombard.language.lexicon import Lexicon

_LENGTHS = (4, 9)
# The chance that a word is drawn freely, by the word before it, or by the two before it.
_DEPENDENCE = (0.3, 0.5, 0.2)
_FOLLOWER_EXPONENT = 1.6


def invent_words(
    count: int, consonants: Sequence[str], vowels: Sequence[str], rng: np.random.Generator
) -> Lexicon:
    """Spelt as their phones are. The earlier and commoner ones are shorter."""
    lexicon: Lexicon = {}
    while len(lexicon) < count:
        syllables = (
            1 + rng.integers(2) + (len(lexicon) > 30) + rng.integers(2) * (len(lexicon) > 500)
        )
        phones = [
            str(sounds[int(rng.integers(len(sounds)))])
            for _ in range(syllables)
            for sounds in (consonants, vowels)
        ][int(rng.random() < 0.15) :]
        lexicon.setdefault("".join(phones), (tuple(phones),))
    return lexicon


def invent_sentences(words: Sequence[str], count: int, rng: np.random.Generator) -> list[list[str]]:
    """Words follow Zipf's law, and each word and pair of words has its own favourite followers."""
    frequency = np.cumsum(1 / np.arange(1, len(words) + 1))
    drawn = np.zeros((count, 2 + _LENGTHS[1]), np.int64)
    for place in range(2, drawn.shape[1]):
        depth = rng.choice(len(_DEPENDENCE), count, p=_DEPENDENCE)
        history = (drawn[:, place - 1] + 1) + (depth == 2) * len(words) * (drawn[:, place - 2] + 1)
        rank = rng.zipf(_FOLLOWER_EXPONENT, count) % 100_000
        # Multiples of irrational numbers scatter evenly, and alike for any generator.
        favourite = (history * np.sqrt(2) + rank * np.sqrt(3)) % 1
        share = np.where(depth == 0, rng.random(count), favourite)
        drawn[:, place] = np.searchsorted(frequency, share * frequency[-1])
    lengths = rng.integers(_LENGTHS[0], _LENGTHS[1] + 1, count)
    return [
        [words[n] for n in row[2 : 2 + length]]
        for row, length in zip(drawn.tolist(), lengths, strict=True)
    ]
