"""Timed runs of structgen, and of the plain forward pass that bounds it.

Each runs in a process of its own, so that none inherits caches, threads or memory.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.report import cores, progress
from benchmarks.tasks import WARM_UP

T = TypeVar("T")

# Sequences by length. They are short because attention over long ones would slow the limit.
_CHUNKINGS = ((2, 128), (4, 128), (8, 128), (16, 128))


@dataclass(frozen=True)
class Work:
    """One task's texts: a batch, then others that are sent one at a time."""

    schema: dict[str, Any]
    batch: Sequence[str]
    alone: Sequence[str] = ()


@dataclass(frozen=True)
class Timing:
    seconds: float
    values: list[Any]


@dataclass(frozen=True)
class Run:
    batch: Timing
    alone: Timing
    input_tokens: list[int]
    output_tokens: list[int]
    peak_bytes: int
    model_seconds: float = 0.0  # of the batch, inside forward passes


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_structgen(model: str, dtype: str, works: Sequence[Work]) -> list[Run]:
    import structgen

    if model.endswith(".gguf"):
        engine = structgen.load(model, device="cpu", n_threads=cores())
    else:
        import torch

        torch.set_num_threads(cores())
        engine = structgen.load(model, device="cpu", dtype=dtype)
    list(structgen.Extractor(WARM_UP.schema, model=engine).map(row.text for row in WARM_UP.rows))
    runs, passes, backend = [], [], engine.backend

    def timed(stage: Any, given: Any) -> Any:
        start = time.perf_counter()
        try:
            return stage(given)
        finally:
            passes.append(time.perf_counter() - start)

    backend.launch, backend.sample = partial(timed, backend.launch), partial(timed, backend.sample)
    for work in works:
        extractor = structgen.Extractor(work.schema, model=engine)
        passes.clear()
        start = time.perf_counter()
        batch = list(extractor.map(work.batch))
        middle, model_seconds = time.perf_counter(), sum(passes)
        alone = [extractor.run(text) for text in work.alone]
        end = time.perf_counter()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        runs.append(
            Run(
                Timing(middle - start, [result.value for result in batch]),
                Timing(end - middle, [result.value for result in alone]),
                [result.usage.input_tokens for result in batch],
                [result.usage.output_tokens for result in batch],
                peak if sys.platform == "darwin" else peak * 1024,
                model_seconds,
            )
        )
    return runs


def time_start_up(model: str, schema: dict[str, Any], text: str) -> tuple[float, float]:
    """The whole command, and a program that only loads the model: medians of three, in turn."""
    loading = (
        "import sys; from transformers import AutoModelForCausalLM as M, AutoTokenizer as T; "
        "[each.from_pretrained(sys.argv[1], local_files_only=True) for each in (M, T)]"
    )
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "text.txt"), Path(folder, "schema.json")
        for file, content in zip(files, (text, json.dumps(schema)), strict=True):
            file.write_text(content, encoding="utf-8")
        extract = ["-m", "structgen", "extract", files[0], "--schema", files[1], "--model", model]

        def seconds(arguments: list[Any]) -> float:
            start = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            return time.perf_counter() - start

        pairs = [(seconds(extract), seconds(["-c", loading, model])) for _ in range(3)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return ours, theirs


def time_plain_passes(model: str, dtype: str, token_counts: Sequence[int]) -> list[float]:
    """Seconds for transformers to read so many tokens at its best: no cache and no logits."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(cores())
    network = AutoModel.from_pretrained(model, dtype=dtype)

    @torch.inference_mode()
    def seconds_per_token(chunking: tuple[int, int], passes: int) -> float:
        ids = torch.randint(network.config.vocab_size, chunking)
        start = time.perf_counter()
        for _ in range(passes):
            network(input_ids=ids, use_cache=False)
        return (time.perf_counter() - start) / (passes * ids.numel())

    # The first pass of a shape also prepares its kernels.
    best = min(_CHUNKINGS, key=lambda shape: min(seconds_per_token(shape, 1) for _ in range(2)))
    progress(f"A plain pass is fastest on {best[0]} sequences of {best[1]} tokens")
    size = best[0] * best[1]
    return [count * seconds_per_token(best, max(1, round(count / size))) for count in token_counts]
