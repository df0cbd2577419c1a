"""The speed of structgen beside Outlines, llama-server and a plain forward pass, on the CPU.

Loading and warming up on a toy task are not timed. A batch starts with its prompt in no cache;
lone requests follow with the system prompt cached. Settings that are not pinned are probed on
the tuning rows of the first task.
"""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import cycle, islice

import psutil

from benchmarks.peers import install, llama_server, tuning
from benchmarks.peers.outlines import Outlines
from benchmarks.peers.peer import Job, count_tokens
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import Row, Task, load_scorer, load_task, positive, task_parser
from benchmarks.timing import (
    Run,
    Timing,
    Work,
    in_fresh_process,
    time_plain_passes,
    time_start_up,
    time_structgen,
)

MEASURES = (
    "outlines",
    "llama-server",
    "alone",
    "llamacpp",
    "limit",
    "int8",
    "scaling",
    "precision",
    "start-up",
)
HEADER = ("Measure", "Task", "structgen", "F1", "Against", "F1", "Ratio")

Line = Sequence[str]


class Benchmark:
    """Each measure is a method that yields lines of the table. They share structgen's runs."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._model: str = options.model
        self._tasks = [load_task(options.data, name) for name in options.tasks]
        self._scorer = load_scorer(options.data)
        # Lone requests get rows of their own, so that no cache has seen their documents.
        alone = options.alone_rows if {"alone", "llamacpp"} & set(options.measures) else 0
        rows = {t.name: t.split(options.split, options.rows + alone) for t in self._tasks}
        self._batch = {name: both[: options.rows] for name, both in rows.items()}
        self._alone = {name: both[options.rows :] for name, both in rows.items()}

    def outlines(self) -> Iterator[Line]:
        runs = self._float_runs
        with closing(Outlines(self._model, self._dtype, batch_size=4)) as peer:
            tuning.warm_up(peer, self._model)
            if self._options.batch_size is None:  # later rounds keep it
                self._options.batch_size = tuning.best_batch_size(peer, *self._probe(indent=None))
            peer.batch_size = self._options.batch_size
            measure = f"Documents a second, {self._dtype}; Outlines at batch {peer.batch_size}"
            for task, run in zip(self._tasks, runs, strict=True):
                rows = self._batch[task.name]
                theirs = tuning.time_peer(peer, Job.of(task, self._model), _texts(rows))
                yield self._compare(measure, task, rows, run.batch, theirs)

    def llama_server(self) -> Iterator[Line]:
        yield from self._in_a_batch("int8", self._int8_runs)

    def alone(self) -> Iterator[Line]:
        yield from self._one_at_a_time("int8", self._int8_runs)

    def llamacpp(self) -> Iterator[Line]:
        os.environ["LLAMA_CPP_LIB_PATH"] = str(install.SERVER.parent)  # the server's own kernels
        runs = self._structgen("auto", self._works(alone=True), str(install.gguf(self._model)))
        yield from self._in_a_batch("llamacpp engine", runs)
        yield from self._one_at_a_time("llamacpp engine", runs)

    def limit(self) -> Iterator[Line]:
        runs = self._float_runs
        counts = [
            distinct_tokens(run, [count_tokens(self._model, r.text) for r in self._batch[t.name]])
            for t, run in zip(self._tasks, runs, strict=True)
        ]
        limits = in_fresh_process(time_plain_passes, self._model, self._dtype, counts)
        for task, run, count, limit in zip(self._tasks, runs, counts, limits, strict=True):
            yield (
                f"Seconds, {self._dtype}; one plain pass over the same tokens",
                task.name,
                f"{run.batch.seconds:.1f}",
                self._f1(run.batch, self._batch[task.name]),
                f"{limit:.1f} ({count:,} tokens)",
                "",
                f"{limit / run.batch.seconds:.0%}",
            )
        outside = sum(run.batch.seconds - run.model_seconds for run in runs)
        whole = sum(run.batch.seconds for run in runs)
        measure = "Seconds outside the model's passes (grammars, masks, book-keeping); in all"
        yield measure, "all", f"{outside:.1f}", "", f"{whole:.1f}", "", f"{outside / whole:.0%}"

    def int8(self) -> Iterator[Line]:
        measure = f"Documents a second, int8; structgen in {self._dtype}"
        for task, run, other in zip(self._tasks, self._int8_runs, self._float_runs, strict=True):
            yield self._compare(measure, task, self._batch[task.name], run.batch, other.batch)

    def scaling(self) -> Iterator[Line]:
        task = self._tasks[0]
        rows = self._batch[task.name]
        runs, f1s = [], []
        for count in (10 * len(rows), len(rows)):
            repeated = list(islice(cycle(rows), count))
            # Numbered, so that no cache can answer a repeat.
            texts = [f"({number:03}) {row.text}" for number, row in enumerate(repeated)]
            runs += self._structgen(self._dtype, [Work(task.schema, texts)])
            f1s.append(self._f1(runs[-1].batch, repeated))
        for name, (many, few) in {
            "Seconds": [run.batch.seconds for run in runs],
            "Peak MiB": [run.peak_bytes / 2**20 for run in runs],
        }.items():
            measure = f"{name} for {10 * len(rows)} documents, {self._dtype}; for {len(rows)}"
            figures = f"{many:,.1f}", f1s[0], f"{few:,.1f}", f1s[1], f"{many / few:.2f}x"
            yield measure, task.name, *figures

    def precision(self) -> Iterator[Line]:
        works = self._works(alone=False)
        exact = self._float_runs if self._dtype == "float32" else self._structgen("float32", works)
        for dtype, runs in {self._dtype: self._float_runs, "int8": self._int8_runs}.items():
            for task, run, other in zip(self._tasks, runs, exact, strict=True):
                if dtype != "float32":
                    measure = f"Documents a second, {dtype}; structgen in float32"
                    yield self._compare(
                        measure, task, self._batch[task.name], run.batch, other.batch
                    )

    def start_up(self) -> Iterator[Line]:
        task = self._tasks[0]
        ours, theirs = time_start_up(self._model, task.schema, self._batch[task.name][0].text)
        measure = "Seconds for `structgen extract` on one file; for transformers to load the model"
        yield measure, task.name, f"{ours:.1f}", "", f"{theirs:.1f}", "", f"{ours / theirs:.2f}x"

    @cached_property
    def _dtype(self) -> str:
        return self._options.dtype or tuning.best_precision(self._model)

    @cached_property
    def _float_runs(self) -> list[Run]:
        return self._structgen(self._dtype, self._works(alone=False))

    @cached_property
    def _int8_runs(self) -> list[Run]:
        return self._structgen("int8", self._works(alone=True))

    @cached_property
    def _slots(self) -> int:
        if self._options.slots is None:
            self._options.slots = tuning.best_slots(self._model, *self._probe(llama_server.INDENT))
        return int(self._options.slots)

    @cached_property
    def _server_batches(self) -> list[Timing]:
        timings = []
        for task in self._tasks:
            # A new server for each task, so that no slot starts with another's prompt.
            with closing(llama_server.LlamaServer(self._model, self._slots)) as peer:
                tuning.warm_up(peer, self._model)
                job = Job.of(task, self._model, indent=llama_server.INDENT)
                timings.append(tuning.time_peer(peer, job, _texts(self._batch[task.name])))
        return timings

    @cached_property
    def _server_alone(self) -> list[Timing]:
        timings = []
        with closing(llama_server.LlamaServer(self._model, slots=1)) as peer:
            for task in self._tasks:
                job = Job.of(task, self._model, indent=llama_server.INDENT)
                tuning.time_peer(peer, job, [self._batch[task.name][0].text])  # Fills its cache.
                timings.append(tuning.time_peer(peer, job, _texts(self._alone[task.name])))
        return timings

    def _in_a_batch(self, ours: str, runs: Sequence[Run]) -> Iterator[Line]:
        measure = f"Documents a second, {ours}; llama-server, Q8_0, `--parallel {self._slots}`"
        for task, run, theirs in zip(self._tasks, runs, self._server_batches, strict=True):
            yield self._compare(measure, task, self._batch[task.name], run.batch, theirs)

    def _one_at_a_time(self, ours: str, runs: Sequence[Run]) -> Iterator[Line]:
        measure = f"Seconds for one request alone, {ours}; llama-server, Q8_0"
        for task, run, theirs in zip(self._tasks, runs, self._server_alone, strict=True):
            rows = self._alone[task.name]
            yield self._compare(measure, task, rows, run.alone, theirs, as_rate=False)

    def _works(self, *, alone: bool) -> list[Work]:
        return [
            Work(
                t.schema, _texts(self._batch[t.name]), _texts(self._alone[t.name] if alone else [])
            )
            for t in self._tasks
        ]

    def _structgen(self, dtype: str, works: Sequence[Work], model: str = "") -> list[Run]:
        progress(f"Timing structgen on {model or dtype}")
        return in_fresh_process(time_structgen, model or self._model, dtype, works)

    def _probe(self, indent: int | None) -> tuple[Job, list[str], int]:
        task = self._tasks[0]
        job = Job.of(task, self._model, indent=indent)
        return job, _texts(task.split("tune")[:52]), self._options.rows

    def _compare(
        self,
        measure: str,
        task: Task,
        rows: Sequence[Row],
        ours: Timing,
        theirs: Timing,
        as_rate: bool = True,
    ) -> Line:
        cells = []
        for timing in (ours, theirs):
            each = timing.seconds / len(rows)
            f1 = self._f1(timing, rows)
            invalid = timing.values.count(None)
            cells.append(f"{1 / each if as_rate else each:.3g}")
            cells.append(f"{f1} ({invalid} invalid)" if invalid else f1)
        return measure, task.name, *cells, f"{theirs.seconds / ours.seconds:.2f}x"

    def _f1(self, timing: Timing, rows: Sequence[Row]) -> str:
        return f"{self._scorer.f1(timing.values, rows):.3f}"


def distinct_tokens(run: Run, document_tokens: Sequence[int]) -> int:
    """The shared prefix once, each document and each answer."""
    prefix = min(p - d for p, d in zip(run.input_tokens, document_tokens, strict=True))
    return prefix + sum(document_tokens) + sum(run.output_tokens)


def _texts(rows: Sequence[Row]) -> list[str]:
    return [row.text for row in rows]


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--rows", type=positive, default=32, help="documents in each batch")
    parser.add_argument("--alone-rows", type=positive, default=8, help="lone requests per task")
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], help="pin the float precision")
    parser.add_argument("--batch-size", type=positive, help="pin Outlines' batch size")
    parser.add_argument("--slots", type=positive, help="pin llama-server's slots")
    parser.add_argument("--rounds", type=positive, default=1, help="for the median of each ratio")
    options = parser.parse_args()

    busy: list[str] = []
    rounds = [one_round(options, busy) for _ in range(options.rounds)]
    print(f"{options.model}, {options.rows} rows of each task, {cores()} cores of {processor()}.\n")
    print(table(HEADER, map(median_line, zip(*rounds, strict=True))))
    if busy:
        print(f"\nNot reliable, as other work was using the processor: {', '.join(busy)}.")


def median_line(lines: Sequence[Line]) -> Line:
    """That of the round whose ratio is in the middle."""
    return sorted(lines, key=lambda line: float(line[-1].rstrip("x%")))[(len(lines) - 1) // 2]


def one_round(options: Namespace, busy: list[str]) -> list[Line]:
    benchmark, lines = Benchmark(options), []
    for measure in options.measures:
        # Threads that spin while they wait slow down many times over when a core is taken.
        if psutil.cpu_percent(interval=1) * (psutil.cpu_count() or 1) > 25:
            progress(f"Other work is using the processor, which will spoil '{measure}'")
            busy.append(measure)
        for line in getattr(benchmark, measure.replace("-", "_"))():
            progress(" | ".join(line))  # A long run that is interrupted still leaves its figures.
            lines.append(line)
    return lines


if __name__ == "__main__":
    main()
