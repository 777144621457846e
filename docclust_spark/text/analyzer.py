"""Words to terms: stop words go, the rest are stemmed."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from docclust_spark.text.stems import stem
from docclust_spark.text.stop_words import ENGLISH
from docclust_spark.text.tokens import Tokens, split_words, tokenize

if TYPE_CHECKING:
    from docclust_spark.text.counts import TermCounts

_REMEMBERED_WORDS = 1_000_000


@dataclass(frozen=True)
class Analyzer:
    """`stop_lists` maps each language, the main one first, to its stop words.

    With several languages, each document takes the stop words and stemmer of the one that fits it best.
    A word of `extra_stop_words` is removed in all its forms.
    """

    stop_lists: dict[str, frozenset[str]]
    extra_stop_words: frozenset[str] = frozenset()

    @classmethod
    def english(cls) -> Self:
        return cls({"english": ENGLISH})

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        lists = {language: frozenset(words) for language, words in stored["stop_lists"].items()}
        return cls(lists, frozenset(stored["extra_stop_words"]))

    def as_dict(self) -> dict[str, Any]:
        lists = {language: sorted(words) for language, words in self.stop_lists.items()}
        return {"stop_lists": lists, "extra_stop_words": sorted(self.extra_stop_words)}

    @property
    def languages(self) -> list[str]:
        return list(self.stop_lists)

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """The user's, and those of every language."""
        return self.extra_stop_words.union(*self.stop_lists.values())

    def words(self, text: str) -> list[str]:
        """Every word of a text, stop words too."""
        return split_words(text)

    def term(self, word: str, language: str | None = None) -> str | None:
        """A word's term, in the main language unless another is given; None for a stop word."""
        return self._terms(language or self.languages[0])[word]

    def count(self, texts: pa.Array | pa.ChunkedArray) -> "TermCounts":
        return self.count_tokens(tokenize(texts))

    def count_tokens(self, tokens: Tokens, counted: np.ndarray | None = None) -> "TermCounts":
        # Imported here because they need SciPy, which a search does without.
        from docclust_spark.text.counts import count_terms
        from docclust_spark.text.languages import stop_word_hits

        ids, parts = tokens.ids, [tokens.words]
        if len(self.stop_lists) > 1:  # number each pair of language and word that occurs
            language = stop_word_hits(tokens, self.stop_lists.values()).argmax(axis=1)
            pairs = np.repeat(language, np.diff(tokens.offsets)) * len(tokens.words) + ids
            occurs = np.bincount(pairs, minlength=len(self.stop_lists) * len(tokens.words)) > 0
            ids = (np.cumsum(occurs) - 1)[pairs]
            parts = [tokens.words.filter(mask) for mask in np.split(occurs, len(self.stop_lists))]
        stems = [
            pa.array(list(map(self._terms(name).__getitem__, words.to_pylist())), pa.string())
            for name, words in zip(self.stop_lists, parts, strict=True)
        ]
        return count_terms(pa.concat_arrays(parts), pa.concat_arrays(stems), ids, tokens.offsets, counted)

    def _terms(self, language: str) -> "_Terms":
        return _known_terms(language, self.stop_lists[language], self.extra_stop_words)


class _Terms(dict[str, str | None]):
    """Each word's term, or None for a stop word, worked out when the word is first met."""

    def __init__(self, language: str, stop_list: frozenset[str], extra_stop_words: frozenset[str]) -> None:
        self._language, self._stop_list = language, stop_list
        self._unwanted = {stem(word, language) for word in extra_stop_words}

    def __missing__(self, word: str) -> str | None:
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        term = None if word in self._stop_list else stem(word, self._language)
        self[word] = None if term in self._unwanted else term
        return self[word]


_known_terms = lru_cache(maxsize=32)(_Terms)  # one for each process, so that it outlives a task
