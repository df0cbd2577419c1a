"""A model's folder, read without transformers. Anything unusual is declined, never guessed at."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tokenizers
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from structgen.engines.templates import compile_template, end_of_turn
from structgen.engines.token_engine import TokenEngine
from structgen.engines.tokenizer import Tokenizer
from structgen.engines.torch.backend import choose_limits
from structgen.engines.torch.int8 import Int8Kernel
from structgen.engines.torch.kernels import float_kernel
from structgen.engines.torch.llama.architecture import Architecture
from structgen.engines.torch.llama.decoder import Decoder, LlamaBackend
from structgen.filters.vocabulary import Vocabulary

_SPECIAL = ("bos_token", "eos_token", "unk_token", "pad_token")


@dataclass(frozen=True)
class Checkpoint:
    shape: Architecture
    files: dict[str, Path]  # by tensor
    tokenizer: Tokenizer

    @classmethod
    def find(cls, name: str) -> Checkpoint | None:
        """None unless all of it is on disk and as expected. transformers then has its say."""
        try:
            folder = _folder(name)
            if folder is None or (folder / "adapter_config.json").exists():
                return None
            config = _json(folder / "config.json")
            if (shape := Architecture.of(config)) is None:
                return None
            files = _weight_files(folder, shape)
            tokenizer = files and _tokenizer(name, folder, config)
            return cls(shape, files, tokenizer) if files and tokenizer else None
        except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError):
            return None

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shape.shapes().values()))

    def engine(
        self, name: str, dtype: torch.dtype, *, int8: bool, batch_size: int | None
    ) -> TokenEngine:
        shape = self.shape
        decoder = Decoder(shape, self._read, dtype, Int8Kernel if int8 else float_kernel(dtype))
        token_bytes = 2 * shape.layers * shape.key_heads * shape.head_width * dtype.itemsize
        limits = choose_limits([torch.device("cpu")], shape.context, token_bytes, batch_size)
        return TokenEngine(name, LlamaBackend(decoder, limits), self.tokenizer)

    def _read(self, name: str) -> Tensor:
        # A mapping for each tensor, so that a weight that has been repacked takes no more room.
        with safe_open(self.files[name], "pt") as file:
            tensor: Tensor = file.get_tensor(name)
        return tensor if tensor.ndim > 1 else tensor.clone()


def _folder(name: str) -> Path | None:
    if os.path.isdir(name):
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) else None


def _json(path: Path, *, optional: bool = False) -> Any:
    return {} if optional and not path.exists() else json.loads(path.read_bytes())


def _weight_files(folder: Path, shape: Architecture) -> dict[str, Path] | None:
    index = _json(folder / "model.safetensors.index.json", optional=True)
    single = folder / "model.safetensors"
    paths = [single] if single.exists() else {folder / f for f in index["weight_map"].values()}
    files, shapes = {}, {}
    for path in paths:
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118 (it is no dict)
                part = file.get_slice(name)
                if part.get_dtype() not in ("F32", "BF16", "F16"):
                    return None
                files[name], shapes[name] = path, part.get_shape()
    return files if shapes == shape.shapes() else None


def _tokenizer(name: str, folder: Path, config: dict[str, Any]) -> Tokenizer | None:
    text = (folder / "tokenizer.json").read_text(encoding="utf-8")
    settings = _json(folder / "tokenizer_config.json")
    try:
        backend = tokenizers.Tokenizer.from_str(text)
    except Exception:  # the library raises nothing more specific
        return None
    named = _json(folder / "special_tokens_map.json", optional=True) | settings
    special = {key: _content(named[key]) for key in _SPECIAL if named.get(key)}
    file = folder / "chat_template.jinja"
    template = file.read_text(encoding="utf-8") if file.exists() else settings.get("chat_template")
    added = {token.content for token in backend.get_added_tokens_decoder().values()}
    declared = map(_content, settings.get("added_tokens_decoder", {}).values())
    if (
        not added >= {*declared, *special.values()}
        or not isinstance(template, str | None)
        or "eos_token" not in special
        # transformers rebuilds SentencePiece pipelines from further settings.
        or not isinstance(backend.decoder, tokenizers.decoders.ByteLevel)
    ):
        return None

    stated = (_json(folder / "generation_config.json", optional=True) or config).get("eos_token_id")
    ends = [special["eos_token"], *end_of_turn(template or "")]
    ids = [*map(backend.token_to_id, ends), *(stated if isinstance(stated, list) else [stated])]
    size = config["vocab_size"]
    return Tokenizer(
        backend,
        Vocabulary(text, [token for token in ids if token is not None and token < size], size),
        bos=backend.token_to_id(special["bos_token"]) if "bos_token" in special else None,
        template=compile_template(name, template, special) if template else None,
    )


def _content(token: Any) -> str:
    return token if isinstance(token, str) else str(token["content"])
