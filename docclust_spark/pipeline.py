"""The main job, top to bottom."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from docclust_spark.blocks import parse_batch, titled_texts
from docclust_spark.clustering.fit import Fit, fit
from docclust_spark.clustering.loop import Record
from docclust_spark.clustering.sums import Totals
from docclust_spark.errors import DocclustError
from docclust_spark.labelling.describe import describe
from docclust_spark.progress import Progress
from docclust_spark.results.documents import document_schema
from docclust_spark.results.manifest import build_manifest
from docclust_spark.results.model import Model
from docclust_spark.results.summary import cluster_table
from docclust_spark.settings import Settings
from docclust_spark.spark.caching import Held
from docclust_spark.spark.census import Census, count_blocks, take_census
from docclust_spark.spark.features import Features, build_features, sample_documents
from docclust_spark.spark.input import Input
from docclust_spark.spark.run import Run, place_documents
from docclust_spark.spark.stop_lists import stop_lists
from docclust_spark.text.analyzer import Analyzer
from docclust_spark.text.languages import choose_languages, named_languages
from docclust_spark.text.stems import STEMMED
from docclust_spark.text.stop_words import read_stop_words


@dataclass(frozen=True)
class Plan:
    """The settings, with the files that they name read and checked. It needs no Spark."""

    settings: Settings
    languages: list[str] | None
    stop_words: frozenset[str]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        stop_words = read_stop_words(settings.stop_words) if settings.stop_words else frozenset()
        return cls(settings, named_languages(settings.language), stop_words)


def cluster_input(source: Input, plan: Plan, held: Held, progress: Progress) -> Run:
    """Read, count, weigh, cluster, label and place the documents. The run's caches belong to `held`."""
    settings, context = plan.settings, held.context
    with progress.stage("read"):
        whole_text = not (settings.no_index or settings.no_text)
        parsed = held.cache(source.batches.map(partial(parse_batch, whole_text=whole_text)))
        census, fingerprints = take_census(parsed, None if plan.languages else stop_lists(context, STEMMED))
        _check(census, settings)
    with progress.stage("weigh"):
        analyzer = Analyzer(stop_lists(context, plan.languages or choose_languages(census.votes)), plan.stop_words)
        blocks = held.cache(count_blocks(parsed, census, fingerprints, analyzer))
        features = build_features(held, blocks, census.distinct, analyzer, settings)
        parsed.unpersist()
    with progress.stage("cluster"), ThreadPoolExecutor(1) as background:
        fetching = background.submit(sample_documents, blocks, features.sample)  # while the driver finds a start
        fitted = _fit(features, settings, progress)
        sampled = fetching.result()
    with progress.stage("label"):
        rows = fitted.centroids.nearest(features.sample.matrix).cluster
        texts = titled_texts(sampled).combine_chunks()
        descriptions = describe(fitted.sums, fitted.sizes, features.vocabulary, analyzer, texts, rows, {}, settings)
        ids = np.arange(len(fitted.sizes), dtype=np.int32)
        labels = descriptions["label"].to_pylist()
        model = Model(
            analyzer,
            features.vocabulary,
            fitted.centroids,
            settings.method,
            ids,
            labels,
            len(ids),
            settings.min_similarity,
        )
    with progress.stage("assign"):
        placed, summary = place_documents(held, blocks, model, settings.no_text)

    manifest = build_manifest("cluster", settings, model, summary, census.tally, source.kept_schema.names)
    manifest |= {"timings": progress.timings, "iterations": fitted.history, "candidates": fitted.candidates}
    manifest["warnings"] += fitted.warnings
    if census.repeated_ids:
        manifest["warnings"].append(f"{census.repeated_ids:,} documents repeat another's id; each has its own row")
    return Run(
        settings=settings,
        model=model,
        totals=Totals(fitted.sums, fitted.sizes, {}),
        clusters=cluster_table(descriptions, model, summary),
        summary=summary,
        manifest=manifest,
        placed=placed,
        schema=document_schema(source.kept_schema, model),
        sample=features.sample,
        sample_documents=sampled.append_column("cluster", pa.array(np.where(rows < 0, -1, ids[rows]))),
        changes=None,
        blocks=blocks,
        corpus=features.corpus,
        held=held,
    )


def _check(census: Census, settings: Settings) -> None:
    census.tally.check(settings)
    if not census.tally.documents:
        raise DocclustError("There is nothing to cluster: the input holds no documents.")
    if not census.distinct:
        raise DocclustError("There is nothing to cluster: every document is empty. Is the text in another field?")


def _fit(features: Features, settings: Settings, progress: Progress) -> Fit:
    def record(iteration: Record) -> None:
        iteration |= features.corpus.traffic
        progress.update(f"iteration {iteration['iteration']}: {iteration['moved']:,} documents moved")

    try:
        return fit(features.corpus, features.sample, settings, on_iteration=record)
    finally:
        features.corpus.release()
