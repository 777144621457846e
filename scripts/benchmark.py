#!/usr/bin/env python3
"""Run docclust and its peers in turn, as whole processes, and print time, peak memory and NMI.

  scripts/benchmark.py 20ng.jsonl.gz --work /var/tmp/bench -k 20 100 --run docclust mllib minibatch
  scripts/benchmark.py 20ng.jsonl.gz --work /var/tmp/bench --run docclust:100,1000,auto mllib assign mllib-assign

The ratio is a row's time over that of docclust's first row at the same k (`assign` for the rows that assign).
Every row is also appended to WORK/results.jsonl, and each run's log is kept in WORK/runs.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
from bench.contenders import APPLIES_MODEL_OF, CONTENDERS, OURS, PROGRAMS, Trial
from bench.corpus import SHAPES, build
from bench.measure import ROLES, measure
from sklearn.metrics import normalized_mutual_info_score


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("source", type=Path, help="a .jsonl.gz of text and label to build corpora from, or a folder to run on as it is")
    add("--work", type=Path, required=True, help="folder for corpora, outputs and logs")
    add("--documents", type=int, nargs="+", default=[400_000], metavar="N")
    add("--shape", choices=SHAPES, default="full", help="; ".join(f"{name}: {text}" for name, text in SHAPES.items()))
    add("-k", nargs="+", default=["100"], metavar="K")
    add(
        "--run",
        nargs="*",
        default=["docclust", "mllib", "minibatch"],
        metavar="NAME[:K,K]",
        help=f"contenders, in order, from {', '.join(CONTENDERS)}; each may have values of k of its own",
    )
    add("--flags", action="append", help="as --flags='--method lloyd'; repeat for more rows (default: --no-index)")
    add("--master", help="Spark master of every contender")
    add("--submit-options", default="--driver-memory 2560m", help="for spark-submit (default: %(default)s)")
    args = parser.parse_args()
    if unknown := {entry.partition(":")[0] for entry in args.run} - set(CONTENDERS):
        parser.error(f"no contender is named {', '.join(sorted(unknown))}")
    return args


def trials(args: argparse.Namespace, corpus: Path) -> Iterator[Trial]:
    def output(contender: str, k: str, flags: str) -> Path:
        return args.work.resolve() / "runs" / re.sub(r"\W+", "-", f"{corpus.name} {contender} k{k} {flags}").strip("-")

    names = [entry.partition(":")[0] for entry in args.run]
    for name, entry in zip(names, args.run, strict=True):
        for k in entry.partition(":")[2].split(",") if ":" in entry else args.k:
            for flags in (args.flags or ["--no-index"]) if name in OURS else [""]:
                yield Trial(
                    contender=name,
                    corpus=corpus,
                    k=k,
                    flags=tuple(shlex.split(flags)),
                    master=args.master,
                    submit_options=tuple(shlex.split(args.submit_options)),
                    output=output(name, k, flags),
                    model=output(APPLIES_MODEL_OF.get(name, name), k, flags),
                    save_model="mllib-assign" in names,
                )


def nmi(trial: Trial) -> float | None:
    """Against the corpus's labels, where it has them. Unassigned documents count as one more cluster."""
    if not (trial.output / "documents").exists() or not any(trial.corpus.glob("*.parquet")):
        return None
    truth = pq.read_table(trial.corpus, columns=["id", "label"])
    joined = truth.join(pq.read_table(trial.output / "documents", columns=["id", "cluster"]), "id")
    labels = joined["label"].combine_chunks().dictionary_encode().indices
    return float(normalized_mutual_info_score(labels.to_numpy(), joined["cluster"].fill_null(-1).to_numpy()))


def run(trial: Trial) -> dict:
    if trial.contender in APPLIES_MODEL_OF and not trial.model.exists():
        sys.exit(f"{trial.contender} applies the model of {APPLIES_MODEL_OF[trial.contender]}: run that before it")
    shutil.rmtree(trial.output, ignore_errors=True)
    trial.output.parent.mkdir(parents=True, exist_ok=True)
    log = trial.output.with_suffix(".log")
    measured = measure([str(word) for word in CONTENDERS[trial.contender](trial)], log)
    untimed, manifest = trial.output / "untimed-seconds", trial.output / "manifest.json"
    return {
        "corpus": trial.corpus.name,
        "contender": trial.contender,
        "flags": shlex.join(trial.flags),
        "master": trial.master,
        "k": trial.k,
        "seconds": measured.seconds - (float(untimed.read_text()) if untimed.exists() else 0),
        "stages": sum(json.loads(manifest.read_text())["timings"].values()) if manifest.exists() else None,
        "peaks": measured.peaks,
        "nmi": None if measured.status else nmi(trial),
        "failed": str(log) if measured.status else None,
    }


def table_line(row: dict, rows: list[dict]) -> str:
    name = f"{row['contender']} {row['flags']}".strip()
    if row["failed"]:
        return f"| {name} | {row['k']} | failed: see {row['failed']} |"
    ours = "assign" if row["contender"] in APPLIES_MODEL_OF else "docclust"
    base = [other for other in rows if (other["contender"], other["k"], other["failed"]) == (ours, row["k"], None)]
    cells = [
        name,
        row["k"],
        f"{row['seconds']:.1f}",
        f"{row['seconds'] / base[0]['seconds']:.2f}" if base else "",
        f"{row['stages']:.1f}" if row["stages"] else "",
        *(f"{row['peaks'][role] / 1e9:.2f}" if role in row["peaks"] else "" for role in ROLES),
        "" if row["nmi"] is None else f"{row['nmi']:.3f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    args = parse_arguments()
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    header = ["contender", "k", "seconds", "ratio", "after start-up", *(f"{role}, GB" for role in ROLES), "NMI"]
    failed = False
    for documents in args.documents:
        corpus = args.source if args.source.is_dir() else build(args.source, args.work, documents, args.shape)
        print(f"\n{corpus.name}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
        rows: list[dict] = []
        for trial in trials(args, corpus.resolve()):
            rows.append(run(trial))
            print(table_line(rows[-1], rows), flush=True)
            with (args.work / "results.jsonl").open("a") as results:
                print(json.dumps(rows[-1]), file=results)
        failed |= any(row["failed"] for row in rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
