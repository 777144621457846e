"""Labelled corpora of any size, made by remixing a real one.

Draw a real document, cut it into 12-word runs, and swap half of them for runs from others of its class.
"""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

SHAPES = {
    "full": "documents of about 1.3 kB",
    "lines": "twelve words each",
    "growing": "full documents whose vocabulary grows by 12.5 new words each, so to 5 million at 400,000",
}
MAX_WORDS = 720  # the few very long documents would otherwise supply much of their class's text
GROUP_ROWS = 5_000
FILES = 8


@dataclass(frozen=True)
class Runs:
    """A corpus cut into runs of words, in class order. Document d holds runs `starts[d]` to `starts[d + 1]`."""

    text: pa.Array
    starts: np.ndarray
    labels: pa.Array
    class_first: np.ndarray  # for each document, the first run of its class
    class_end: np.ndarray


def read_labelled(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def cut(records: list[dict], run_words: int) -> Runs:
    records = sorted((record for record in records if record["text"].strip()), key=lambda record: str(record["label"]))
    runs, starts = [], [0]
    for record in records:
        words = record["text"].split()[:MAX_WORDS]
        runs += [" ".join(words[at : at + run_words]) for at in range(0, len(words), run_words)]
        starts.append(len(runs))
    labels, offsets = np.array([str(record["label"]) for record in records]), np.array(starts)
    first, end = (offsets[np.searchsorted(labels, labels, side=side)] for side in ("left", "right"))
    return Runs(pa.array(runs), offsets, pa.array(labels), first, end)


def remix(runs: Runs, rows: np.ndarray, shape: str, seed: int) -> pa.Table:
    """The documents numbered `rows`, which are consecutive."""
    rng = np.random.default_rng([seed, rows[0]])
    drawn = rng.integers(len(runs.labels), size=len(rows))
    lengths = np.full(len(rows), 3) if shape == "lines" else np.diff(runs.starts)[drawn]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    source = np.repeat(drawn, lengths)
    chosen = rng.integers(runs.class_first[source], runs.class_end[source])
    if shape != "lines":  # lines swap every run, or most of a large corpus would be copies
        own = runs.starts[source] + np.arange(len(source)) - np.repeat(offsets[:-1], lengths)
        chosen = np.where(rng.random(len(source)) < 0.5, chosen, own)
    text = pc.binary_join(pa.ListArray.from_arrays(offsets, runs.text.take(chosen)), " ")
    if shape == "growing":
        text = pc.binary_join_element_wise(text, new_words(rows), " ")
    return pa.table({"id": pa.array(rows).cast(pa.string()), "text": text, "label": runs.labels.take(drawn)})


def new_words(rows: np.ndarray) -> pa.Array:
    """For each document, 12 or 13 six-letter words that no other has."""
    bounds = np.append(rows, rows[-1] + 1) * 25 // 2
    # A multiplier coprime with 26 permutes the six-letter words, so that neighbours share no prefix.
    numbers = np.arange(bounds[0], bounds[-1]) * 190_921_247 % 26**6
    letters = (numbers[:, None] // 26 ** np.arange(6) % 26 + ord("a")).astype(np.uint8)
    words = pa.array(letters.view("S6").ravel()).cast(pa.string())
    return pc.binary_join(pa.ListArray.from_arrays(bounds - bounds[0], words), " ")


def build(source: Path, work: Path, documents: int, shape: str = "full", seed: int = 0) -> Path:
    """A folder of Parquet files (`id`, `text`, `label`) under `work`. One that is already there is reused."""
    folder = work / f"{source.name.split('.')[0]}-{shape}-{documents}-seed{seed}"
    if folder.exists():
        return folder
    staging = folder.with_suffix(".partial")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    runs = cut(read_labelled(source), 4 if shape == "lines" else 12)
    group_rows = GROUP_ROWS * (10 if shape == "lines" else 1)
    schema = pa.schema(dict.fromkeys(("id", "text", "label"), pa.string()))

    def write(part: int) -> None:
        first, end = documents * part // FILES, documents * (part + 1) // FILES
        with pq.ParquetWriter(staging / f"part-{part}.parquet", schema, use_dictionary=["label"]) as writer:
            for at in range(first, end, group_rows):
                writer.write_table(remix(runs, np.arange(at, min(at + group_rows, end)), shape, seed))

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(write, range(FILES)))
    return staging.rename(folder)
