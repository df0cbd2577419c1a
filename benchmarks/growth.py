"""Does any stage of an extraction grow faster than its input? It needs no model and no data.

Each case runs on a scripted model at a usual size, and at ten times that. Ten times the time is
linear. The figures are processor time, and the least of three runs on different texts.
"""

import argparse
import base64
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from random import Random
from typing import Any, NamedTuple
from unittest.mock import patch

import structgen
from benchmarks.report import cores, processor, table
from benchmarks.tasks import positive
from structgen.engines.decoding.sequence import Sequence
from structgen.extraction.job import Job
from structgen.extraction.runner import Runner
from structgen.testing import scripted
from structgen.testing.pretend import FunctionBackend

STAGES = {
    "Prompt and grammar": (Runner, "start"),
    "Drafts": (Sequence, "plan"),
    "Masks": (Sequence, "masks"),
    "Accepting": (Sequence, "accept"),
    "Validation and evidence": (Job, "settle"),
    "The scripted model": (FunctionBackend, "sample"),
}
_NOISE = 0.005  # seconds, below which a stage's ratio says nothing
TEXT = {"type": "string"}
QUOTE = TEXT | {"x-quote": True}


class Case(NamedTuple):
    schema: dict[str, Any]
    text: str
    answer: Any
    streams: bool = False


def record(fields: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def words(random: Random, count: int) -> list[str]:
    return ["".join(random.choices("aeinorstublmd", k=7)).title() for _ in range(count)]


def document(random: Random, scale: int) -> Case:
    names = words(random, 200 * scale)
    text = " ".join(f"{name}, {n}.50." if n % 9 == 0 else name for n, name in enumerate(names))
    fields = {"name": QUOTE, "total": {"type": "number"}}
    return Case(record(fields), text, {"name": names[-2], "total": 18.5})


def unbroken_word(random: Random, scale: int) -> Case:
    blob = base64.b32encode(random.randbytes(940 * scale)).decode().strip("=")
    return Case(record({"key": QUOTE}), f"The key is {blob} now.", {"key": blob})


def long_string(random: Random, scale: int) -> Case:
    text = " ".join(words(random, 100 * scale))
    return Case(record({"summary": TEXT}), text, {"summary": text})


def quotes(random: Random, scale: int, unique: bool = False) -> Case:
    names = words(random, 30 * scale)
    schema = {"type": "array", "items": QUOTE, "uniqueItems": unique}
    return Case(record({"names": schema}), ", ".join(names), {"names": names})


def objects(random: Random, scale: int) -> Case:
    rows = [{"name": n, "price": random.randint(1, 9999) / 4} for n in words(random, 30 * scale)]
    schema = {"type": "array", "items": record({"name": QUOTE, "price": {"type": "number"}})}
    text = " ".join(f"{row['name']} costs {row['price']}." for row in rows)
    return Case(record({"items": schema}), text, {"items": rows})


def dates(random: Random, scale: int) -> Case:
    days = [str(date.fromordinal(n)) for n in random.sample(range(730_000, 740_000), 30 * scale)]
    schema = {"type": "array", "items": TEXT | {"format": "date"}}
    return Case(record({"days": schema}), ", ".join(days), {"days": days})


def free_keys(random: Random, scale: int) -> Case:
    counts = {name: random.randint(1, 999) for name in words(random, 30 * scale)}
    schema = {"type": "object", "additionalProperties": {"type": "integer"}}
    return Case(schema, ", ".join(f"{name} {n}" for name, n in counts.items()), counts)


def fields(random: Random, scale: int) -> Case:
    values = dict(zip(words(random, 20 * scale), words(random, 20 * scale), strict=True))
    schema = record(dict.fromkeys(values, {"anyOf": [QUOTE, {"type": "null"}]}))  # noqa: RUF024
    return Case(schema, ", ".join(f"{name} {value}" for name, value in values.items()), values)


def choices(random: Random, scale: int) -> Case:
    labels = words(random, 100 * scale)
    return Case(record({"label": {"enum": labels}}), f"It is {labels[7]}.", {"label": labels[7]})


CASES: dict[str, Callable[[Random, int], Case]] = {
    "A document of 200 words": document,
    "A quote of one word of 1,500 letters": unbroken_word,
    "A string of 100 words": long_string,
    "A list of 30 quotes": quotes,
    "A set of 30 quotes": lambda random, scale: quotes(random, scale, unique=True),
    "A list of 30 objects": objects,
    "The same, streamed": lambda random, scale: objects(random, scale)._replace(streams=True),
    "A list of 30 dates": dates,
    "A map of 30 keys": free_keys,
    "A record of 20 fields": fields,
    "A choice among 100": choices,
}


@contextmanager
def timing() -> Iterator[Counter[str]]:
    seconds: Counter[str] = Counter()

    def timed(stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = method(*arguments)
            seconds[stage] += time.thread_time() - began
            return result

        return call

    with ExitStack() as stack:
        for stage, (owner, name) in STAGES.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        began = time.process_time()
        yield seconds
        seconds["all"] = time.process_time() - began


def measure(case: Case) -> Counter[str]:
    with scripted(json.dumps(case.answer)) as engine, timing() as seconds:
        extractor = structgen.Extractor(case.schema, model=engine, chunk_tokens=10**6)
        value = list(extractor.stream(case.text))[-1] if case.streams else extractor(case.text)
    if value != case.answer:
        sys.exit(f"The answer is not the scripted one: {value!r:.200}")
    return seconds


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=positive, default=1, help="multiplies both sizes")
    parser.add_argument("--only", default="", help="the cases whose names have this text")
    options, random, lines = parser.parse_args(arguments), Random(0), []
    for name in (name for name in CASES if options.only in name):
        small, large = (
            min((measure(CASES[name](random, scale)) for _ in range(3)), key=lambda s: s["all"])
            for scale in (options.scale, 10 * options.scale)
        )
        ratios = [
            f"{large[stage] / small[stage]:.0f}x" if large[stage] > _NOISE else ""
            for stage in ("all", *STAGES)
        ]
        lines.append([name, f"{small['all']:.3f}", f"{large['all']:.3f}", *ratios])
    print(f"{cores()} cores of {processor()}.\n")
    print(table(["Case", "Seconds", "At ten times the size", "Growth", *STAGES], lines))


if __name__ == "__main__":
    main()
