"""Numbers for the words and phones of a lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lombard.errors import InputError, name_some
from lombard.language.lexicon import Lexicon
from lombard.models.topology import SILENCE, SPEECH_STATES

MOST_PHONES = 400


@dataclass(frozen=True)
class Vocabulary:
    """Words and phones count from 1. Word 0 is no word, and phone 0 is silence; both are ""."""

    lexicon: Lexicon
    phones: tuple[str, ...]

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
        return SPEECH_STATES * sum(min(map(len, self.lexicon[word])) for word in words)


def _phones_of(lexicon: Lexicon) -> set[str]:
    return {phone for ways in lexicon.values() for way in ways for phone in way}
