"""Reading a model's folder: its tokenizer, and what is wrong with it if loading fails."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tokenizers
from safetensors import SafetensorError, safe_open

from structgen.engines.models.templates import compile_template, end_of_turn
from structgen.engines.models.tokenizer import Tokenizer
from structgen.errors import ModelError, StructgenError
from structgen.filters.vocabulary import Vocabulary

_SPECIAL = ("bos_token", "eos_token", "unk_token", "pad_token")
MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError)


def read_json(path: Path, *, optional: bool = False) -> Any:
    return {} if optional and not path.exists() else json.loads(path.read_bytes())


def load_tokenizer(name: str, folder: Path) -> Tokenizer:
    """Straight from its files if they are of the usual kind, or else through transformers."""
    config = read_json(folder / "config.json")
    config |= config.get("text_config") or config.get("llm_config") or {}
    with suppress(*MALFORMED):
        if tokenizer := plain_tokenizer(name, folder, config):
            return tokenizer
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    return wrap_tokenizer(name, loaded, config.get("vocab_size"), _stated_eos(folder, config))


def wrap_tokenizer(name: str, loaded: Any, size: int | None, stated_eos: Any) -> Tokenizer:
    """From a transformers tokenizer, and the model's `vocab_size` and `eos_token_id`."""
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise ModelError(
            f"{name} has no tokenizer.json, and none could be made from its files. Copy it from "
            "the original model, or save its fast tokenizer beside it with save_pretrained."
        )
    template = loaded.get_chat_template() if loaded.chat_template else None
    special = loaded.special_tokens_map
    return _wrap(name, backend, backend.to_str(), special, template, size, stated_eos)


def plain_tokenizer(name: str, folder: Path, config: Mapping[str, Any]) -> Tokenizer | None:
    """None for anything unusual, which is left to transformers and never guessed at."""
    text = (folder / "tokenizer.json").read_text(encoding="utf-8")
    settings = read_json(folder / "tokenizer_config.json")
    try:
        backend = tokenizers.Tokenizer.from_str(text)
    except Exception:  # the library raises nothing more specific
        return None
    named = read_json(folder / "special_tokens_map.json", optional=True) | settings
    special = {key: _content(named[key]) for key in _SPECIAL if named.get(key)}
    file = folder / "chat_template.jinja"
    template = file.read_text(encoding="utf-8") if file.exists() else settings.get("chat_template")
    template = template or processors_template(folder)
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
    stated_eos = _stated_eos(folder, config)
    return _wrap(name, backend, text, special, template, config.get("vocab_size"), stated_eos)


def processors_template(folder: Path) -> str | None:
    """A model that also sees may keep its chat template apart from its tokenizer."""
    template: str | None = read_json(folder / "chat_template.json", optional=True).get(
        "chat_template"
    )
    return template


def explain(name: str, folder: Path, error: Exception, *, to_save_memory: str) -> StructgenError:
    """Why a library could not load the folder."""
    if isinstance(error, StructgenError):
        return error
    if damaged := next(filter(_is_damaged, sorted(folder.iterdir())), None):
        return ModelError(
            f"The file {damaged.name} of {name} is damaged or incomplete. Download it again."
        )
    reason = str(error).strip(" #\n").partition("\n")[0].rstrip(".") or type(error).__name__
    if any(sign in reason.lower() for sign in ("out of memory", "insufficient vram")):
        return ModelError(f"{name} and its cache do not fit in GPU memory. {to_save_memory}.")
    return ModelError(
        f"{name} could not be loaded: {reason:.300}. Check that its files are complete, and that "
        "this engine supports its architecture and quantisation."
    )


def _wrap(
    name: str,
    backend: tokenizers.Tokenizer,
    text: str,
    special: Mapping[str, str],
    template: str | None,
    size: int | None,
    stated_eos: Any,
) -> Tokenizer:
    size = size or backend.get_vocab_size()
    bos, eos = (special.get(key) for key in ("bos_token", "eos_token"))
    ends = [backend.token_to_id(end) for end in (eos, *end_of_turn(template or "")) if end]
    ends += stated_eos if isinstance(stated_eos, list) else [stated_eos]
    return Tokenizer.wrap(
        backend,
        Vocabulary(text, [token for token in ends if token is not None and token < size], size),
        bos=backend.token_to_id(bos) if bos else None,
        template=compile_template(name, template, special) if template else None,
    )


def _stated_eos(folder: Path, config: Mapping[str, Any]) -> Any:
    generation = read_json(folder / "generation_config.json", optional=True) or config
    return generation.get("eos_token_id")


def _content(token: Any) -> str:
    return token if isinstance(token, str) else str(token["content"])


def _is_damaged(file: Path) -> bool:
    try:
        if file.suffix == ".json":
            read_json(file)
        elif file.suffix == ".safetensors":
            safe_open(file, "numpy")
    except (OSError, ValueError, SafetensorError):
        return True
    return False
