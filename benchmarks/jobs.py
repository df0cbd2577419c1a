"""Whether a job's memory stays flat and its time grows linearly: python -m benchmarks.jobs

Each job is `structgen extract` in a process of its own, on a scripted engine, so what is measured
is all but the model: reading, filters, scheduling, validation, evidence, writing and resume state.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.report import cores, processor, progress, table
from structgen.documents.writers import FORMATS

MOST_MEMORY = 1.1  # times that of the small job
MOST_TIME = 1.05  # for a row, times that of the small job

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}
PROGRAM = """
import structgen, structgen.cli, structgen.testing
structgen.engines.load = lambda *_, **__: structgen.testing.scripted(['{"name": "Ada", "age": 36}'])
structgen.cli.main()
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(rows: int, format: str, update: bool = False) -> Cost:
    """Of the job; or with `update`, of taking in one more row afterwards."""
    with tempfile.TemporaryDirectory() as name:
        schema, source, out = (Path(name, each) for each in ("s.json", "in.jsonl", f"out.{format}"))
        schema.write_text(json.dumps(SCHEMA))
        with source.open("w") as file:
            for number in range(rows):  # no two alike, or a cache could hide a leak
                row = {"id": f"{number:07}", "text": f"Ada is 36, says note {number:07}."}
                file.write(json.dumps(row) + "\n")
        arguments = ["extract", str(source), "--schema", str(schema), "-o", str(out)]
        cost = _run(arguments)
        if update:
            with source.open("a") as file:
                file.write(json.dumps({"id": "new", "text": "Ada is 36."}) + "\n")
            cost = _run([*arguments, "--update"])
        if _count(out, format) != rows + update:
            raise SystemExit(f"The job of {rows:,} rows did not write one record for each.")
    return cost


def _run(arguments: list[str]) -> Cost:
    start = time.perf_counter()
    child = os.posix_spawn(sys.executable, [sys.executable, "-c", PROGRAM, *arguments], os.environ)
    _, status, usage = os.wait4(child, 0)
    if status:
        raise SystemExit("A record of the job is not `ok`.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, peak)


def _count(path: Path, format: str) -> int:
    """In little memory: a child's peak is never reported as less than its parent's size."""
    if format == "parquet":
        import pyarrow.parquet

        return int(pyarrow.parquet.read_metadata(path).num_rows)
    if format == "xlsx":
        import openpyxl

        return sum(1 for _ in openpyxl.load_workbook(path, read_only=True).active.values) - 1
    with path.open("rb") as file:
        return sum(1 for _ in file) - {"jsonl": 0, "csv": 1, "json": 2}[format]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs=2, default=(10_000, 100_000), metavar="N")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=["jsonl"])
    parser.add_argument("--update", action="store_true", help="measure adding one row instead")
    options = parser.parse_args()
    few, many = options.rows
    lines, met = [], True
    for format in sorted(options.formats, key=list(FORMATS).index):  # pyarrow is imported last
        costs = []
        for rows in (few, many):
            progress(f"{rows:,} rows to {format}")
            costs.append(measure(rows, format, options.update))
        small, large = costs
        memory, duration = large.peak_bytes / small.peak_bytes, large.seconds / small.seconds
        met = (
            met and (options.update or memory <= MOST_MEMORY) and duration <= MOST_TIME * many / few
        )
        peaks = [f"{cost.peak_bytes / 1e6:.0f} MB" for cost in costs]
        times = [f"{cost.seconds:.1f} s" for cost in costs]
        lines.append([format, *peaks, f"{memory:.3f}", *times, f"{duration:.2f}"])
    header = ["Format", f"Peak, {few:,} rows", f"Peak, {many:,} rows", "Ratio"]
    print(table([*header, f"Time, {few:,} rows", f"Time, {many:,} rows", "Ratio"], lines))
    print(f"\n{processor()}, {cores()} cores.")
    targets = "" if options.update else f"{MOST_MEMORY:g} times the memory and "
    targets += f"{MOST_TIME * many / few:g} times the time"
    print(f"{'Met' if met else 'Not met'}: at most {targets}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
