"""Kana to the phones of Julius."""

import re
import unicodedata

_VOWELS = "aiueo"
_ROWS = {
    "": "アイウエオ", "k": "カキクケコ", "s": "サシスセソ", "t": "タチツテト", "n": "ナニヌネノ",
    "h": "ハヒフヘホ", "m": "マミムメモ", "y": "ヤ ユ ヨ", "r": "ラリルレロ", "w": "ワ    ",
    "g": "ガギグゲゴ", "z": "ザジズゼゾ", "d": "ダヂヅデド", "b": "バビブベボ", "p": "パピプペポ",
}  # fmt: skip
_IRREGULAR = {
    "シ": "sh i", "チ": "ch i", "ツ": "ts u", "フ": "f u", "ジ": "j i", "ヂ": "j i", "ヅ": "z u",
    "ヰ": "i", "ヱ": "e", "ヲ": "o", "ヴ": "b u", "ン": "N", "ッ": "q", "ヵ": "k a", "ヶ": "k e",
}  # fmt: skip
_MORAS = {
    kana: [*filter(None, [consonant]), vowel]
    for consonant, row in _ROWS.items()
    for kana, vowel in zip(row, _VOWELS, strict=True)
    if kana != " "
} | {kana: phones.split() for kana, phones in _IRREGULAR.items()}
_SMALL = dict(zip("ァィゥェォャュョヮ", "aiueoauoa", strict=True))
_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_KANA = re.compile(f"[{''.join(_MORAS)}{''.join(_SMALL)}ー]+")


def kana_phones(text: str, as_spelt: bool = False) -> tuple[str, ...] | None:
    """The phones of hiragana or katakana; None if the text has anything else.

    A vowel after itself is long. In text `as_spelt`, and not as said, so are おう and えい.
    """
    text = unicodedata.normalize("NFKC", text).translate(_TO_KATAKANA)
    if not _KANA.fullmatch(text):
        return None
    lengthening = {"aa", "ii", "uu", "ee", "oo", *("ou", "ei") * as_spelt}
    phones: list[str] = []
    for mora in _moras(text):
        last = phones[-1] if phones else ""
        if mora == ["ー"] or (len(mora) == 1 and last + mora[0] in lengthening):
            phones[-1:] = [last + ":" * (last in _VOWELS)] if last else []
        else:
            phones += mora
    return tuple(phones) or None


def _moras(text: str) -> list[list[str]]:
    moras: list[list[str]] = []
    for before, kana in zip(" " + text, text, strict=False):
        if kana not in _SMALL:
            moras.append(_MORAS.get(kana, [kana]))
        elif joined := _with_small(_MORAS.get(before, []), kana):
            moras[-1] = joined
        else:
            moras.append([*"y" * (kana in "ャュョ"), _SMALL[kana]])
    return moras


def _with_small(mora: list[str], small: str) -> list[str] | None:
    """The one mora of two kana, as in キャ, ファ and ウィ; or None if they stay apart."""
    vowel, glides = _SMALL[small], small in "ャュョ"
    if not mora or mora[-1] not in _VOWELS or (mora[-1] == vowel and not glides):
        return None
    if len(mora) == 1:
        return {"u": ["w", vowel], "i": ["y", vowel]}.get(mora[0])
    consonant = mora[0]
    if glides or mora[1] == "i":
        palatal = {"t": "ch", "f": "hy", "s": "sh", "z": "j", "ts": "ch"}.get(consonant, consonant)
        return [palatal + "y" * (palatal in "kgnhbpmrd" and len(palatal) == 1), vowel]
    return [consonant, *"w" * (consonant in "kg"), vowel]
