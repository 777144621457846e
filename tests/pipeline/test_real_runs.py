"""Whole processes, on public corpora and at awkward sizes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import normalized_mutual_info_score

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def docclust(*args, **options):
    command = [sys.executable, "-m", "docclust_spark", *map(str, args)]
    outcome = subprocess.run(command, capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stderr
    assert not any(noise in outcome.stderr for noise in ("WARN", "Traceback", "log4j", "\x1b"))
    return outcome


def label_words(result):
    return {
        word.strip(",") for label in pq.read_table(result / "clusters")["label"].to_pylist() for word in label.split()
    }


def test_raw_newsgroups(unpack, tmp_path):
    docclust("cluster", unpack("20news-bydate"), "-o", tmp_path / "out", "-k", 20, "--keep", "folder", "--no-index")
    documents = pq.read_table(tmp_path / "out" / "documents")
    assert len(documents) == 18_846
    assert normalized_mutual_info_score(documents["folder"], documents["cluster"].fill_null(-1)) >= 0.70
    assert len(label_words(tmp_path / "out") & {"hockey", "baseball", "space", "encryption", "car", "bike", "god"}) >= 5


def test_raw_reuters(unpack, tmp_path):
    docclust("cluster", unpack("reuters21578") / "*.sgm", "-o", tmp_path / "out", "-k", 30, "--no-index")
    assert len(pq.read_table(tmp_path / "out" / "documents")) == 21_578
    assert len(label_words(tmp_path / "out") & {"oil", "wheat", "dividend", "trade", "bond", "gold", "net"}) >= 4


def test_many_terms_and_clusters_fit_in_a_small_driver(tmp_path):
    random = np.random.default_rng(0)
    words = random.permutation(np.tile(np.arange(100_000), 3)).reshape(2000, 150)
    lines = (json.dumps({"id": str(i), "text": " ".join(f"w{n}" for n in row)}) for i, row in enumerate(words))
    (tmp_path / "wide.jsonl").write_text("\n".join(lines))
    memory = "--conf", "spark.driver.memory=1g"
    docclust("cluster", tmp_path / "wide.jsonl", "-o", tmp_path / "out", "-k", 500, "--min-df", 1, *memory)
    counts = json.loads((tmp_path / "out" / "manifest.json").read_text())["counts"]
    assert (counts["clustered"], counts["terms"]) == (2000, 100_000)
    assert counts["clusters"] > 450


def test_the_demo_runs_from_an_installed_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    docclust("demo", **installed)
    manifest = json.loads((tmp_path / "docclust-demo" / "manifest.json").read_text())
    assert manifest["inputs"][0].startswith(str(tmp_path / "site"))
    assert (manifest["counts"]["read"], manifest["counts"]["clusters"]) == (120, 6)
    assert "Result: docclust-demo" in docclust("demo", **installed).stderr
