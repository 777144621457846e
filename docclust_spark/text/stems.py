"""NLTK's stemmers, which need no downloaded data."""

from collections.abc import Callable
from functools import cache, lru_cache

# The languages that have both an NLTK stemmer and a stop list.
STEMMED = (
    *("danish", "dutch", "english", "finnish", "french", "german", "hungarian"),
    *("italian", "norwegian", "portuguese", "russian", "spanish", "swedish"),
)
# Languages that are cut into character pairs, by their script. Latin words among them are taken for English.
UNSPACED = {"chinese": r"^\p{Han}", "japanese": r"[\p{Hiragana}\p{Katakana}]", "thai": r"^\p{Thai}"}

_LONGEST_STEMMED = 40


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """A function from a word to its stem. Numbers, codes and addresses stay as they are."""
    if language == "none":
        return str

    @lru_cache(maxsize=500_000)
    def stem(word: str) -> str:
        if len(word) > _LONGEST_STEMMED or not word.replace("'", "").isalpha():
            return word
        return _algorithm(language)(word) or word

    return stem


@cache
def _algorithm(language: str) -> Callable[[str], str]:
    from nltk.stem import PorterStemmer, SnowballStemmer  # slow to import, so only once a word needs it

    if language == "english" or language in UNSPACED:
        return PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM).stem
    return SnowballStemmer(language).stem
