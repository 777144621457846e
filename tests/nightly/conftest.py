import json
import random

import pytest

THEMES = {
    "football": "goal striker referee penalty league keeper midfield stadium tackle coach",
    "elections": "ballot voter candidate campaign poll senate turnout debate constituency manifesto",
    "floods": "river rainfall evacuation sandbag embankment storm drainage rescue torrent dam",
    "baking": "flour dough oven yeast butter pastry crust sugar knead loaf",
    "chess": "bishop knight pawn gambit castling rook endgame checkmate grandmaster board",
}
FILLER = ["today", "report", "week", "people", "local", "news", "city", "morning"]


@pytest.fixture
def stories():
    """Records of six words of a theme and two that all themes share. Each night has its own."""

    def make(night, *themes, count=15):
        records = []
        for theme in themes:
            draw = random.Random(f"{night} {theme}")
            for number in range(count):
                words = draw.sample(THEMES[theme].split(), 6) + draw.sample(FILLER, 2)
                records.append({"id": f"{night}-{theme}-{number}", "text": " ".join(words), "theme": theme})
        return records

    return make


@pytest.fixture
def jsonl(tmp_path):
    def write(name, records):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write
