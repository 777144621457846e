"""How often each term occurs in each document of a batch."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse


@dataclass(frozen=True)
class TermCounts:
    """`matrix` is documents x `terms`, with sorted indices; `terms` are in byte order.

    `spellings` has a row for each word behind a term: `word`, and `term`, its position in `terms`.
    `count` is how often the word occurs in the counted documents.
    """

    terms: pa.StringArray
    matrix: sparse.csr_array
    spellings: pa.Table

    def __reduce__(self) -> tuple:
        """Counts and term numbers travel in the narrowest type that holds them, which more than halves a cache."""
        matrix = self.matrix
        narrow = [array.astype(np.min_scalar_type(array.max(initial=0))) for array in (matrix.data, matrix.indices)]
        return _widened, (self.terms, *narrow, matrix.indptr, self.spellings)


def _widened(
    terms: pa.StringArray, counts: np.ndarray, columns: np.ndarray, offsets: np.ndarray, spellings: pa.Table
) -> TermCounts:
    arrays = counts.astype(np.int32), columns.astype(np.int32), offsets
    return TermCounts(terms, sparse.csr_array(arrays, shape=(len(offsets) - 1, len(terms))), spellings)


def count_terms(
    words: pa.Array, stems: pa.Array, ids: np.ndarray, offsets: np.ndarray, counted: np.ndarray | None = None
) -> TermCounts:
    """Count tokens by stem, leaving out words whose stem is null. `counted` marks the documents for `spellings`."""
    terms = stems.drop_null().unique().sort()
    term_of_word = pc.fill_null(pc.index_in(stems, terms), len(terms)).to_numpy()  # stop words go to a spare column
    by_term = sparse.csr_array(
        (np.ones(len(ids), np.int32), term_of_word.take(ids), offsets), shape=(len(offsets) - 1, len(terms) + 1)
    ).tocsc()  # a counting sort, which puts a term's repeats in a document side by side
    by_term.resize(len(offsets) - 1, len(terms))
    by_term.sum_duplicates()

    if counted is not None and not counted.all():
        ids = ids[np.repeat(counted, np.diff(offsets))]
    spellings = pa.table({"word": words, "term": term_of_word, "count": np.bincount(ids, minlength=len(words))})
    return TermCounts(terms, by_term.tocsr(), spellings.filter(stems.is_valid()))
