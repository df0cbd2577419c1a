"""Check the ExLlamaV2 engine on its real kernels, with random weights and no network."""

from __future__ import annotations

import copy
import importlib.util
import tempfile
from typing import Any

import jsonschema
import torch

import structgen
from structgen.engines.backends.torch.pretrained.assembly import assemble
from structgen.engines.request import Request
from structgen.extraction.generative.weighing import Weighing
from structgen.filters import SchemaFilter

_CLOSE = 0.1  # in the logarithm of a probability; float16 rounds by about a tenth of that


def obstacle(device: torch.device) -> str | None:
    """Why the check cannot run here."""
    if device.type != "cuda":
        return "it needs a CUDA device"
    if importlib.util.find_spec("exllamav2") is None:
        return "the library is not installed (pip install '.[exllamav2]')"
    return None


def check(plain: Any, tokenizer: Any, schema: dict[str, Any], texts: list[str], most: int) -> bool:
    """`plain` is a transformers model, which is saved and then read by ExLlamaV2."""
    with tempfile.TemporaryDirectory() as folder:
        copy.deepcopy(plain).half().save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        with (
            structgen.load(folder, engine="exllamav2", max_seq_len=4096) as engine,
            assemble("random", copy.deepcopy(plain).float(), tokenizer) as exact,
        ):
            print(f"ExLlamaV2, batches of {engine.batch_size}")
            verdicts = {
                "valid values": _values_are_valid(engine, schema, texts, most),
                "probabilities as in float32": _probabilities_agree(engine, exact, texts),
                "pieces join to the text": _pieces_join(engine, texts[0]),
            }
            if "guidance" in engine.features:
                verdicts["guidance at 0 follows the negative prompt"] = _guides(engine, texts)
            else:
                print("ExLlamaV2, batches and guidance: NOT RUN, as they need flash-attn")
    for name, passed in verdicts.items():
        print(f"ExLlamaV2, {name}: {'pass' if passed else 'FAIL'}")
    return all(verdicts.values())


def _values_are_valid(engine: Any, schema: dict[str, Any], texts: list[str], most: int) -> bool:
    checker = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    results = structgen.Extractor(schema, model=engine, max_tokens=most).map(texts)
    return all(result.status != "failed" and checker.is_valid(result.value) for result in results)


def _probabilities_agree(engine: Any, exact: Any, texts: list[str]) -> bool:
    """Those of a forced text, after prompts that share pages, so that no close call can differ."""
    forced = (SchemaFilter({"const": texts[0]}),)
    shared = " ".join(texts[:1] * 12)
    requests = [
        Request(f"{shared} {text}", forced, 512, policy=Weighing(lambda _: 1.0)) for text in texts
    ]
    ours, theirs = (
        torch.tensor([[s.probability for s in future.result().scores] for future in futures]).log()
        for futures in (engine.submit(requests), exact.submit(requests))
    )
    return ours.numel() > 0 and float((ours - theirs).abs().max()) < _CLOSE


def _pieces_join(engine: Any, text: str) -> bool:
    pieces: list[str] = []
    endless = structgen.Sampling(ban_eos=True, seed=0)
    (future,) = engine.submit([Request(text, (), 300, endless, on_text=pieces.append)])
    return future.result().text == "".join(pieces) != ""


def _guides(engine: Any, texts: list[str]) -> bool:
    """For most prompts: another shape of batch rounds differently, and can flip a close call."""
    guided = engine.generate(texts[::-1], negative_prompt=texts, cfg_scale=0, max_new_tokens=3)
    alone = engine.generate(texts, max_new_tokens=3)
    return sum(a == b for a, b in zip(guided, alone, strict=True)) >= 0.75 * len(texts)
