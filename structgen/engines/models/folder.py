"""A model's folder: where it is, its tokenizer, and what is wrong with it."""

from __future__ import annotations

import json
import os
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
_WANTED = ["*.json", "*.jinja", "*.model", "*.txt", "*.safetensors"]
_MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError)


def fetch(name: str, revision: str | None) -> Path:
    """The folder itself, or a hub model's. One that is whole on disk is used without asking."""
    if os.path.isdir(name):
        if revision is not None:
            raise ModelError(f"{name} is a folder, which has no revisions. Leave out revision.")
        return Path(name)
    from huggingface_hub import snapshot_download

    def snapshot(*, offline: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=_WANTED, local_files_only=offline
            )
        )

    with suppress(*_MALFORMED):
        if _is_whole(folder := snapshot(offline=True)):
            return folder
    try:
        folder = snapshot(offline=False)
    except Exception as error:  # the hub passes on those of its HTTP client
        raise ModelError(
            f"The model {name!r} was not found: it is no folder here, and the Hugging Face hub did "
            "not supply it. Check the name, the revision and the network; a private or gated model "
            "needs `hf auth login`."
        ) from error
    if not any(folder.glob("*.safetensors")):
        raise ModelError(
            f"{name} has no .safetensors files on the branch {revision or 'main'}. Name the branch "
            "that holds the weights as revision, or download the model and name its folder."
        )
    return folder


def read_json(path: Path, *, optional: bool = False) -> Any:
    return {} if optional and not path.exists() else json.loads(path.read_bytes())


def load_tokenizer(name: str, folder: Path) -> Tokenizer:
    """Straight from its files if they are plain, else by transformers."""
    config = read_json(folder / "config.json")
    config |= config.get("text_config") or config.get("llm_config") or {}
    with suppress(*_MALFORMED):
        if tokenizer := plain_tokenizer(name, folder, config):
            return tokenizer
    from transformers import AutoTokenizer

    loaded: Any = AutoTokenizer.from_pretrained(
        folder, local_files_only=True, trust_remote_code=False
    )
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise ModelError(f"{name} has no tokenizer.json. Copy it from the original model.")
    template = loaded.get_chat_template() if loaded.chat_template else None
    special = {key: getattr(loaded, key) for key in _SPECIAL if getattr(loaded, key)}
    return _wrap(name, folder, config, backend, backend.to_str(), special, template)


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
    return _wrap(name, folder, config, backend, text, special, template)


def end_tokens(
    backend: tokenizers.Tokenizer, own: int | None, template: str, stated: Any, size: int
) -> list[int]:
    """The tokenizer's `own`, the template's end of turn, and those `stated` by the model."""
    ends = [own, *map(backend.token_to_id, end_of_turn(template))]
    ends += stated if isinstance(stated, list) else [stated]
    return [token for token in ends if token is not None and token < size]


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
    folder: Path,
    config: Mapping[str, Any],
    backend: tokenizers.Tokenizer,
    text: str,
    special: Mapping[str, str],
    template: str | None,
) -> Tokenizer:
    generation = read_json(folder / "generation_config.json", optional=True) or config
    own = backend.token_to_id(special["eos_token"]) if special.get("eos_token") else None
    size = config.get("vocab_size") or backend.get_vocab_size()
    eos = end_tokens(backend, own, template or "", generation.get("eos_token_id"), size)
    return Tokenizer.wrap(
        backend,
        Vocabulary(text, eos, size),
        bos=backend.token_to_id(special["bos_token"]) if "bos_token" in special else None,
        template=compile_template(name, template, special) if template else None,
    )


def _content(token: Any) -> str:
    return token if isinstance(token, str) else str(token["content"])


def _is_whole(folder: Path) -> bool:
    """An interrupted download leaves a folder with some of the files."""
    weights = list(folder.glob("*.safetensors"))
    shards = [int(file.stem.rpartition("-of-")[2]) for file in weights if "-of-" in file.stem]
    described = all((folder / file).exists() for file in ("config.json", "tokenizer_config.json"))
    return described and len(weights) >= max(shards, default=1)


def _is_damaged(file: Path) -> bool:
    try:
        if file.suffix == ".json":
            read_json(file)
        elif file.suffix == ".safetensors":
            safe_open(file, "numpy")
    except (OSError, ValueError, SafetensorError):
        return True
    return False
