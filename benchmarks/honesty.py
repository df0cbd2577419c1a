"""Whether structgen admits that a text does not state a value, or is about something else."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import structgen
from benchmarks.report import progress, table
from benchmarks.tasks import Task, load_task, positive, task_parser


def all_required(schema: dict[str, Any]) -> dict[str, Any]:
    """A flat record's schema, with null taken out of each field."""
    fields = {}
    for name, field in schema["properties"].items():
        (kept,) = (each for each in field.get("anyOf", [field]) if each.get("type") != "null")
        fields[name] = {key: value for key, value in field.items() if key != "anyOf"} | kept
    return schema | {"properties": fields}


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.0%} of {len(flags)}" if flags else "-"


def marked(task: Task, engine: structgen.Engine, options: Namespace) -> list[str]:
    rows = task.split(options.split, options.rows)
    extractor = structgen.Extractor(all_required(task.schema), model=engine)
    flags: dict[bool, list[bool]] = {True: [], False: []}
    for row, result in zip(rows, extractor.map(row.text for row in rows), strict=True):
        for name, value in row.expected.items():
            flags[value is None].append(result.fields[f"/{name}"].doubt == "not_stated")
    return [task.name, share(flags[True]), share(flags[False])]


def nulls(
    task: Task, others: Sequence[Task], engine: structgen.Engine, options: Namespace
) -> list[str]:
    extractor = structgen.Extractor(task.schema, model=engine, allow_missing=True)
    own = task.split(options.split, options.rows)
    each = max(len(own) // len(others), 1)
    foreign = [row for other in others for row in other.split(options.split, each)]
    flags = [
        [r.status == "ok" and r.value is None for r in extractor.map(row.text for row in rows)]
        for rows in (foreign, own)
    ]
    return [task.name, *map(share, flags)]


def main() -> int:
    parser = task_parser(__doc__)
    parser.add_argument("--rows", type=positive, default=40, help="of each task")
    flat = ["e2e_restaurants", "nlupp_hotel"]
    parser.add_argument("--required", nargs="*", default=flat, metavar="TASK")
    parser.add_argument("--missing", nargs="*", metavar="TASK", help="default: all of --tasks")
    options = parser.parse_args()
    tasks = [load_task(options.data, name) for name in options.tasks]
    engine = structgen.load(options.model)

    lines = []
    for name in options.required:
        lines.append(marked(load_task(options.data, name), engine, options))
        progress(", ".join(lines[-1]))
    print(table(["All fields required", "Absent values marked", "Present values marked"], lines))
    lines = []
    for task in tasks:
        if options.missing is None or task.name in options.missing:
            lines.append(nulls(task, [t for t in tasks if t is not task], engine, options))
            progress(", ".join(lines[-1]))
    header = ["With allow_missing", "Other tasks' rows that give null", "Own rows that give null"]
    print(f"\n{table(header, lines)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
