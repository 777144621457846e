"""The one pass over the input: what was read, in which languages, and which documents are copies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pyspark import RDD

from docclust_spark.blocks import Block, Parsed, count_block
from docclust_spark.copies import FirstCopies, Sightings
from docclust_spark.reading.batch import Tally
from docclust_spark.spark.caching import one_by_one
from docclust_spark.spark.reduce import add_all, gather, merge_by_key, reducers
from docclust_spark.text.analyzer import Analyzer
from docclust_spark.text.hashes import hash_strings
from docclust_spark.text.languages import language_votes

_TOTALS = -1  # the key under which a partition's totals travel beside its fingerprints


@dataclass(frozen=True)
class Census:
    tally: Tally = field(default_factory=Tally)
    votes: Counter[str] = field(default_factory=Counter)  # documents by language
    blocks: Counter[int] = field(default_factory=Counter)  # by partition
    distinct: int = 0  # documents that have words, copies counted once
    repeated_ids: int = 0

    def __add__(self, other: "Census") -> "Census":
        return Census(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


def take_census(parsed: RDD[Parsed], stop_lists: Mapping[str, frozenset[str]] | None) -> tuple[Census, RDD]:
    """The census, and the shuffled fingerprints for `count_blocks`. Languages are told apart by `stop_lists`."""
    buckets = reducers(parsed)

    def sight(partition: int, blocks: Iterable[Parsed]) -> Iterator[tuple[int, Any]]:
        census, seen = Census(), []
        for block in blocks:
            votes = language_votes(block.tokens, stop_lists) if stop_lists else Counter()
            census += Census(block.tally, votes, Counter([partition]))
            fingerprints = block.fingerprints[block.has_words]
            places = np.full(len(fingerprints), partition, np.int32)
            seen.append(Sightings(fingerprints, places, hash_strings(block.documents["id"])))
        yield _TOTALS, census
        if seen:
            yield from Sightings.merge(seen).split(buckets)

    def total(pairs: Iterable[tuple[int, Any]]) -> Iterator[Census]:
        for key, value in merge_by_key(pairs, _merge):
            if key == _TOTALS:
                yield value
            else:
                distinct, repeated_ids = value.totals().tolist()
                yield Census(distinct=distinct, repeated_ids=repeated_ids)

    shuffled = parsed.mapPartitionsWithIndex(sight).partitionBy(buckets)
    return gather(shuffled.mapPartitions(total)) or Census(), shuffled


def count_blocks(parsed: RDD[Parsed], census: Census, shuffled: RDD, analyzer: Analyzer) -> RDD[Block]:
    """Term counts, with the first of each set of copies marked. Only fingerprints are shuffled, never documents."""
    lengths = census.blocks

    def find_repeats(pairs: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        for _, sightings in merge_by_key((pair for pair in pairs if pair[0] != _TOTALS), _merge):
            yield from sightings.repeats()

    def align(partition: int, pairs: Iterable[tuple[int, Any]]) -> list[FirstCopies | None]:
        """`zip` wants an element for each block."""
        return [FirstCopies([repeats for _, repeats in pairs]), *[None] * lengths[partition]][: lengths[partition]]

    def count(pairs: Iterable[tuple[Parsed, Any]]) -> Iterator[Block]:
        copies = FirstCopies([])
        for block, found in pairs:
            copies = found or copies
            yield count_block(block, analyzer, copies.mark(block.fingerprints) & block.has_words)

    repeats = shuffled.mapPartitions(find_repeats).partitionBy(parsed.getNumPartitions())
    return parsed.zip(one_by_one(repeats.mapPartitionsWithIndex(align))).mapPartitions(count)


def _merge(values: list[Any]) -> Any:
    return Sightings.merge(values) if isinstance(values[0], Sightings) else add_all(values)
