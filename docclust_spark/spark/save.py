"""Storing a run as a result folder."""

from typing import Any

import pyarrow as pa

from docclust_spark.clustering.centroids import matrix_to_table
from docclust_spark.progress import Progress
from docclust_spark.reading.batch import REJECTS
from docclust_spark.results.documents import VECTORS, vector_rows
from docclust_spark.spark.run import Run
from docclust_spark.spark.write import write_one, write_tables
from docclust_spark.storage.folder import Folder
from docclust_spark.storage.publish import write_manifest


def save_run(run: Run, folder: Folder, progress: Progress) -> dict[str, Any]:
    """Fill a staging folder, the manifest last, and return the manifest."""
    with progress.stage("write"):
        write_clusters(run, folder)
        counts = run.manifest["counts"]
        if counts["rejected"] or counts["skipped_files"]:
            write_tables(run.blocks.map(lambda block: block.rejects), REJECTS, folder / "rejects")
        else:
            write_one(REJECTS.empty_table(), folder / "rejects")
        if not run.settings.no_index:
            vocabulary = run.held.broadcast(run.model.vocabulary)
            write_tables(
                run.blocks.map(lambda block: vector_rows(block, vocabulary.value)), VECTORS, folder / "vectors"
            )
    if not run.settings.no_index:
        from docclust_spark.spark.index import write_index

        with progress.stage("index"):
            run.manifest["index"] = write_index(run, folder / "index")
    write_manifest(folder, run.manifest)
    return run.manifest


def write_clusters(run: Run, folder: Folder) -> None:
    """`documents/`, `clusters/`, `model/` and `changes/`: what a run holds without its blocks."""
    write_tables(run.documents, run.schema, folder / "documents")
    write_one(run.clusters, folder / "clusters")
    run.model.save(folder / "model")
    sums = matrix_to_table(run.totals.sums).append_column("size", pa.array(run.totals.sizes))
    (folder / "model" / "sums.parquet").write_table(sums)
    if run.changes is not None:
        write_one(run.changes, folder / "changes")
