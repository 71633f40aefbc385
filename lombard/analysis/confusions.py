"""Which word was heard in place of which."""

from collections import Counter
from collections.abc import Sequence

import kaldialign
import pandas as pd

NOTHING = "∅"


def count_confusions(results: pd.DataFrame, keywords: Sequence[int]) -> Counter[tuple[str, str]]:
    """Pairs of said and heard, right ones too: at the keywords' positions, or else as aligned."""
    counts: Counter[tuple[str, str]] = Counter()
    texts = Counter(zip(results["reference"], results["hypothesis"], strict=True))
    for (reference, hypothesis), count in texts.items():
        said, heard = reference.split(), hypothesis.split()
        if keywords:
            heard += [NOTHING] * len(said)
            pairs = [(said[place], heard[place]) for place in keywords if place < len(said)]
        else:
            pairs = kaldialign.align(said, heard, NOTHING)
        for pair in pairs:
            counts[pair] += count
    return counts
