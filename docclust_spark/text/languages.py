"""Telling a document's language from its stop words."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from docclust_spark.text.tokens import Tokens

_WORDS_READ = 48  # from the start of each document
_LEAD = 2  # stop words more than English has, which shares short words with most languages
_LEAST_SHARE = 0.01


def stop_word_hits(tokens: Tokens, stop_lists: Iterable[frozenset[str]]) -> np.ndarray:
    """documents x lists: how many of a document's first words each list holds."""
    listed = [pc.is_in(tokens.words, pa.array(list(words), pa.string())) for words in stop_lists]
    member = np.column_stack([mask.to_numpy(zero_copy_only=False) for mask in listed]).astype(np.float32)
    lengths = np.minimum(np.diff(tokens.offsets), _WORDS_READ)
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    ids = tokens.ids[np.repeat(tokens.offsets[:-1] - offsets[:-1], lengths) + np.arange(offsets[-1])]
    return sparse.csr_array((np.ones(len(ids), np.float32), ids, offsets), shape=(len(lengths), len(member))) @ member


def language_votes(tokens: Tokens, stop_lists: Mapping[str, frozenset[str]]) -> Counter[str]:
    """How many documents are clearly in each language. Those with no evidence count for none."""
    names = sorted(stop_lists, key=lambda name: (name != "english", name))
    hits = stop_word_hits(tokens, [stop_lists[name] for name in names])
    best, most = hits.argmax(axis=1), hits.max(axis=1)
    clear = np.where(best == 0, most >= _LEAD, most >= hits[:, 0] + _LEAD)
    return +Counter(dict(zip(names, np.bincount(best[clear], minlength=len(names)).tolist(), strict=True)))


def choose_languages(votes: Counter[str]) -> list[str]:
    """The languages of at least 1% of the documents, commonest first; English when nothing tells."""
    ranked = sorted(votes, key=lambda name: (-votes[name], name))
    return [name for name in ranked if votes[name] >= _LEAST_SHARE * votes.total()] or ["english"]
