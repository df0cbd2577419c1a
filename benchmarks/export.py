"""Whether an export's memory stays flat and its time grows linearly: python -m benchmarks.export

Each export is `structgen export` in a process of its own. A record has two items in a list, and one
record in a hundred has a correction.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.jobs import Cost
from benchmarks.report import cores, processor, progress, table
from structgen.documents.records import text_digest
from structgen.documents.writers import FORMATS

FEW, MANY = 10_000, 100_000
MOST_MEMORY, MOST_TIME = 1.5, 11  # times those of the small export

SCHEMA = """
import datetime, decimal, pydantic

class Line(pydantic.BaseModel):
    product: str
    amount: decimal.Decimal

class Order(pydantic.BaseModel):
    customer: str
    day: datetime.date
    lines: list[Line]
"""
POINTERS = ["/customer", "/day", *(f"/lines/{n}/{k}" for n in "01" for k in ("product", "amount"))]


def record(number: int) -> dict:
    """No two are alike, or a cache could hide a leak."""
    lines = [{"product": f"Part {number}-{n}", "amount": f"{number}.{n}5"} for n in range(2)]
    evidence = {"span": [0, 9], "page": None, "confidence": 0.9, "cut": False, "doubt": None}
    fields = dict.fromkeys(POINTERS, evidence)
    return {
        "id": f"{number:07}",
        "source": f"orders.csv:{number + 2}",
        "status": "ok",
        "value": {"customer": f"Customer {number}", "day": "2026-03-04", "lines": lines},
        "fields": fields | ({} if number % 10 else {"/day": evidence | {"doubt": "ambiguous"}}),
        "error": None,
        "usage": {"input_tokens": 90, "output_tokens": 40},
        "text_digest": text_digest(f"Order {number}"),
        "format_version": 1,
    }


def measure(rows: int, format: str) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        schema, results, labels = (Path(name, each) for each in ("s.py", "r.jsonl", "c.jsonl"))
        schema.write_text(SCHEMA)
        with results.open("w") as file:
            file.writelines(json.dumps(record(number)) + "\n" for number in range(rows))
        with labels.open("w") as file:
            for number in range(0, rows, 100):
                value = record(number)["value"] | {"day": "2026-04-03"}
                file.write(json.dumps({"text": f"Order {number}", "expected": value}) + "\n")
        arguments = ["export", str(results), "-s", f"{schema}:Order", "--corrections", str(labels)]
        command = [sys.executable, "-m", "structgen", *arguments, "-o", f"{name}/out.{format}"]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        if status:
            raise SystemExit(f"The export of {rows:,} rows to {format} failed.")
        unit = 1 if sys.platform == "darwin" else 1024
        return Cost(time.perf_counter() - start, usage.ru_maxrss * unit)


def main(formats: list[str]) -> int:
    lines, met = [], True
    for format in formats:
        progress(format)
        (short, small), (long, large) = measure(FEW, format), measure(MANY, format)
        met &= large <= MOST_MEMORY * small and long <= MOST_TIME * short
        times = f"{short:.1f} s", f"{long:.1f} s", f"{long / short:.1f}"
        peaks = f"{small / 1e6:.0f} MB", f"{large / 1e6:.0f} MB", f"{large / small:.2f}"
        lines.append([format, *times, *peaks])
    sizes = f"{FEW:,} rows", f"{MANY:,} rows", "Ratio"
    print(table(["Format", *sizes, *sizes], lines))
    print(f"\n{processor()}, {cores()} cores. The targets are {'met' if met else 'not met'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(FORMATS)))
