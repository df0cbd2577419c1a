"""A batch on a hybrid model, against a release. The model has random weights, so no hub is needed.

Each side runs in a process of its own. Loading is not timed, and reading the shared prompt is.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks import stand_in
from benchmarks.released import ROOT, unpack
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import positive

# A quarter of the layers of LFM2-350M, and a sixth of those of Qwen3.5-0.8B.
MODELS = {
    "lfm2": {
        "layer_types": ["conv", "conv", "full_attention", "conv"],
        "intermediate_size": 6656,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
    },
    "qwen3_5_text": {
        "layer_types": [*["linear_attention"] * 3, "full_attention"],
        "intermediate_size": 3584,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "linear_num_value_heads": 16,
    },
}
TIMED = """
import json, sys, time, structgen
model, schema, texts = json.load(sys.stdin)
engine = structgen.load(model)
engine.generate("Warming up", max_new_tokens=2)
began = time.perf_counter()
results = list(structgen.Extractor(schema, model=engine).map(texts))
assert all(result.status != "failed" for result in results)
print(time.perf_counter() - began)
"""


def seconds(package: Path, model: Path, schema: dict[str, Any], texts: list[str]) -> float:
    given = json.dumps([str(model), schema, texts]).encode()
    environment = os.environ | {"PYTHONPATH": str(package)}
    return float(
        subprocess.check_output([sys.executable, "-P", "-c", TIMED], input=given, env=environment)
    )


def schemas() -> dict[str, dict[str, Any]]:
    """Fields that may be null bring the built-in examples into the prompt."""
    fields = stand_in.SCHEMA["properties"].items()
    nullable = {name: {"anyOf": [field, {"type": "null"}]} for name, field in fields}
    return {"short": stand_in.SCHEMA, "with examples": stand_in.SCHEMA | {"properties": nullable}}


def save_model(kind: str, folder: Path) -> None:
    torch.manual_seed(0)
    sizes = {"hidden_size": 1024, "num_hidden_layers": 4, "vocab_size": stand_in.SIZES["1.7B"][-1]}
    config = AutoConfig.for_model(kind, **sizes, **MODELS[kind], eos_token_id=0)
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    stand_in.tokenizer("1.7B").save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--rows", type=positive, default=32)
    options, lines = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        released = unpack(options.commit, folder / "released")
        texts = list(stand_in.orders(options.rows))
        for kind in MODELS:
            save_model(kind, folder / kind)
            for prompt, schema in schemas().items():
                progress(f"{kind}, {prompt}")
                then, now = (
                    seconds(code, folder / kind, schema, texts) for code in (released, ROOT)
                )
                lines.append([kind, prompt, f"{then:.1f}", f"{now:.1f}", f"{then / now:.1f}x"])
    print(f"{options.rows} rows; {cores()} cores of {processor()}.\n")
    print(table(("Model", "Prompt", f"Seconds, {options.commit}", "Seconds, now", "Ratio"), lines))


if __name__ == "__main__":
    main()
