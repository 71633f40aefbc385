"""A language model from the file that a user names: ARPA, or text to build one from."""

from pathlib import Path

from lombard.files import DEFAULT_ENCODING, read_text
from lombard.language import japanese
from lombard.language.ngram import UNKNOWN, NgramModel, read_arpa
from lombard.language.ngram_training import DEFAULT_WORDS, train_ngrams
from lombard.language.text import split_words


def load_ngrams(
    path: Path, encoding: str = DEFAULT_ENCODING, is_japanese: bool = False
) -> NgramModel:
    """A .txt file is text, of which a trigram is built. Any other is ARPA."""
    if path.suffix.lower() == ".txt":
        return ngrams_of_text(path, encoding, is_japanese)
    return read_arpa(path, encoding)


def ngrams_of_text(
    path: Path,
    encoding: str = DEFAULT_ENCODING,
    is_japanese: bool = False,
    order: int = 3,
    words: int = DEFAULT_WORDS,
) -> NgramModel:
    """From one sentence a line. Japanese is segmented, and words with no reading are unknown."""
    text = read_text(path, encoding)
    if "\\data\\" in text[:10_000].split():
        return read_arpa(path, encoding)
    if not is_japanese:
        return train_ngrams([split_words(line) for line in text.split("\n")], order, words)
    sentences = [japanese.segment(line) for line in text.split("\n")]
    readable = {word for word in set().union(*sentences) if japanese.pronunciations(word)}
    marked = [[word if word in readable else UNKNOWN for word in each] for each in sentences]
    return train_ngrams(marked, order, words)
