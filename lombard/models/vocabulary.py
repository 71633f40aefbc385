"""Numbers for the words and phones of a lexicon."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lombard.errors import InputError, name_some
from lombard.language.lexicon import Lexicon
from lombard.models.topology import SILENCE, SPEECH_STATES

MOST_PHONES, MOST_WORD_STATES = 400, 10_000


@dataclass(frozen=True)
class Vocabulary:
    """Words and phones count from 1. Word 0 is no word, and phone 0 is silence; both are "".

    With `whole_words`, each "phone" is one state of one word, and the same in any context.
    """

    lexicon: Lexicon
    phones: tuple[str, ...]
    whole_words: bool = False

    @classmethod
    def of_words(cls, words: Iterable[str], states: int) -> "Vocabulary":
        """A model of its own for each word, which needs no pronunciation."""
        lexicon: Lexicon = {
            w: (tuple(f"{w}:{n + 1}" for n in range(states)),) for w in sorted(words)
        }
        if len(lexicon) * states > MOST_WORD_STATES:
            raise InputError(
                f"Whole-word models of {len(lexicon):,} words have over {MOST_WORD_STATES:,} "
                "states. Use a model of phones, such as model=gmm."
            )
        return cls(lexicon, ("", *sorted(_phones_of(lexicon))), whole_words=True)

    @classmethod
    def of(cls, lexicon: Lexicon) -> "Vocabulary":
        phones = sorted(_phones_of(lexicon))
        if len(phones) > MOST_PHONES:
            raise InputError(
                f"The lexicon has {len(phones)} phones, and the limit is {MOST_PHONES}. Give "
                "`lexicon=FILE` with pronunciations in a smaller set of phones."
            )
        return cls(lexicon, ("", *phones))

    def __post_init__(self) -> None:
        if unknown := sorted(_phones_of(self.lexicon) - set(self.phones)):
            raise InputError(
                f"The recogniser has no model of the phones {name_some(unknown)}. Write "
                f"pronunciations in its own phones: {' '.join(self.phones[1:])}."
            )

    @property
    def speech_states(self) -> int:
        return 1 if self.whole_words else SPEECH_STATES

    @cached_property
    def words(self) -> tuple[str, ...]:
        return ("", *sorted(self.lexicon))

    @cached_property
    def entries(self) -> dict[str, tuple[int, list[tuple[int, ...]]]]:
        """Each word's number, and its pronunciations as numbers."""
        numbers = {phone: number for number, phone in enumerate(self.phones) if number != SILENCE}
        return {
            word: (number, [tuple(map(numbers.__getitem__, way)) for way in self.lexicon[word]])
            for number, word in enumerate(self.words[1:], start=1)
        }

    def first_phones(self, words: Sequence[str]) -> list[int]:
        """The phones of each word's first pronunciation."""
        return [phone for word in words for phone in self.entries[word][1][0]]

    def fewest_frames(self, words: Sequence[str]) -> int:
        """No path through a transcript is shorter."""
        return self.speech_states * sum(min(map(len, self.lexicon[word])) for word in words)


def _phones_of(lexicon: Lexicon) -> set[str]:
    return {phone for ways in lexicon.values() for way in ways for phone in way}
