"""`structgen tune` on each task's train.jsonl, scored on its dev.jsonl, beside spaCy and SetFit.

Each part keeps its results in OUTPUT and can be run alone. `score` needs the folder that `tune`
made, and `table` prints whatever is there.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from benchmarks.peers import trained
from benchmarks.report import cores, processor, progress
from benchmarks.tasks import Row, Task, load_scorer, load_task, positive
from benchmarks.tuning_tables import PRECISION, tables

TASKS = (
    "e2e_restaurants",
    "tasteset_recipes",
    "sroie_receipts",
    "nlupp_hotel",
    "banking77_intents",
    "xsid_multilingual",
    "crossner_music",
    "fire_relations",
)


def tune(train: Task, folder: Path, options: Namespace) -> dict[str, Any]:
    labels = folder / "train.jsonl"
    labels.write_text("".join(json.dumps(asdict(row)) + "\n" for row in train.rows))
    (folder / "score.json").unlink(missing_ok=True)  # it was of the model that is now replaced
    command = [sys.executable, "-m", "structgen", "tune", labels, "-o", folder / "model"]
    command += ["--schema", options.data / train.name / "schema.json"]
    command += ["--minutes", str(options.minutes), "--overwrite", "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Tuning for {train.name} failed. Its messages are above.")
    return {
        "seconds": time.perf_counter() - start,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "report": json.loads(report),
    }


def score(train: Task, dev: Task, folder: Path, options: Namespace) -> dict[str, Any]:
    import structgen

    def measure(extractor: Any, rows: Sequence[Row]) -> Any:
        extractor.run(train.rows[0].text)  # loads the model, and warms it up
        return structgen.evaluate(extractor, map(asdict, rows))

    if not (folder / "tune.json").exists():
        sys.exit(f"{folder} has no tuned model. Run the part `tune` first, with the same --rows.")
    tuned = structgen.Extractor(dev.schema, model=folder / "model", precision=PRECISION)
    report = measure(tuned, dev.rows)
    values = [row.result.data for row in report.rows]
    found = {
        "f1": load_scorer(options.data).f1(values, dev.rows),
        "f1_aligned": report.f1_aligned,
        "validity": report.validity,
        "documents_per_second": report.rows_per_second,
        "answered": report.overall.answered,
        "accepted": sum(row.accepted.answered for row in report.rows),
        "accepted_right": sum(row.accepted.right for row in report.rows),
        "confidences": [pair for row in report.rows for pair in row.confidences],
        "values": values,
    }
    if options.beside_default:
        with structgen.load() as engine:
            default = structgen.Extractor(dev.schema, model=engine)
            speed = measure(default, dev.rows[: options.beside_default]).rows_per_second
        found["default_documents_per_second"] = speed
    return found


def run_part(part: str, name: str, options: Namespace) -> None:
    dev, train = load_task(options.data, name), load_task(options.data, name, "train")
    train = replace(train, rows=train.rows[: options.rows])
    folder = options.output / f"{options.rows or 'all'}-rows" / name
    folder.mkdir(parents=True, exist_ok=True)
    progress(f"{name}: {part}")
    found: dict[str, Any] | None
    if part == "tune":
        found = tune(train, folder, options)
    elif part == "score":
        found = score(train, dev, folder, options)
    elif found := trained.run_peer(part, train, dev, 60 * options.minutes):
        found["f1"] = trained.f1_on(found["fields"], found["values"], dev, options.data)
    else:
        progress(f"{name}: {part} can express none of its fields")
        return
    found |= {"rows": len(train.rows), "machine": f"{processor()}, {cores()} cores"}
    (folder / f"{part}.json").write_text(json.dumps(found))
    progress(f"{name}: " + ", ".join(f"{k} {v:.3f}" for k, v in found.items() if type(v) is float))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds one folder per task")
    parser.add_argument("output", type=Path, help="a folder for models and results")
    parser.add_argument("parts", nargs="+", choices=["tune", "score", *trained.PEERS, "table"])
    parser.add_argument("--tasks", nargs="+", default=TASKS, metavar="TASK")
    parser.add_argument("--minutes", type=float, default=10, help="to train on each task")
    parser.add_argument("--rows", type=positive, help="train on the first so many (default: all)")
    parser.add_argument(
        "--beside-default",
        type=positive,
        metavar="ROWS",
        help="in `score`, also time the default model on so many rows",
    )
    options = parser.parse_args()
    for name in options.tasks:
        for part in options.parts:
            if part != "table":
                run_part(part, name, options)
    if "table" in options.parts:
        print(tables(options.data, options.output))


if __name__ == "__main__":
    main()
