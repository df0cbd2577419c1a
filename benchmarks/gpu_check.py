"""Check the packed engine on this machine's best device, with no network.

    python -m benchmarks.gpu_check [--size 1.7B|tiny] [--device auto] [--documents N]

A model with random weights must give the logits of its own plain attention and only valid values.
Its throughput is printed beside that of `transformers.generate`, which enforces no schema.
With a CUDA device and the library, the ExLlamaV2 engine is checked too.
"""

from __future__ import annotations

import argparse
import copy
import random
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import jsonschema
import torch
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

import structgen
from benchmarks import exllamav2_check
from structgen.engines.backends.torch.hardware import pick_device, pick_dtype
from structgen.engines.backends.torch.pretrained.assembly import assemble
from structgen.engines.decoding.backend import Feed, Masks
from structgen.engines.decoding.engine import TokenEngine
from structgen.testing.pretend import small_tokenizer

T = TypeVar("T")

# Layers, width, heads, key heads, feed-forward width and vocabulary.
SIZES = {
    "tiny": (2, 64, 4, 2, 128, 1024),
    "small": (4, 512, 8, 4, 1024, 1024),
    "1.7B": (24, 2048, 32, 32, 8192, 49152),
    "8B": (32, 4096, 32, 8, 14336, 128256),
}
SCHEMA = {
    "type": "object",
    "properties": {
        "customer": {"type": ["string", "null"], "x-quote": True, "maxLength": 30},
        "product": {"type": "string", "maxLength": 16},
        "quantity": {"type": "integer", "minimum": 1, "maximum": 500},
        "ordered_on": {"type": "string", "format": "date"},
        "priority": {"enum": ["low", "normal", "urgent"]},
        "wants_refund": {"type": "boolean"},
    },
    "required": ["customer", "product", "quantity", "ordered_on", "priority", "wants_refund"],
    "additionalProperties": False,
}
WORDS = "Ada Linus ordered twelve lamps on Monday and one arrived broken so please send another"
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
    engine = assemble("random", copy.deepcopy(plain), tokenizer())
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, torch {torch.__version__}, random {options.size} model, {plain.dtype}")

    texts = documents(options.documents)
    extractor = structgen.Extractor(SCHEMA, model=engine, max_tokens=MAX_TOKENS)
    error, rounding, rows = logit_errors(engine, plain, lambda: list(extractor.map(texts[:12])))
    close = rows > 0 and error <= max(1e-4, 2 * rounding)
    print(
        f"Packed logits, {rows} rows: relative error {error:.2g} from float32, where the plain "
        f"model's is {rounding:.2g}: {'pass' if close else 'FAIL'}"
    )

    before = copy.copy(engine.counters)
    results, ours = timed(device, lambda: list(extractor.map(texts)))
    checker = jsonschema.Draft202012Validator(SCHEMA, format_checker=jsonschema.FormatChecker())
    valid = sum(result.status != "failed" and checker.is_valid(result.value) for result in results)
    print(f"Valid values: {valid} of {len(texts)}: {'pass' if valid == len(texts) else 'FAIL'}")

    answer = round(sum(result.usage.output_tokens for result in results) / len(results))
    prompt = round(sum(result.usage.input_tokens for result in results) / len(results))
    passes = engine.counters.passes - before.passes
    batch, theirs = best_generate(plain, prompt, answer, len(texts))
    print(f"{len(texts)} documents, on average {prompt} prompt tokens and {answer} answer tokens")
    print(f"structgen, {passes} passes: {len(texts) / ours:.1f} documents a second")
    print(f"transformers.generate, batch {batch}: {theirs:.1f} documents a second")
    print(f"Ratio: {len(texts) / ours / theirs:.1f}")
    engine.close()

    passed = close and valid == len(texts)
    if reason := exllamav2_check.obstacle(device):
        print(f"ExLlamaV2: NOT RUN, as {reason}")
    else:
        small = random_model("small", device, torch.float32)
        passed &= exllamav2_check.check(small, tokenizer(), SCHEMA, texts[:32], MAX_TOKENS)
    return 0 if passed else 1


def random_model(size: str, device: torch.device, dtype: torch.dtype) -> Any:
    layers, width, heads, key_heads, inner, vocabulary = SIZES[size]
    config = LlamaConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        intermediate_size=inner,
        vocab_size=vocabulary,
        max_position_embeddings=8192,
        initializer_range=width**-0.5,  # attention that is far from uniform, so that faults show
        bos_token_id=None,
        eos_token_id=0,
    )
    torch.manual_seed(0)
    with device:
        return LlamaForCausalLM._from_config(config, dtype=dtype).eval()


def tokenizer() -> Any:
    import tokenizers

    backend = tokenizers.Tokenizer.from_str(small_tokenizer().vocabulary.tokenizer_json)
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>")


def documents(count: int) -> list[str]:
    chance = random.Random(0)
    return [" ".join(chance.choices(WORDS.split(), k=chance.randint(8, 40))) for _ in range(count)]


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


def best_generate(model: Any, prompt: int, answer: int, most: int) -> tuple[int, float]:
    """The batch size at which `generate` does most documents a second, on prompts of one length."""
    rates = {}
    for batch in sorted({min(size, most) for size in (64, 128, 256)}):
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
