"""Telling a document's language from its stop words."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from docclust_spark.errors import UsageError
from docclust_spark.text.stems import STEMMED, UNSPACED
from docclust_spark.text.tokens import Tokens

_WORDS_READ = 32  # from the start of each document
_LEAD = 2  # stop words more than English has, which shares short words with most languages
_LEAST_SHARE = 0.01


def named_languages(setting: Iterable[str]) -> list[str] | None:
    """The languages that the `language` setting names; None if they are to be found from the text."""
    names = list(dict.fromkeys(name.strip().lower() for value in setting for name in value.split(",")))
    if names in ([], ["auto"]):
        return None
    if names != ["none"] and (unknown := [name for name in names if name not in (*STEMMED, *UNSPACED)]):
        known = ", ".join(sorted([*STEMMED, *UNSPACED]))
        raise UsageError(f"Unknown language {unknown[0]!r}. Use auto alone, none alone, or any of: {known}.")
    return names


def stop_word_hits(tokens: Tokens, stop_lists: Iterable[frozenset[str]]) -> np.ndarray:
    """documents x lists: how many of a document's words each list holds. All are read, so that copies agree."""
    return _hits(tokens.ids, tokens.offsets, _listed(tokens.words, list(stop_lists)))


def language_votes(tokens: Tokens, stop_lists: Mapping[str, frozenset[str]]) -> Counter[str]:
    """How many documents are clearly in each language. Those with no evidence count for none."""
    spaced = sorted(stop_lists, key=lambda name: name != "english")
    marked = np.hstack([_listed(tokens.words, [stop_lists[name] for name in spaced]), _in_script(tokens.words)])
    names, hits = [*spaced, *UNSPACED], _hits(*_first_words(tokens), marked)
    hits[hits[:, names.index("japanese")] > 0, names.index("chinese")] = 0  # Japanese has ideographs too
    best, most = hits.argmax(axis=1), hits.max(axis=1)
    clear = np.where(best == 0, most >= _LEAD, most >= hits[:, 0] + _LEAD)
    return +Counter(dict(zip(names, np.bincount(best[clear], minlength=len(names)).tolist(), strict=True)))


def choose_languages(votes: Counter[str]) -> list[str]:
    """The languages of at least 1% of the documents, commonest first; English when nothing tells."""
    ranked = sorted(votes, key=lambda name: (-votes[name], name))
    return [name for name in ranked if votes[name] >= _LEAST_SHARE * votes.total()] or ["english"]


def _listed(words: pa.StringArray, stop_lists: list[frozenset[str]]) -> np.ndarray:
    """words x lists."""
    known = list(frozenset().union(*stop_lists))
    member = np.array([[word in listed for word in (*known, None)] for listed in stop_lists], np.float32).T
    return member[pc.fill_null(pc.index_in(words, pa.array(known, pa.string())), len(known)).to_numpy()]


def _in_script(words: pa.StringArray) -> np.ndarray:
    """words x unspaced languages."""
    marked = np.zeros((len(words), len(UNSPACED)), np.float32)
    rows = pc.indices_nonzero(pc.invert(pc.string_is_ascii(words)))
    for column, script in enumerate(UNSPACED.values()):
        marked[rows.to_numpy(), column] = pc.match_substring_regex(words.take(rows), script).to_numpy(False)
    return marked


def _first_words(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.minimum(np.diff(tokens.offsets), _WORDS_READ)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    ids = tokens.ids[np.repeat(tokens.offsets[:-1] - offsets[:-1], lengths) + np.arange(offsets[-1])]
    return ids, offsets


def _hits(ids: np.ndarray, offsets: np.ndarray, marked: np.ndarray) -> np.ndarray:
    shape = len(offsets) - 1, len(marked)
    return sparse.csr_array((np.ones(len(ids), np.float32), ids, offsets), shape=shape) @ marked
