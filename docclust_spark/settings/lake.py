"""Data-lake tables."""

from dataclasses import dataclass

from docclust_spark.errors import UsageError
from docclust_spark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class LakeSettings:
    """Data-lake tables."""

    where: str | None = option(
        None, "read only the rows of a table, Parquet or ORC that meet this Spark SQL condition", "SQL"
    )
    table: str | None = option(None, "also write the documents to this catalog table; needs --batch", "NAME")
    batch: str | None = option(None, "the batch of --table that this run replaces, such as a date", "KEY")


def check_batch(settings: LakeSettings) -> None:
    if (settings.table is None) != (settings.batch is None) or "" in (settings.table, settings.batch):
        raise UsageError("--table NAME and --batch KEY go together: the key says which rows a retry replaces.")
    if "${" in f"{settings.table} {settings.batch}":  # Spark SQL would put a setting's value there
        raise UsageError("--table and --batch cannot hold `${`. Was a variable left unexpanded?")
