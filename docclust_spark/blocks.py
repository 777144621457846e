"""A batch of documents on its way from text to term counts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docclust_spark.reading.batch import Batch, Tally
from docclust_spark.text.analyzer import Analyzer
from docclust_spark.text.counts import TermCounts
from docclust_spark.text.hashes import fingerprints
from docclust_spark.text.tokens import Tokens, tokenize

OPENING = 600  # characters of each text that labels and snippets come from


@dataclass(frozen=True)
class Rows:
    """`documents` has `id`, `title`, `text` and `source`. Unless an index needs all of it, `text` is the opening."""

    documents: pa.Table
    kept: pa.Table
    rejects: pa.Table
    tally: Tally
    fingerprints: np.ndarray  # uint64
    has_words: np.ndarray


@dataclass(frozen=True)
class Parsed(Rows):
    """Words, before the languages are known."""

    tokens: Tokens


@dataclass(frozen=True)
class Block(Rows):
    """`first` marks one document of each set of copies in the whole corpus; which one depends on the partitioning."""

    counts: TermCounts
    first: np.ndarray


def parse_batch(batch: Batch, whole_text: bool) -> Parsed:
    documents = batch.documents
    tokens = tokenize(titled_texts(documents))
    if not whole_text:
        documents = openings(documents)
    has_words = np.diff(tokens.offsets) > 0
    return Parsed(documents, batch.kept, batch.rejects, batch.tally, fingerprints(tokens), has_words, tokens)


def count_block(parsed: Parsed, analyzer: Analyzer, first: np.ndarray | None = None) -> Block:
    counts = analyzer.count_tokens(parsed.tokens, first)
    rows = {name: value for name, value in vars(parsed).items() if name != "tokens"}
    return Block(**rows, counts=counts, first=parsed.has_words if first is None else first)


def openings(documents: pa.Table) -> pa.Table:
    opening = pc.utf8_slice_codeunits(documents["text"], 0, OPENING)
    return documents.set_column(documents.schema.get_field_index("text"), "text", opening)


def titled_texts(documents: pa.Table) -> pa.ChunkedArray:
    """What is clustered: the title, then the text."""
    if documents["title"].null_count == len(documents):
        return documents["text"]
    return pc.binary_join_element_wise(documents["title"], documents["text"], "\n", null_handling="replace")
