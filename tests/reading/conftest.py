from dataclasses import dataclass

import pytest

from docclust_spark.reading.local import read_local
from docclust_spark.reading.tally import Tally
from docclust_spark.settings import Settings


@dataclass
class Reading:
    documents: list
    rejects: list
    tally: Tally

    @classmethod
    def of(cls, batches):
        documents, rejects, tally = [], [], Tally()
        for batch in batches:
            kept = batch.kept.to_pylist() or [{}] * len(batch.documents)
            documents += [own | more for own, more in zip(batch.documents.to_pylist(), kept, strict=True)]
            rejects += batch.rejects.to_pylist()
            tally += batch.tally
        assert (len(documents), len(rejects)) == (tally.documents, tally.rejected + tally.skipped)
        return cls(documents, rejects, tally)

    def __getitem__(self, field):
        return [document[field] for document in self.documents]

    @property
    def triples(self):
        return list(zip(self["id"], self["title"], self["text"], strict=True))

    @property
    def reasons(self):
        return {reject["source"]: reject["reason"] for reject in self.rejects}


@pytest.fixture(scope="session")
def gathered():
    """Batches as plain lists."""
    return Reading.of


@pytest.fixture(scope="session")
def read_paths():
    return lambda *paths, **settings: Reading.of(read_local(list(map(str, paths)), Settings(**settings)))


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """A new folder with these files, given by relative path."""

    def make(files):
        folder = tmp_path_factory.mktemp("input")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return make


@pytest.fixture(scope="session")
def read(folder_of, read_paths):
    """`read(name, content, **settings)` reads one file, with no Spark."""
    return lambda name, content, **settings: read_paths(folder_of({name: content}), **settings)
