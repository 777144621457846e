"""Hide e-mail addresses and long numbers in text that is shown to people."""

import re
import unicodedata

_LETTER = r"[^\W\u2e80-\u9fff]"  # not Chinese or Japanese, where no space sets an address apart
_LOCAL = rf"(?:{_LETTER}|[.%+'’=-])"
# The look-behind keeps the search linear. No dot is needed after the @, since snippets are cut anywhere.
_ADDRESS = re.compile(rf"(?<!{_LOCAL}){_LOCAL}++[@＠](?:{_LETTER}(?:[.-]*{_LETTER})*|(?=…|$))")
_DIGITS = re.compile(r"[+(]{0,2}\d(?:[ \u00a0\u202f./()\u2010-\u2014\u2212\u30fc\uff0d\uff0e-]{0,3}\d)*")
_YEAR = r"(?:19|20)\d\d"
_DAY = rf"{_YEAR}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]{_YEAR}|\d\d/\d\d/\d\d|{_YEAR}[-/ ][0-2]\d|[0-3]\d {_YEAR}"
_DATE = re.compile(rf"\(?(?:{_DAY}|{_YEAR}[-–/]{_YEAR})(?: \d\d?)?")  # an hour may follow
_LONG = 6  # digits; years, prices and most postcodes are shorter


def mask(text: str) -> str:
    """The text with `[e-mail]` for each address and `[number]` for each phone, card, account or order number."""
    text = unicodedata.normalize("NFC", text).replace("%40", "@")  # as an address is written in a link
    return _DIGITS.sub(_mask_number, _ADDRESS.sub("[e-mail]", text))


def _mask_number(match: re.Match[str]) -> str:
    number = match[0]
    return number if sum(map(str.isdigit, number)) < _LONG or _DATE.fullmatch(number) else "[number]"
