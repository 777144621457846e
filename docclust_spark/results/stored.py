"""Opening a finished result. No JVM is needed where Python can read the folder."""

import json
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from docclust_spark.errors import DocclustError, UsageError
from docclust_spark.settings import Settings
from docclust_spark.storage.folder import Folder

if TYPE_CHECKING:
    from docclust_spark.clustering.sums import Totals
    from docclust_spark.results.model import Model

FORMAT_VERSION = 1


class StoredResult:
    """`folder` comes from `storage.publish.open_result`."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        try:
            self.manifest: dict[str, Any] = json.loads((folder / "manifest.json").read_bytes())
            version = int(self.manifest["format_version"])
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{folder} is not a docclust result: its manifest.json is not docclust's.") from None
        if version > FORMAT_VERSION:
            raise DocclustError(
                f"{folder} is in format {version}, and this docclust reads formats up to {FORMAT_VERSION}. "
                "Upgrade docclust to open it."
            )

    @cached_property
    def settings(self) -> Settings:
        """Those that the result was made with."""
        names = {field.name for field in fields(Settings)}
        stored = {name: value for name, value in self.manifest["settings"].items() if name in names}
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        return Settings(**values)

    @cached_property
    def clusters(self) -> pa.Table:
        return self.part("clusters").read_table()

    @cached_property
    def model(self) -> "Model":
        from docclust_spark.results.model import Model  # needs SciPy, which `show` and `search` do without

        return Model.load(self.part("model"))

    @cached_property
    def totals(self) -> "Totals":
        """The summed vectors and the number of each cluster's distinct documents, whatever the method."""
        from docclust_spark.clustering.centroids import table_to_matrix
        from docclust_spark.clustering.sums import Totals

        table = (self.part("model") / "sums.parquet").read_table()
        return Totals(table_to_matrix(table), table["size"].to_numpy(), {})

    def part(self, name: str) -> Folder:
        """A folder of the result, or an error that says why it has none."""
        if (self.folder / name).exists():
            return self.folder / name
        if (command := self.manifest["command"]) in ("assign", "similar"):
            raise UsageError(f"{self.folder} was made by `{command}` and has no {name}/. Use the result of `cluster`.")
        if name in ("vectors", "index"):
            raise UsageError(f"{self.folder} has no {name}/. Run `docclust cluster` again without --no-index.")
        raise DocclustError(f"{self.folder} has no {name}/.")
