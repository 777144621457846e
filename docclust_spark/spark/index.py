"""Writing `index/`: one shuffle brings documents together by fine cluster, and a second their postings by term."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import RDD
from threadpoolctl import threadpool_limits

from docclust_spark.search.fine import fine_centroids
from docclust_spark.search.layout import Layout
from docclust_spark.search.lookup import lookup_file, split_by_key
from docclust_spark.search.pieces import (
    Piece,
    distinct_rows,
    document_numbers,
    merged_runs,
    shard_files,
    spellings,
    text_file,
)
from docclust_spark.search.plain import part_name
from docclust_spark.search.postings import Inverted, invert, posting_files
from docclust_spark.spark.caching import Held
from docclust_spark.spark.reduce import Merger, gather, grouped, reduce_by_key
from docclust_spark.spark.run import Placed, Run
from docclust_spark.spark.write import write_files
from docclust_spark.storage.folder import Folder
from docclust_spark.text.counts import TermCounts

File = tuple[str, bytes]
_PIECES, _SIZES, _WORDS = range(3)


def write_index(run: Run, folder: Folder) -> dict[str, Any]:
    """Fill `folder`, which is a result's `index/`, and return facts for the manifest."""
    with threadpool_limits(1):
        centroids = fine_centroids(run.sample, int(run.totals.sizes.sum()), run.settings.seed)
    with Held(run.held.context) as held:
        vocabulary, fine, k = held.broadcast(run.model.vocabulary), held.broadcast(centroids), centroids.k

        def place(part: Iterable[tuple[tuple[Placed, TermCounts], int]]) -> Iterator[tuple[int, Any]]:
            words: Merger[pa.Table] = Merger(distinct_rows)

            def pieces() -> Iterator[Piece]:
                for (placed, counts), number in part:
                    if len(placed.documents):
                        words.add(spellings(counts))
                        yield Piece.of(placed.documents, counts, number, vocabulary.value, fine.value)

            for piece in merged_runs(pieces()):
                yield from ((_PIECES, piece), (_SIZES, piece.sizes(k + 1)))
            yield from ((_WORDS, table) for table in words.merged())

        cached = held.cache_parts(run.placed.zip(run.counts).zipWithUniqueId().mapPartitions(place), 3)
        sizes: Any = gather(cached[_SIZES])
        layout = Layout.plan(sizes[0], sizes[1], has_text=not run.settings.no_text)

        by_shard = cached[_PIECES].flatMap(lambda piece: piece.by_shard(layout))
        shards = grouped(by_shard, layout.shards).mapValues(lambda parts: Piece.merge(parts).in_index_order())
        write_files(shards.flatMap(lambda shard: shard_files(shard[0], shard[1], layout, vocabulary.value)), folder)
        write_files(_files_by_term(shards, layout), folder)
        write_files(_files_by_word(cached[_WORDS], layout.parts), folder)
    if layout.has_text:
        numbered = run.rows.map(lambda rows: rows.documents).zipWithUniqueId().filter(lambda pair: len(pair[0]) > 0)
        write_files(numbered.map(lambda pair: text_file(*pair)), folder)
    (folder / "index.json").write_bytes(layout.to_json())
    return {"fine_clusters": k, "postings": int(sizes[1].sum()), "text": layout.has_text}


def _files_by_term(shards: RDD[tuple[int, Piece]], layout: Layout) -> RDD[File]:
    """The postings, and the table of ids, which is divided in the same way."""

    def deal(numbered: tuple[int, Piece]) -> Iterator[tuple[int, tuple[Inverted, pa.Table]]]:
        shard, piece = numbered
        ids = pa.table({"id": piece.documents["id"], "document": document_numbers(shard, layout)})
        for (part, inverted), (_, rows) in zip(invert(*numbered, layout), split_by_key(ids, layout.parts), strict=True):
            yield part, (inverted, rows)

    def encode(numbered: tuple[int, list[tuple[Inverted, pa.Table]]]) -> Iterator[File]:
        part, dealt = numbered
        yield from posting_files(part, [inverted for inverted, _ in dealt])
        yield part_name("ids", part), lookup_file(pa.concat_tables(ids for _, ids in dealt))

    return grouped(shards.flatMap(deal), layout.parts).flatMap(encode)


def _files_by_word(tables: RDD[pa.Table], parts: int) -> RDD[File]:
    """Each word's term, and each term's words, so that a search needs no stemmer."""

    def deal(table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
        for name, columns in ("words", ["word", "term"]), ("spellings", ["term", "word"]):
            for number, rows in split_by_key(table.select(columns), parts):
                yield part_name(name, number), rows

    merged = reduce_by_key(tables.flatMap(deal), distinct_rows, min(parts, tables.getNumPartitions()))
    return merged.mapValues(lookup_file)
