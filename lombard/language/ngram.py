"""Back-off n-gram language models, and ARPA files."""

import gzip
import hashlib
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, write_file
from lombard.language.text import fold, split_words

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
MOST_NGRAMS = 20_000_000
NEVER = -99.0  # What ARPA files write for the logarithm of zero.
_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")

Ngram = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class NgramModel:
    """Probabilities and back-off weights as the file has them: logarithms to base 10."""

    probabilities: dict[Ngram, float]
    backoffs: dict[Ngram, float]
    order: int

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Those that can be said. Punctuation cannot, so n-grams that hold it are not used."""
        unigrams = {ngram[0] for ngram in self.probabilities if len(ngram) == 1}
        return tuple(sorted(word for word in unigrams - {START, END, UNKNOWN} if split_words(word)))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._compressed).hexdigest()

    def log10(self, history: Ngram, word: str) -> float:
        """Of `word` after `history`; -inf for a word that the model lacks."""
        history, backoff = history[max(len(history) - self.order + 1, 0) :], 0.0
        while (found := self.probabilities.get((*history, word))) is None:
            if not history:
                return -math.inf
            history, backoff = history[1:], backoff + self.backoffs.get(history, 0.0)
        return backoff + found

    def sentence_log10(self, words: Sequence[str]) -> float:
        padded = (START, *words, END)
        return sum(self.log10(padded[:place], padded[place]) for place in range(1, len(padded)))

    def write(self, path: Path) -> None:
        """As ARPA in UTF-8, compressed if the name ends in .gz."""
        packed = self._compressed
        write_file(path, packed if path.suffix.lower() == ".gz" else gzip.decompress(packed))

    @cached_property
    def _compressed(self) -> bytes:
        """Made once, since every recogniser of a study is saved with it."""
        return gzip.compress("".join(self._lines()).encode(), 1, mtime=0)

    def _lines(self) -> Iterator[str]:
        sizes = range(1, self.order + 1)
        by_size = [[ngram for ngram in self.probabilities if len(ngram) == n] for n in sizes]
        yield "\\data\\\n"
        yield from (f"ngram {n}={len(by_size[n - 1])}\n" for n in sizes)
        for size in sizes:
            yield f"\n\\{size}-grams:\n"
            for ngram in by_size[size - 1]:
                backoff = f"\t{self.backoffs[ngram]}" if ngram in self.backoffs else ""
                yield f"{self.probabilities[ngram]}\t{' '.join(ngram)}{backoff}\n"
        yield "\n\\end\\\n"


def read_arpa(path: Path, encoding: str = DEFAULT_ENCODING) -> NgramModel:
    """Read a whole ARPA file, or its .gz. Words are folded to lower case, as transcripts are."""
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding) as file:
            return _parse(enumerate(file, start=1))
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {path} as {encoding}. Save it as UTF-8, or name its encoding with the "
            "`encoding` setting."
        ) from error
    except (OSError, EOFError, zlib.error, ValueError, LookupError) as error:
        raise InputError(
            f"Cannot use the language model {path}: {error}. Give a whole ARPA file; `lombard lm` "
            "builds one from text."
        ) from error


def _parse(lines: Iterator[tuple[int, str]]) -> NgramModel:
    if not any(line.strip() == "\\data\\" for _, line in lines):
        raise ValueError("it has no \\data\\ line")
    promised: dict[int, int] = {}
    found: dict[int, int] = {}
    probabilities: dict[Ngram, float] = {}
    backoffs: dict[Ngram, float] = {}
    folded: dict[str, str] = {}  # Also makes each word one object, however often it occurs.
    size = 0
    for number, line in lines:
        # Not `split()`: an ideographic or non-breaking space can be part of a word.
        fields = [field for field in line.strip(" \t\n").replace("\t", " ").split(" ") if field]
        if not fields:
            continue
        if fields[0] == "\\end\\":
            break
        if section := fields[0][0] == "\\" and re.fullmatch(r"\\(\d+)-grams:", fields[0]):
            size = int(section[1])
            found[size] = 0
        elif count := not size and _COUNT.fullmatch(line.strip()):
            promised[int(count[1])] = int(count[2])
            if sum(promised.values()) > MOST_NGRAMS:
                raise ValueError(f"it has over {MOST_NGRAMS:,} n-grams, and must be pruned")
        else:
            try:
                values = [float(value) for value in (fields[0], *fields[size + 1 :])]
            except ValueError:
                values = []
            if not (
                size
                and len(fields) > size
                and 0 < len(values) < 3
                and values[0] <= 1e-6
                and values[-1] < math.inf
            ):
                raise ValueError(f"line {number} is truncated, or not a {size}-gram")
            ngram = tuple(
                [folded.get(w) or folded.setdefault(w, fold(w)) for w in fields[1 : size + 1]]
            )
            if ngram in probabilities:
                raise ValueError(f"line {number} repeats `{' '.join(ngram)}`, if case is ignored")
            probabilities[ngram] = max(values[0], NEVER)
            if len(values) == 2:
                backoffs[ngram] = max(values[1], NEVER)
            found[size] += 1
    else:
        raise ValueError("it is truncated before its \\end\\ line")
    for size, count_promised in promised.items():
        if found.get(size, 0) != count_promised:
            raise ValueError(
                f"it promises {count_promised:,} {size}-grams, and has {found.get(size, 0):,}"
            )
    if (END,) not in probabilities or set(found) - set(promised):
        raise ValueError(f"it has no {END}, or its \\data\\ does not list every order")
    return NgramModel(probabilities, backoffs, max(promised))
