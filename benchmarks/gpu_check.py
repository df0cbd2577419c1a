"""Check the packed engine on this machine's best device, with no network.

    python -m benchmarks.gpu_check [--size 1.7B|tiny] [--device auto] [--documents N]

A model with random weights must give the logits of its own plain attention and only valid values.
It is then made to give each text's right value, as a real model would, and its throughput is
printed beside that of `transformers.generate`, which enforces no schema.
With a CUDA device and the library, the ExLlamaV2 engine is checked too.
"""

from __future__ import annotations

import argparse
import copy
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import jsonschema
import torch

import structgen
from benchmarks import exllamav2_check
from benchmarks.stand_in import SCHEMA, SIZES, coach, orders, random_model, tokenizer
from structgen.engines.backends.torch.hardware import pick_device, pick_dtype
from structgen.engines.backends.torch.pretrained.assembly import assemble
from structgen.engines.decoding.backend import Feed, Masks
from structgen.engines.decoding.engine import TokenEngine

T = TypeVar("T")

MAX_TOKENS = 200


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="1.7B")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--documents", type=int, default=1024)
    options = parser.parse_args(arguments)

    device = pick_device(options.device)
    plain = random_model(options.size, device, pick_dtype(options.dtype, device))
    engine = assemble("random", copy.deepcopy(plain), tokenizer(options.size))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, torch {torch.__version__}, random {options.size} model, {plain.dtype}")
    print(f"{sum(map(bool, engine.tokenizer.vocabulary.token_bytes)):,} tokens in its vocabulary")

    values = orders(options.documents)
    texts = list(values)
    extractor = structgen.Extractor(SCHEMA, model=engine, max_tokens=MAX_TOKENS)
    error, rounding, rows = logit_errors(engine, plain, lambda: list(extractor.map(texts[:12])))
    close = rows > 0 and error <= max(1e-4, 2 * rounding)
    print(
        f"Packed logits, {rows} rows: relative error {error:.2g} from float32, where the plain "
        f"model's is {rounding:.2g}: {'pass' if close else 'FAIL'}"
    )

    results = list(extractor.map(texts))
    checker = jsonschema.Draft202012Validator(SCHEMA, format_checker=jsonschema.FormatChecker())
    valid = sum(result.status != "failed" and checker.is_valid(result.value) for result in results)
    print(f"Valid values: {valid} of {len(texts)}: {'pass' if valid == len(texts) else 'FAIL'}")

    coach(engine, values)
    if device.type == "cuda":
        waits = waits_for_a_pass(engine, lambda: list(extractor.map(texts[:256])))
        print(f"The host waits for the device {waits:.1f} times a pass")
    before = copy.copy(engine.counters)
    results, ours = timed(device, lambda: list(extractor.map(texts)))
    right = sum(result.value == values[text] for result, text in zip(results, texts, strict=True))
    print(f"Right values: {right} of {len(texts)}: {'pass' if right == len(texts) else 'FAIL'}")

    answer = round(sum(result.usage.output_tokens for result in results) / len(results))
    prompt = round(sum(result.usage.input_tokens for result in results) / len(results))
    passes = engine.counters.passes - before.passes
    batch, theirs = best_generate(plain, prompt, answer, len(texts))
    print(f"{len(texts)} documents, on average {prompt} prompt tokens and {answer} answer tokens")
    print(f"structgen, {passes} passes: {len(texts) / ours:.1f} documents a second")
    print(f"transformers.generate, batch {batch}: {theirs:.1f} documents a second")
    print(f"Ratio: {len(texts) / ours / theirs:.1f}")
    engine.close()

    passed = close and valid == right == len(texts)
    if reason := exllamav2_check.obstacle(device):
        print(f"ExLlamaV2: NOT RUN, as {reason}")
    else:
        small = random_model("small", device, torch.float32)
        passed &= exllamav2_check.check(small, tokenizer("small"), SCHEMA, texts[:32], MAX_TOKENS)
    return 0 if passed else 1


def logit_errors(
    engine: TokenEngine, plain: Any, work: Callable[[], object]
) -> tuple[float, float, int]:
    """The worst row's error from the float32 model, packed and plain, over whole outputs."""
    backend: Any = engine.backend
    seen: list[tuple[list[int], torch.Tensor]] = []
    compute = backend.logits

    def record(rows: torch.Tensor, feeds: list[Feed], masks: Masks) -> torch.Tensor:
        logits: torch.Tensor = compute(rows, feeds, masks)
        contexts = [feed.tokens[: each.index + 1] for feed in feeds for each in feed.decisions]
        seen.extend(zip(contexts, logits.float(), strict=True))
        return logits

    backend.logits = record
    work()
    del backend.logits

    exact = copy.deepcopy(plain).float()
    packed_error = plain_error = 0.0
    pending = sorted(seen, key=lambda row: len(row[0]))
    with torch.inference_mode():
        while pending:
            tokens = pending[-1][0]
            inputs = torch.tensor([tokens], device=plain.device)
            truth, own = exact(inputs).logits[0], plain(inputs).logits[0].float()
            for context, row in pending:
                if context == tokens[: len(context)]:
                    at = len(context) - 1
                    scale = float(truth[at].norm())
                    packed_error = max(packed_error, float((row - truth[at]).norm()) / scale)
                    plain_error = max(plain_error, float((own[at] - truth[at]).norm()) / scale)
                    if not row.isfinite().all():
                        packed_error = float("inf")
            pending = [row for row in pending if row[0] != tokens[: len(row[0])]]
    return packed_error, plain_error, len(seen)


def waits_for_a_pass(engine: TokenEngine, work: Callable[[], object]) -> float:
    before = engine.counters.passes
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        work()
        torch.cuda.set_sync_debug_mode("default")
    waits = sum("called a synchronizing" in str(each.message) for each in caught)
    return waits / (engine.counters.passes - before)


def best_generate(model: Any, prompt: int, answer: int, most: int) -> tuple[int, float]:
    """The batch size at which `generate` does most documents a second, on prompts of one length."""
    rates = {}
    for batch in sorted({min(size, most) for size in (64, 128, 256, 512)}):
        inputs = torch.randint(1, 256, (batch, prompt), device=model.device)

        def generate(tokens: int, inputs: torch.Tensor = inputs) -> object:
            return model.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                do_sample=False,
                min_new_tokens=tokens,
                max_new_tokens=tokens,
                pad_token_id=0,
            )

        try:
            generate(answer)  # kernels are chosen anew for each length
            rates[batch] = batch / timed(model.device, lambda: generate(answer))[1]
        except torch.OutOfMemoryError:
            break
    return max(rates.items(), key=lambda item: item[1])


def timed(device: torch.device, work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    result = work()
    if device.type != "cpu":
        torch.accelerator.synchronize()
    return result, time.perf_counter() - started


if __name__ == "__main__":
    sys.exit(main())
