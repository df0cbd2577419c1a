"""Tiny random transformers models, and a decoding loop too plain to be wrong."""

import copy

import tokenizers
import torch
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from structgen.engines.backends.torch.pretrained.assembly import assemble
from tests.support.vocabularies import byte_level_json

REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n"
)
SMALL = {
    "vocab_size": 512,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 4096,
    "initializer_range": 0.25,  # sharp attention, so that a wrong key changes the logits
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}


def tiny_model(kind="llama", **changes):
    torch.manual_seed(0)
    settings = {name: value for name, value in (SMALL | changes).items() if value != "unset"}
    config = AutoConfig.for_model(kind, **settings)
    return AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()


def tiny_tokenizer(template=CHATML, source=None):
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(source or byte_level_json()),
        bos_token="<|im_start|>",
        eos_token="<|im_end|>",
        chat_template=template,
    )


def saved(model, folder, **options):
    model.save_pretrained(folder, **options)
    tiny_tokenizer().save_pretrained(folder)
    return folder


def tiny_engine(model=None, template=CHATML, **options):
    model = tiny_model() if model is None else copy.deepcopy(model)
    return assemble("tiny", model, tiny_tokenizer(template), **options)


def record_logits(engine):
    """A list that fills with (the tokens before a decision, its logits, feeds in its pass)."""
    seen, compute = [], engine.backend.logits

    def logits(rows, feeds, masks):
        rows = compute(rows, feeds, masks)
        contexts = [feed.tokens[: each.index + 1] for feed in feeds for each in feed.decisions]
        seen.extend((c, row.clone(), len(feeds)) for c, row in zip(contexts, rows, strict=True))
        return rows

    engine.backend.logits = logits
    return seen


@torch.inference_mode()
def plain_logits(model, tokens):
    """For the token after each of `tokens`, with no cache and the model's own attention."""
    return model(input_ids=torch.tensor([tokens]), use_cache=False).logits[0]


def assert_plain_logits(model, seen, tolerance=2e-4):
    assert seen, "no logits were recorded"
    whole = {}
    for context, row, _ in sorted(seen, key=lambda entry: -len(entry[0])):
        tokens = next((t for t in whole if t[: len(context)] == tuple(context)), tuple(context))
        if tokens not in whole:
            whole[tokens] = plain_logits(model, list(tokens))
        torch.testing.assert_close(row, whole[tokens][len(context) - 1], atol=tolerance, rtol=0)


def choose_dtypes_as_on_a_t4(monkeypatch):
    from structgen.engines.backends.torch import hardware, loading

    def pick_dtype(name, device, architecture):
        return hardware.pick_dtype(name, torch.device("cuda"), architecture)

    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.setattr(loading, "pick_dtype", pick_dtype)
    monkeypatch.setattr(loading.Checkpoint, "find", lambda *_: None)
