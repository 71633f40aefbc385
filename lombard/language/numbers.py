"""Text as it is spoken, so that a recogniser's way of writing is not counted against it."""

import itertools
import re

from num2words import num2words

from lombard.errors import InputError
from lombard.language.text import fold, split_words

_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+|(?:st|nd|rd|th)\b)?")
_DIGITS = re.compile(r"(\d+)()")  # Other languages use points and commas in other ways.
_LONGEST_NUMBER = 15  # Digits. A longer one is read digit by digit.
_MOST_FORMS = 32
_UNSPACED = ("ja", "th", "zh")
_ENGLISH = {
    r"\$1\b(?![.,]\d)": "1 dollar",
    r"\$([\d,]*\d)": r"\1 dollars",
    r"£([\d,]*\d)": r"\1 pounds",
    r"€([\d,]*\d)": r"\1 euros",
    r"(?<![\w.])[-−](?=\d)": "minus ",
    "%": " percent ",
    "&": " and ",
    "°": " degrees ",
    "@": " at ",
    r"\bmr\b": "mister",
    r"\bmrs\b": "missus",
    r"\bdr\b": "doctor",
}


def is_unspaced(language: str) -> bool:
    """Whether it is written without spaces, and so is scored by characters."""
    return language.startswith(_UNSPACED)


def require_language(language: str) -> None:
    try:
        num2words(1, lang=language)
    except NotImplementedError as error:
        raise InputError(
            f"Numbers cannot be spelt in the language `{language}`. Give a code such as en or de."
        ) from error


def spoken_forms(text: str, language: str = "en") -> list[tuple[str, ...]]:
    """The words of `text`, for each way of reading its numbers.

    Case and punctuation go. Hyphens, and the join between a letter and a digit, divide words.
    """
    english, text = language.startswith("en"), fold(text)
    for written, spoken in _ENGLISH.items() if english else ():
        text = re.sub(written, spoken, text)
    pieces = (_NUMBER if english else _DIGITS).split(text)
    choices = [[pieces[0]]]
    for digits, ending, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        choices += [_readings(digits.replace(",", ""), ending or "", language), [following]]
    texts = [
        " ".join(parts) for parts in itertools.islice(itertools.product(*choices), _MOST_FORMS)
    ]
    texts.append(" ".join(own[-1] for own in choices))  # Every number digit by digit.
    forms = (split_words(re.sub(r"[-–—/.,;:!?、。]", " ", each)) for each in texts)
    return list(dict.fromkeys(tuple("".join(f)) if is_unspaced(language) else f for f in forms))


def _readings(digits: str, ending: str, language: str) -> list[str]:
    one_by_one = " ".join(num2words(int(digit), lang=language) for digit in digits)
    if ending.startswith("."):
        fraction = _readings(ending[1:], "", language)[-1]
        return [f"{whole} point {fraction}" for whole in _readings(digits, "", language)]
    if len(digits) > _LONGEST_NUMBER or digits[0] == "0":
        return [one_by_one]
    if ending:
        return [num2words(int(digits), lang=language, to="ordinal")]
    ways = [num2words(int(digits), lang=language)]
    if language.startswith("en"):
        ways.append(ways[0].replace(" and ", " "))
        ways += [num2words(int(digits), lang=language, to="year")] * (len(digits) == 4)
    return [*(way for way in dict.fromkeys(ways) if way != one_by_one), one_by_one]
