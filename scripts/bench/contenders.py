"""The command line of each contender. Each writes `id` and `cluster` to `documents/` in its output folder."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.executable).parent


@dataclass(frozen=True)
class Trial:
    contender: str
    corpus: Path
    k: str
    flags: tuple[str, ...]  # for docclust
    master: str | None
    submit_options: tuple[str, ...]
    output: Path
    model: Path  # the output of the contender whose model this one applies
    save_model: bool


def script(name: str, *arguments: object) -> list[object]:
    return [sys.executable, HERE / f"{name}_job.py", *arguments]


def master(trial: Trial) -> list[str]:
    return ["--master", trial.master] if trial.master else []


def cluster_arguments(trial: Trial) -> list[object]:
    return [trial.corpus, "-o", trial.output, "-k", trial.k, *trial.flags]


def api(trial: Trial) -> list[object]:
    """Flags become keywords: `--no-index --method lloyd` is `no_index=True, method="lloyd"`."""
    settings: dict[str, object] = {}
    for word in ("--k", trial.k, *trial.flags):
        if word.startswith("--"):
            name = word[2:].replace("-", "_")
            settings[name] = True
        else:
            settings[name] = json.loads(word) if word[0].isdigit() else word
    return script("api", trial.corpus, trial.output, "--settings", json.dumps(settings), *master(trial))


def submit(trial: Trial) -> list[object]:
    job = HERE.parents[1] / "jobs" / "cluster.py"
    return [PROGRAMS / "spark-submit", *master(trial), *trial.submit_options, job, *cluster_arguments(trial)]


def mllib(trial: Trial, *options: object) -> list[object]:
    return script("mllib", trial.corpus, trial.output, "-k", trial.k, *master(trial), *options)


CONTENDERS: dict[str, Callable[[Trial], list[object]]] = {
    "docclust": lambda t: [PROGRAMS / "docclust", "cluster", *cluster_arguments(t), *master(t)],
    "api": api,
    "api-2000-partitions": lambda t: [*api(t), "--partitions", 2000],
    "submit": submit,
    "mllib": lambda t: mllib(t, *["--save"] * t.save_model),
    "mllib-block": lambda t: mllib(t, "--solver", "block"),
    "mllib-cosine": lambda t: mllib(t, "--distance", "cosine"),
    "kmeans": lambda t: script("scikit", t.corpus, t.output, "-k", t.k),
    "minibatch": lambda t: script("scikit", t.corpus, t.output, "-k", t.k, "--minibatch"),
    "empty": lambda t: script("empty", t.master or "local[*]"),
    "assign": lambda t: [PROGRAMS / "docclust", "assign", t.model, t.corpus, "-o", t.output, *master(t)],
    "mllib-assign": lambda t: mllib(t, "--load", t.model / "pipeline"),
}
OURS = ("docclust", "api", "api-2000-partitions", "submit", "assign")
APPLIES_MODEL_OF = {"assign": "docclust", "mllib-assign": "mllib"}
