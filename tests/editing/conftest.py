import json
import random

import pytest

from docclust_spark.cli.main import main

THEMES = {
    "battery": "battery charger drains swollen voltage overheats",
    "parcel": "parcel courier tracking doorstep depot delayed",
    "invoice": "invoice refund overcharged receipt payment tax",
    "login": "password login locked reset account username",
}


@pytest.fixture(scope="session")
def tickets():
    """Twenty on each theme, then a copy, a repeated id and two that no cluster can take."""
    rng = random.Random(0)
    rows = [
        {"id": f"{theme}-{i}", "text": f"{', '.join(rng.sample(words.split(), 4))}, ticket {i}", "label": theme}
        for theme, words in THEMES.items()
        for i in range(20)
    ]
    for row in rows:
        row["text"] += " from ann@example.org"
    rows += [rows[0] | {"id": "copy"}, rows[25] | {"id": "battery-1"}]
    return [
        *rows,
        {"id": "stop", "text": "the and of", "label": "parcel"},
        {"id": "odd", "text": "zebra", "label": None},
    ]


@pytest.fixture(scope="session")
def cluster_tickets(spark, tickets, tmp_path_factory):
    """Cluster the tickets with these options. The input is gone afterwards."""

    def build(*options):
        folder = tmp_path_factory.mktemp("tickets")
        source = folder / "tickets.jsonl"
        source.write_text("".join(json.dumps(row) + "\n" for row in tickets) + "{broken\n")
        assert main(["cluster", str(source), "-o", str(folder / "result"), "--keep", "label", *map(str, options)]) == 0
        source.unlink()
        return folder / "result"

    return build


@pytest.fixture(scope="session")
def result(cluster_tickets):
    return cluster_tickets("-k", 4)
