"""A Kneser-Ney language model from sentences, by kaldingram."""

import contextlib
import io
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lombard.errors import InputError, require_between
from lombard.language.ngram import END, NEVER, START, UNKNOWN, NgramModel, read_arpa

DEFAULT_WORDS = 20_000


def train_ngrams(
    sentences: Sequence[Sequence[str]], order: int = 3, words: int = DEFAULT_WORDS
) -> NgramModel:
    """Over the `words` commonest words; the others become `<unk>`, which is never recognised."""
    from kaldingram import train

    require_between("order", order, 2, 5)
    require_between("words", words, 1, 1_000_000)
    sentences = [[word for word in each if word not in (START, END)] for each in sentences]
    counts = Counter(word for each in sentences for word in each if word != UNKNOWN)
    kept = set(sorted(counts, key=lambda word: (-counts[word], word))[:words])
    if not kept:
        raise InputError("The text has no words. Give one sentence a line.")
    with tempfile.TemporaryDirectory(prefix="lombard-") as folder:
        text, arpa = Path(folder, "text"), Path(folder, "arpa")
        lines = (" ".join(w if w in kept else UNKNOWN for w in each) for each in sentences if each)
        text.write_text("\n".join(lines) + "\n", encoding="utf-8")
        with contextlib.redirect_stderr(io.StringIO()):  # Its progress bars.
            train.main(["--ngram-order", str(order), "--text", str(text), "--lm", str(arpa)])
        model = read_arpa(arpa)
    # Where nothing occurs twice, the discount is the whole count.
    if any(value <= NEVER for ngram, value in model.probabilities.items() if len(ngram) > 1):
        raise InputError(
            f"The text is too small for a {order}-gram: it would forbid its own sentences. Add "
            "text, lower the order, or list the sentences in a grammar file."
        )
    return model
