"""The labelled tasks, their fixed split, and the scorer that comes with them."""

import argparse
import json
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TASKS = (
    "e2e_restaurants",
    "nlupp_hotel",
    "xsid_multilingual",
    "crossner_music",
    "tasteset_recipes",
)
_EXAMPLES = 8


@dataclass(frozen=True)
class Row:
    id: str
    text: str
    expected: Any


@dataclass(frozen=True)
class Task:
    name: str
    schema: dict[str, Any]
    rows: Sequence[Row]
    train: Sequence[Row] = ()  # whatever is chosen by measurement is chosen on these

    def split(self, name: str, count: int | None = None) -> Sequence[Row]:
        """The rows of one split, or the first `count` of them."""
        examples, tune = self.train[:_EXAMPLES], self.train[_EXAMPLES:]
        rows = {"examples": examples, "tune": tune, "report": self.rows}[name]
        if count is not None and count > len(rows):
            sys.exit(f"{self.name} has {len(rows)} {name} rows, not {count}. Ask for fewer.")
        return rows[:count]

    def examples(self, count: int) -> list[tuple[str, Any]]:
        return [(row.text, row.expected) for row in self.split("examples", count)]


# Warms up kernels and threads without leaving any real task's prompt in a cache.
WARM_UP = Task(
    "warm_up",
    {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
        "additionalProperties": False,
    },
    [
        Row(city, f"We moved to {city}.", {"city": city})
        for city in ("Oslo", "Lima", "Pune", "Bonn")
    ],
)


@dataclass(frozen=True)
class Scorer:
    """The functions of the data's own `score.py`, so that no tool is scored by our rules."""

    leaves: Callable[[Any, str], Iterator[tuple[str, str]]]
    f1_of_pairs: Callable[[Iterable[tuple[Any, Any]]], float]

    def f1(self, values: Sequence[Any], rows: Sequence[Row]) -> float:
        return self.f1_of_pairs(zip(values, (row.expected for row in rows), strict=True))


def load_task(data: Path, name: str, part: str = "dev") -> Task:
    try:
        schema = json.loads((data / name / "schema.json").read_text(encoding="utf-8"))
        return Task(name, schema, _rows(data / name, part), _rows(data / name, "train"))
    except OSError as error:
        sys.exit(f"Cannot read {error.filename}. Give the folder that holds one folder per task.")


def _rows(folder: Path, part: str) -> list[Row]:
    with (folder / f"{part}.jsonl").open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines if line.strip()]
    return [Row(each["id"], each["text"], each["expected"]) for each in records]


def load_scorer(data: Path) -> Scorer:
    for folder in (data.resolve(), *data.resolve().parents[:2]):
        if (path := folder / "score.py").is_file():
            names = runpy.run_path(str(path))
            return Scorer(names["leaves"], names["f1"])
    sys.exit(f"No score.py in {data} or the two folders above it. Put the data's scorer there.")


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def task_parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every benchmark over the tasks takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds one folder per task")
    parser.add_argument("--model", default=MODEL, help="a hub name or a folder")
    parser.add_argument("--tasks", nargs="+", default=TASKS, metavar="TASK")
    parser.add_argument("--split", choices=["report", "tune"], default="report")
    return parser
