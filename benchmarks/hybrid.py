"""A batch on a hybrid model, against a release. The model has random weights, so no hub is needed.

Both run `structgen extract` in processes of their own, and the times include loading.
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks import stand_in
from benchmarks.released import ROOT, extract, unpack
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
        rows = (json.dumps({"text": text}) + "\n" for text in stand_in.orders(options.rows))
        (folder / "rows.jsonl").write_text("".join(rows))
        (folder / "schema.json").write_text(json.dumps(stand_in.SCHEMA))
        for kind in MODELS:
            progress(kind)
            save_model(kind, folder / kind)
            then, now = (extract(code, folder, str(folder / kind))[1] for code in (released, ROOT))
            lines.append([kind, f"{then:.1f}", f"{now:.1f}", f"{then / now:.1f}x"])
    print(f"{options.rows} rows; {cores()} cores of {processor()}.\n")
    print(table(("Model", f"Seconds, {options.commit}", "Seconds, now", "Ratio"), lines))


if __name__ == "__main__":
    main()
