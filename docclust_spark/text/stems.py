"""NLTK's stemmers, which need no downloaded data."""

from collections.abc import Callable
from functools import cache, lru_cache

_LONGEST_STEMMED = 40


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """A function from a word to its stem. Numbers, codes and addresses stay as they are."""
    if language == "none":
        return str

    @lru_cache(maxsize=500_000)
    def stem(word: str) -> str:
        return _algorithm(language)(word) or word if word.isalpha() and len(word) <= _LONGEST_STEMMED else word

    return stem


@cache
def _algorithm(language: str) -> Callable[[str], str]:
    from nltk.stem import PorterStemmer, SnowballStemmer  # slow to import, so only once a word needs it

    if language == "english":
        return PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM).stem
    return SnowballStemmer(language).stem
