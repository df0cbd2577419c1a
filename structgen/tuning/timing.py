"""How fast this CPU trains. The figures are kept, so that every run here plans the same work."""

from __future__ import annotations

import json
import timeit
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch
from huggingface_hub import cached_assets_path
from transformers import BertConfig, BertModel

_TRIES = 8
_LAYERS, _WIDTH, _TEXTS, _TOKENS = 2, 384, 8, 40  # of the encoder that is timed
_INPUTS, _OUTPUTS, _ROWS = 576, 1536, 512  # of the product that is timed
# A whole run sustains only this share of the best try.
_SUSTAINED_SPEED, _SUSTAINED_PACE = 0.45, 0.6
_WAS_BUSY = 1.5  # if a timing beats the kept one by this factor, it replaces it

_SECONDS_AN_OPERATION, _SECONDS_A_STATE, _SECONDS_A_WEIGHT = 1.25e-11, 2.2e-7, 8e-9


class Timing(NamedTuple):
    speed: float  # operations a second, in a language model's products
    pace: float  # how many of `encoder_step`'s seconds pass in one


_SLOWEST = Timing(30e9, 0.6)  # less than this is more likely a busy machine than a slow one


def encoder_step(layers: int, width: int, tokens: float) -> float:
    """Seconds at a pace of 1. So narrow a model spends half of them outside its products."""
    weights, states = 12 * layers * width**2, layers * width * tokens
    products = 6 * weights * tokens * _SECONDS_AN_OPERATION
    return products + states * _SECONDS_A_STATE + weights * _SECONDS_A_WEIGHT


def timing_of_cpu(halves: bool) -> Timing:
    timing = Timing(*map(max, _timed(halves), _SLOWEST))
    kind = f"{torch.backends.cpu.get_cpu_capability()}-{torch.get_num_threads()}"
    with suppress(OSError):  # without a cache, runs may only plan differently
        file = cached_assets_path("structgen", "timings") / f"{kind}{'-bf16' * halves}.json"
        with suppress(OSError, ValueError, TypeError):
            kept = Timing(**json.loads(file.read_bytes()))
            if all(_WAS_BUSY * then > now for then, now in zip(kept, timing, strict=True)):
                return kept
        file.write_text(json.dumps(timing._asdict()))
    return timing


def _timed(halves: bool) -> Timing:
    config = BertConfig(
        vocab_size=1, hidden_size=_WIDTH, intermediate_size=4 * _WIDTH, num_hidden_layers=_LAYERS
    )
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        encoder, layer = BertModel(config), torch.nn.Linear(_INPUTS, _OUTPUTS)
        encoder.set_attn_implementation("eager")
        optimizer = torch.optim.AdamW(encoder.parameters(), fused=True)
        ids = torch.zeros(_TEXTS, _TOKENS, dtype=torch.long)
        rows = torch.ones(_ROWS, _INPUTS, requires_grad=True)

        def best_of(forward: Callable[[], torch.Tensor], *, steps: bool) -> float:
            def step() -> None:
                with torch.autocast("cpu", torch.bfloat16, enabled=halves):
                    outputs = forward()
                outputs.backward(outputs.detach())
                if steps:
                    optimizer.step()
                    optimizer.zero_grad()

            return min(timeit.repeat(step, number=1, repeat=_TRIES))

        product = best_of(lambda: layer(rows), steps=False)
        step = best_of(lambda: encoder(ids).last_hidden_state, steps=True)
    return Timing(
        speed=_SUSTAINED_SPEED * 6 * _ROWS * _INPUTS * _OUTPUTS / product,
        pace=_SUSTAINED_PACE * encoder_step(_LAYERS, _WIDTH, _TEXTS * _TOKENS) / step,
    )
