import gzip
import json
import re
import sys
from collections import Counter

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.slow


def cluster(run_cli, source, output, *options):
    outcome = run_cli("cluster", *source, "-o", output, "--no-index", "--previous", output.parent, *options)
    assert outcome.status == 0, outcome.err
    return {row["id"]: row["cluster"] for row in pq.read_table(output / "documents").to_pylist()}


def share_kept(before, after):
    share = sum(after[id_] == old for id_, old in before.items()) / len(before)
    print(f"{share:.1%} of {len(before):,} documents kept their cluster", file=sys.__stdout__)
    return share


def test_reuters_stories_keep_their_clusters_over_five_growing_nights(run_cli, unpack, tmp_path):
    files = sorted(unpack("reuters21578").glob("*.sgm"))  # in order of date
    stories = [story for file in files for story in re.findall(rb"(?s)<REUTERS .*?</REUTERS>", file.read_bytes())]
    (tmp_path / "in").mkdir()
    before = None
    for night in range(5):
        part = stories[len(stories) * night // 5 : len(stories) * (night + 1) // 5]
        (tmp_path / "in" / f"{night}.sgm").write_bytes(b"\n".join(part))
        after = cluster(run_cli, [tmp_path / "in"], tmp_path / "out" / str(night), "-k", 30, "--first-run")
        assert before is None or share_kept(before, after) > 0.9
        before = after
    assert len(after) == 21_578


def test_a_withheld_newsgroup_appears_as_a_new_cluster(run_cli, corpora, jsonl, tmp_path):
    with gzip.open(corpora / "labelled" / "20ng.jsonl.gz", "rt") as lines:
        records = [json.loads(line) for line in lines]
    withheld = [record for record in records if record["label"] == "rec.sport.hockey"]
    sources = [jsonl("old", [record for record in records if record["label"] != "rec.sport.hockey"])]
    before = cluster(run_cli, sources, tmp_path / "out" / "1", "-k", 19, "--first-run")
    after = cluster(run_cli, [*sources, jsonl("new", withheld)], tmp_path / "out" / "2")

    changes = pq.read_table(tmp_path / "out" / "2" / "changes").to_pylist()
    assert [row["change"] for row in changes] == ["kept"] * 19 + ["new"]
    assert Counter(after[str(record["id"])] for record in withheld)[19] > 0.9 * len(withheld)
    assert share_kept(before, after) > 0.95
