"""The sentences of the GRID and Lombard Grid corpora, and their British pronunciations."""

from string import ascii_lowercase

from lombard.errors import InputError
from lombard.language.grammar import Grammar, pattern_grammar

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

# Command, colour, preposition, letter, digit and adverb.
GRID_SLOTS: tuple[tuple[str, ...], ...] = (
    ("bin", "lay", "place", "set"),
    ("blue", "green", "red", "white"),
    ("at", "by", "in", "with"),
    tuple(ascii_lowercase.replace("w", "")),
    _DIGITS,
    ("again", "now", "please", "soon"),
)
GRID_KEYWORD_POSITIONS = (3, 4)

# A sentence's code has the initial of each word, except for the digits from 1 to 9.
_WORDS_BY_CODE = [
    {str(slot.index(word)) if word in _DIGITS[1:] else word[0]: word for word in slot}
    for slot in GRID_SLOTS
]

# ARPAbet without stress, plus the British `ax` (schwa) and `ia` (as in "near").
_PRONUNCIATIONS = """
    bin b ih n, lay l ey, place p l ey s, set s eh t,
    blue b l uw, green g r iy n, red r eh d, white w ay t,
    at ae t, by b ay, in ih n, with w ih dh,
    a ey, b b iy, c s iy, d d iy, e iy, f eh f, g jh iy, h ey ch, i ay, j jh ey, k k ey, l eh l,
    m eh m, n eh n, o ow, p p iy, q k y uw, r aa, s eh s, t t iy, u y uw, v v iy, x eh k s,
    y w ay, z z eh d,
    zero z ia r ow, one w ah n, two t uw, three th r iy, four f ao, five f ay v, six s ih k s,
    seven s eh v n, eight ey t, nine n ay n,
    again ax g eh n, now n aw, please p l iy z, soon s uw n
"""
GRID_LEXICON: dict[str, tuple[tuple[str, ...], ...]] = {
    word: (tuple(phones),) for word, *phones in map(str.split, _PRONUNCIATIONS.split(","))
}
GRID_LEXICON["zero"] += (("ow",),)  # Some speakers read the digit as "oh".


def grid_words(code: str) -> tuple[str, ...]:
    """Spell out a code: ``bbaf2n`` is "bin blue at f two now". InputError if it is not one."""
    words = [slot.get(character) for slot, character in zip(_WORDS_BY_CODE, code, strict=False)]
    if len(code) != len(GRID_SLOTS) or None in words:
        raise InputError(
            f"`{code}` is not a Grid sentence code. One has six characters, such as `bbaf2n` for "
            '"bin blue at f two now".'
        )
    return tuple(filter(None, words))


def grid_grammar() -> Grammar:
    """All 64,000 sentences, equally likely, with the letter and the digit as keywords."""
    choices = [
        ("{%s}" if position in GRID_KEYWORD_POSITIONS else "(%s)") % "|".join(slot)
        for position, slot in enumerate(GRID_SLOTS)
    ]
    return pattern_grammar(" ".join(choices))
