"""A model for a machine without a network: random weights, with a real-sized vocabulary and
answers like those of a real model."""

import datetime
import json
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import tokenizers
import torch
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from structgen.engines.backends.torch.transfer import to_device
from structgen.engines.decoding.backend import Feed, Masks
from structgen.engines.decoding.engine import TokenEngine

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
_NAMES = ("Ada", "Linus", "Grace", "Okoro", "Mirela", "Tanaka", "Santos", "Weber", "Haddad")
_PRODUCTS = ("lamps", "desk chairs", "cables", "monitors", "paper rolls", "coffee filters")
_SURE = 40.0  # a logit far above those of random weights
_SOURCE_BYTES_A_TOKEN = 250  # of training text: enough for so many different words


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


def tokenizer(size: str) -> Any:
    backend = tokenizers.Tokenizer.from_str(_trained(SIZES[size][-1]))
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>")


@cache
def _trained(size: int) -> str:
    """Byte-pair encoding learnt from Python's own library, which has English, code and JSON."""
    level = tokenizers.pre_tokenizers.ByteLevel
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = level(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<|end|>"],
        initial_alphabet=level.alphabet(),
        max_token_length=32,
        show_progress=False,
    )
    own = [f"{text} {json.dumps(value)}" for text, value in orders(200).items()]
    backend.train_from_iterator([*own, *_library(size * _SOURCE_BYTES_A_TOKEN)], trainer)
    return backend.to_str()


def _library(size: int) -> Iterator[str]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        yield (text := path.read_text(encoding="utf-8", errors="replace"))
        if (size := size - len(text)) < 0:
            return


def orders(count: int) -> dict[str, dict[str, Any]]:
    """Different short letters, each with its right value."""
    random, made = Random(0), {}
    while len(made) < count:
        day = datetime.date(2024, 1, 1) + datetime.timedelta(random.randrange(365))
        value: dict[str, Any] = {
            "customer": " ".join(random.sample(_NAMES, 2)) if random.random() < 0.8 else None,
            "product": random.choice(_PRODUCTS),
            "quantity": random.randint(2, 500),
            "ordered_on": day.isoformat(),
            "priority": random.choice(["low", "normal", "urgent"]),
            "wants_refund": random.random() < 0.5,
        }
        wish = "I want my money back" if value["wants_refund"] else "Please send another"
        text = (
            f"On {day} we ordered {value['quantity']} {value['product']}, and one arrived broken. "
            f"{wish}. The priority is {value['priority']}. Regards, {value['customer'] or 'us'}"
        )
        made[text] = value
    return made


def coach(engine: TokenEngine, values: Mapping[str, Any]) -> None:
    """Raise the logit of the token that goes on with each text's value, on the device."""
    backend: Any = engine.backend
    vocabulary, compute = engine.tokenizer.vocabulary, backend.logits
    answers = {text: json.dumps(value).encode() for text, value in values.items()}
    following: dict[str, dict[tuple[int, ...], int]] = {}
    for text, answer in answers.items():
        tokens = vocabulary.encode(answer)
        following[text] = {tuple(tokens[:at]): token for at, token in enumerate(tokens)}

    def next_token(text: str, said: list[int]) -> int:
        if (token := following.get(text, {}).get(tuple(said))) is not None:
            return token
        rest = answers.get(text, b"")[len(vocabulary.decode(said)) :]
        return (vocabulary.encode(rest) or vocabulary.eos)[0]

    def logits(rows: torch.Tensor, feeds: list[Feed], masks: Masks) -> torch.Tensor:
        plain = compute(rows, feeds, masks)
        wanted = [
            [next_token(feed.request.text, feed.tokens[feed.prompt_length : each.index + 1])]
            for feed in feeds
            for each in feed.decisions
        ]
        return plain.scatter(1, to_device(wanted, plain.device), _SURE)

    backend.logits = logits
