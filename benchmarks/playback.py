"""Records a model's decisions, and plays them back on a back end that only waits.

`benchmarks.replay` runs this with the checkout's structgen and with a release's. So it imports none
of structgen's modules, and its back ends have both `launch` and `sample`, and the older `run`.
"""

import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import structgen

# Those of a large card. A release takes the ones that it knows.
GPU_LIMITS = {
    "cache_slots": 2**19,
    "batch_size": 256,
    "step_tokens": 8192,
    "overhead_tokens": 1000,
    "guess_tokens": 24,
}
WARM_UP_ROWS = 32

Recording = dict[int, bytes]  # pickled, so that it does not burden the garbage collector


class Pace(NamedTuple):
    """The seconds that a pass is assumed to take."""

    launching: float  # the engine's thread is busy meanwhile, queueing kernels
    a_token: float  # after that, on the device


class Run(NamedTuple):
    values: list[Any]
    seconds: float
    host_seconds: float  # of processor time, outside the back end
    locked_seconds: float  # the part of that with the interpreter's lock held
    passes: int
    tokens: int
    prompt_tokens: float  # of a row, on average
    answer_tokens: float


def keys(feeds: Sequence[Any]) -> Iterator[int]:
    """For each decision, one that does not depend on the batch or on drafts."""
    for feed in feeds:
        for decision in feed.decisions:
            is_free = decision.forced is None or decision.forced is False
            yield hash((*feed.tokens[: decision.index + 1], is_free))


class Recorder:
    def __init__(self, backend: Any) -> None:
        self.recording: Recording = {}
        self._backend = backend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def launch(self, feeds: list[Any]) -> None:
        self._keys = list(keys(feeds))
        self._backend.launch(feeds)

    def sample(self, masks: Any) -> list[Any]:
        picks = self._backend.sample(masks)
        self.recording.update(zip(self._keys, map(pickle.dumps, picks), strict=True))
        return picks

    def run(self, feeds: list[Any]) -> list[list[Any]]:
        answers = self._backend.run(feeds)
        picks = (pickle.dumps(pick) for each in answers for pick in each)
        self.recording.update(zip(keys(feeds), picks, strict=True))
        return answers

    def close(self) -> None:
        """The back end stays its first engine's."""


class Player:
    context_option = None

    def __init__(self, recording: Recording, limits: Any, pace: Pace) -> None:
        self.limits = limits
        self.own_seconds = 0.0
        self._recording, self._pace = recording, pace
        # For a decision that lies behind a wrong guess, and is thrown away.
        self._unused = next(iter(recording.values()))

    def launch(self, feeds: list[Any]) -> None:
        launched, began = time.perf_counter() + self._pace.launching, time.thread_time()
        tokens = sum(len(feed.tokens) - feed.cached for feed in feeds)
        self._ready = launched + tokens * self._pace.a_token
        self._picks = [pickle.loads(self._recording.get(key, self._unused)) for key in keys(feeds)]
        self.own_seconds += time.thread_time() - began
        time.sleep(max(launched - time.perf_counter(), 0))

    def sample(self, masks: Any) -> list[Any]:
        time.sleep(max(self._ready - time.perf_counter(), 0))
        return self._picks

    def run(self, feeds: list[Any]) -> list[list[Any]]:
        self.launch(feeds)
        picks = iter(self.sample(None))
        return [[next(picks) for _ in feed.decisions] for feed in feeds]

    def can_resume(self, slot: int) -> bool:
        return True

    def release(self, owner: object) -> None: ...
    def evict(self, slots: object) -> None: ...
    def close(self) -> None: ...


def record(engine: Any, schema: Any, texts: Sequence[str]) -> tuple[Recording, list[Any]]:
    recorder = Recorder(engine.backend)
    with type(engine)(engine.name, recorder, engine.tokenizer, drafts=False) as recording:
        results = structgen.Extractor(schema, model=recording).map(texts)
        return recorder.recording, [result.data for result in results]


def play(
    engine: Any, recording: Recording, schema: Any, texts: Sequence[str], pace: Pace, **limits: Any
) -> Run:
    """The first `WARM_UP_ROWS` are not timed: a job pays once for its prompt and its grammar."""
    known = {field.name for field in fields(engine.backend.limits)}
    limits = {name: value for name, value in (GPU_LIMITS | limits).items() if name in known}
    player = Player(recording, replace(engine.backend.limits, **limits), pace)
    with type(engine)("a recording", player, engine.tokenizer) as playing, ExitStack() as stack:
        extractor = structgen.Extractor(schema, model=playing)
        results = list(extractor.map(texts[:WARM_UP_ROWS]))
        unlocked = _time_without_the_lock(stack)
        before, player.own_seconds = replace(playing.counters), 0.0
        began, used = time.perf_counter(), time.process_time()
        results += extractor.map(texts[WARM_UP_ROWS:])
        seconds = time.perf_counter() - began
        host = time.process_time() - used - player.own_seconds
        return Run(
            [result.data for result in results],
            seconds,
            host,
            host - sum(unlocked),
            playing.counters.passes - before.passes,
            playing.counters.tokens - before.tokens,
            sum(result.usage.input_tokens for result in results) / len(results),
            sum(result.usage.output_tokens for result in results) / len(results),
        )


def _time_without_the_lock(stack: ExitStack) -> list[float]:
    """llguidance frees the lock while it compiles a grammar, and while it makes a mask."""
    module, seconds = sys.modules["structgen.filters.llguidance.matcher"], []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            result = method(*arguments)
            seconds.append(time.thread_time() - began)
            return result

        return call

    for owner, name in ((module._Template, "__init__"), (module.GrammarMatcher, "mask")):
        stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
    return seconds


def main() -> None:
    """Reads a pickled order from standard input, and writes the outcome to the order's file."""
    order = pickle.load(sys.stdin.buffer)
    engine = structgen.load(order["model"], device="cpu", dtype=order["dtype"])
    work = order["schema"], order["texts"]
    if "recording" in order:
        pace, size = Pace(*order["pace"]), order["batch_size"]
        outcome = tuple(play(engine, order["recording"], *work, pace, batch_size=size))
    else:
        outcome = record(engine, *work)
    Path(order["file"]).write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    main()
