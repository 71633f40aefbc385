"""Text as it is spoken, so that a recogniser's way of writing is not counted against it."""

import re

from num2words import num2words

from lombard.errors import InputError
from lombard.language.text import fold, split_words

_NUMBER = re.compile(r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+|(?:st|nd|rd|th)\b)?")
_LONGEST_NUMBER = 15  # Digits. A longer one is read digit by digit.
_ENGLISH_SIGNS = {"%": " percent ", "&": " and ", "°": " degrees ", "@": " at "}


def require_language(language: str) -> None:
    try:
        num2words(1, lang=language)
    except NotImplementedError as error:
        raise InputError(
            f"Numbers cannot be spelt in the language `{language}`. Give a code such as en or de."
        ) from error


def spoken_forms(text: str, language: str = "en") -> list[tuple[str, ...]]:
    """The words of `text`: with numbers as cardinals, digit by digit and as years, if those differ.

    Case and punctuation go. Hyphens, and the join between a letter and a digit, divide words.
    """
    english = language.startswith("en")

    def spell(number: re.Match[str], way: str) -> str:
        digits, ending = number[1].replace(",", ""), number[2] or ""
        if not english and (ending or "," in number[1]):  # Their signs differ by language.
            return " ".join(re.sub(r"\d+", lambda n: f" {read(n[0], way)} ", number[0]).split())
        if ending.startswith("."):
            return f" {read(digits, way)} point {read(ending[1:], 'digits')} "
        return f" {read(digits, 'ordinal' if ending else way)} "

    def read(digits: str, way: str) -> str:
        if way == "digits" or len(digits) > _LONGEST_NUMBER or digits[0] == "0" != digits:
            return " ".join(num2words(int(digit), lang=language) for digit in digits)
        return num2words(
            int(digits), lang=language, to=way if way != "year" or len(digits) == 4 else "cardinal"
        )

    text = fold(text).translate(str.maketrans(_ENGLISH_SIGNS if english else {}))
    ways = ("cardinal", "digits", *("year",) * english)
    spelt = (_NUMBER.sub(lambda number, way=way: spell(number, way), text) for way in ways)  # type: ignore[misc]
    return list(
        dict.fromkeys(split_words(re.sub(r"[-–—/.,;:!?、。]", " ", each)) for each in spelt)
    )
