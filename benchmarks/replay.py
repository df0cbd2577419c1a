"""The host's work for a document, and the rate that it would allow on a GPU. It needs no GPU.

A real model's decisions are recorded once. They are then replayed through the real scheduler,
filters and extraction, on a back end that computes nothing and only waits as long as a pass is
assumed to take. The rate is a prediction from that assumption, not a measurement of a card.
"""

import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import structgen
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import TASKS, load_task, positive, task_parser
from structgen.engines.decoding.backend import Backend, Feed, Limits, Masks
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.policy import Pick
from structgen.schemas import quoting

GPU_LIMITS = Limits(
    context_length=8192,
    cache_slots=2**19,
    batch_size=128,
    step_tokens=8192,
    overhead_tokens=1000,
    guess_tokens=24,
)

Recording = dict[int, Pick]


class Pace(NamedTuple):
    """The seconds that a pass is assumed to take."""

    fixed: float
    a_token: float


class Run(NamedTuple):
    values: list[Any]
    seconds: float
    host_seconds: float  # of processor time, outside the back end
    passes: int
    tokens: int


def keys(feeds: Sequence[Feed]) -> Iterator[int]:
    """For each decision, one that does not depend on the batch or on drafts."""
    for feed in feeds:
        for decision in feed.decisions:
            yield hash((*feed.tokens[: decision.index + 1], decision.forced is None))


class Recorder(Backend):
    def __init__(self, backend: Backend) -> None:
        self.recording: Recording = {}
        self.limits = backend.limits
        self._backend = backend
        self.release, self.evict = backend.release, backend.evict

    def launch(self, feeds: list[Feed]) -> None:
        self._keys = list(keys(feeds))
        self._backend.launch(feeds)

    def sample(self, masks: Masks) -> list[Pick]:
        picks = self._backend.sample(masks)
        self.recording.update(zip(self._keys, picks, strict=True))
        return picks


class Player(Backend):
    def __init__(self, recording: Recording, limits: Limits, pace: Pace) -> None:
        self.limits = limits
        self.own_seconds = 0.0
        self._recording, self._pace = recording, pace

    def launch(self, feeds: list[Feed]) -> None:
        began = time.thread_time()
        tokens = sum(len(feed.tokens) - feed.cached for feed in feeds)
        self._ready = time.perf_counter() + self._pace.fixed + tokens * self._pace.a_token
        # A decision that was not recorded lies behind a wrong guess, and is thrown away.
        self._picks = [self._recording.get(key, _UNUSED) for key in keys(feeds)]
        self.own_seconds += time.thread_time() - began

    def sample(self, masks: Masks) -> list[Pick]:
        time.sleep(max(self._ready - time.perf_counter(), 0))
        return self._picks


_UNUSED = Pick(0, 0.0, 0.0, [(0, 0.0)])


def record(engine: TokenEngine, schema: Any, texts: Sequence[str]) -> tuple[Recording, list[Any]]:
    recorder = Recorder(engine.backend)
    with TokenEngine(engine.name, recorder, engine.tokenizer, drafts=False) as recording:
        results = structgen.Extractor(schema, model=recording).map(texts)
        return recorder.recording, [result.data for result in results]


def replay(
    recording: Recording,
    tokenizer: Tokenizer,
    limits: Limits,
    pace: Pace,
    schema: Any,
    texts: Sequence[str],
) -> Run:
    quoting.quotes_of.cache_clear()
    player = Player(recording, limits, pace)
    with TokenEngine("a recording", player, tokenizer) as engine:
        extractor = structgen.Extractor(schema, model=engine)
        extractor.run(texts[0])  # the prompt is built once, whatever the number of documents
        before, player.own_seconds = replace(engine.counters), 0.0
        began, used = time.perf_counter(), time.process_time()
        values = [result.data for result in extractor.map(texts)]
        seconds, host = time.perf_counter() - began, time.process_time() - used
        passes, tokens = (
            engine.counters.passes - before.passes,
            engine.counters.tokens - before.tokens,
        )
    return Run(values, seconds, host - player.own_seconds, passes, tokens)


def main() -> int:
    parser = task_parser(__doc__)
    parser.add_argument("--rows", type=positive, default=128)
    parser.add_argument("--pass-ms", type=float, default=10, help="the fixed cost of a pass")
    parser.add_argument("--token-us", type=float, default=8, help="the cost of a token in it")
    parser.set_defaults(tasks=TASKS[:1], split="tune")  # the other has too few rows for a batch
    options = parser.parse_args()
    engine, pace = (
        structgen.load(options.model),
        Pace(options.pass_ms / 1e3, options.token_us / 1e6),
    )
    limits = replace(GPU_LIMITS, context_length=engine.context_length)

    lines = []
    for task in (load_task(options.data, name) for name in options.tasks):
        texts = [row.text for row in task.split(options.split, options.rows)]
        progress(f"Recording {task.name}")
        recording, values = record(engine, task.schema, texts)
        runs = [
            replay(recording, engine.tokenizer, limits, pace, task.schema, texts) for _ in range(3)
        ]
        if any(run.values != values for run in runs):
            sys.exit(
                f"{task.name}: the replayed answers are not those of the model without drafts."
            )
        host, seconds, passes, tokens = (
            statistics.median(getattr(run, name) for run in runs)
            for name in ("host_seconds", "seconds", "passes", "tokens")
        )
        device = passes * pace.fixed + tokens * pace.a_token
        rates = (f"{len(texts) / each:.0f}" for each in (seconds, device))
        lines.append([task.name, f"{1e3 * host / len(texts):.1f}", str(passes), *rates])
    print(f"{options.rows} rows on {options.model}; {cores()} cores of {processor()}.\n")
    header = ["Task", "Host ms a row", "Passes", "Predicted rows a second", "With no host work"]
    print(table(header, lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
