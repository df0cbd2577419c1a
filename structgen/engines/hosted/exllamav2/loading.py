"""From a name to an ExLlamaV2 engine, spread over as many GPUs as it needs."""

from __future__ import annotations

import logging
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress

from structgen.engines.engine import Engine
from structgen.engines.hosted.exllamav2.configuration import readable
from structgen.engines.models.folder import explain, load_tokenizer
from structgen.engines.models.hub import fetch
from structgen.errors import ModelError, OptionError
from structgen.extras import import_extra

DEFAULT_CONTEXT = 8192  # the cache is allocated whole, and some models state a million tokens
DEFAULT_BATCH = 32
_PAGE = 256
_CACHES = {
    16: "ExLlamaV2Cache",
    8: "ExLlamaV2Cache_Q8",
    6: "ExLlamaV2Cache_Q6",
    4: "ExLlamaV2Cache_Q4",
}

_log = logging.getLogger("structgen")


def load(
    name: str,
    *,
    device: str = "cuda",
    dtype: str = "float16",
    batch_size: int | None = None,
    max_seq_len: int | None = None,
    cache_size: int | None = None,
    cache_bits: int = 16,
    revision: str | None = None,
) -> Engine:
    _check(device, dtype, cache_bits, max_seq_len=max_seq_len, cache_size=cache_size)
    with redirect_stdout(sys.stderr):  # the library prints its warnings, and stdout is for results
        library = _import_library()
    from structgen.engines.hosted.exllamav2.engine import ExLlamaV2Engine
    from structgen.engines.hosted.exllamav2.jobs import Jobs

    folder = fetch(name, revision)
    model, until_loaded = None, ExitStack()
    try:
        with redirect_stdout(sys.stderr):
            config = library.ExLlamaV2Config(str(until_loaded.enter_context(readable(folder))))
            config.arch_compat_overrides()
        tokenizer = load_tokenizer(name, folder)
        paged = bool(library.attn.has_flash_attn_with_paged and not config.no_flash_attn)
        context = _context(name, config.max_seq_len, max_seq_len, cache_size)
        config.max_seq_len = _whole_pages(context)
        batch_size = _batch_size(batch_size, min(config.max_input_len, config.max_seq_len), paged)
        slots = _whole_pages(cache_size) if cache_size else config.max_seq_len * min(batch_size, 2)
        model = library.ExLlamaV2(config)
        cache = getattr(library, _CACHES[cache_bits])(model, max_seq_len=slots, lazy=True)
        _load_weights(model, cache)
        jobs = Jobs(model, cache, tokenizer.vocabulary.size, batch_size=batch_size, paged=paged)
    except Exception as error:
        if model is not None:
            with suppress(Exception):  # it may not have got far enough
                model.unload()
        fix = "Lower max_seq_len, cache_size or cache_bits, or use a smaller model"
        raise explain(name, folder, error, to_save_memory=fix) from error
    finally:
        until_loaded.close()
    return ExLlamaV2Engine(name, jobs, tokenizer, context)


def _check(device: str, dtype: str, cache_bits: object, **lengths: object) -> None:
    if device != "cuda":
        raise OptionError(
            f"device is {device!r}, but the exllamav2 engine runs on CUDA GPUs and fills them in "
            "turn. Leave it out, and choose the cards with CUDA_VISIBLE_DEVICES."
        )
    if dtype != "float16":
        raise OptionError(
            f"dtype is {dtype!r}, but the exllamav2 engine computes in float16, on weights as they "
            "were quantised. Leave it out."
        )
    if cache_bits not in list(_CACHES):
        raise OptionError(f"cache_bits is {cache_bits!r}; use 16, 8, 6 or 4.")
    for option, value in lengths.items():
        if value is not None and (type(value) is not int or value < 2):
            raise OptionError(f"{option} is {value!r}; use a number of tokens, such as 4096.")


def _import_library() -> Any:
    # Importing it compiles CUDA code, which without a GPU fails late and obscurely.
    if not torch.cuda.is_available():
        raise ModelError(
            f"The exllamav2 engine needs a CUDA GPU, and torch {torch.__version__} sees none. Use "
            "a machine with one, a CUDA build of torch and `pip install '.[exllamav2]'`; on a CPU, "
            "use a .gguf file or an unquantised model."
        )
    try:
        return import_extra("exllamav2", "exllamav2", "The exllamav2 engine", ModelError)
    except ModelError as error:
        if isinstance(error.__cause__, ModuleNotFoundError):
            raise
        reason = str(error.__cause__).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"The CUDA extension of exllamav2 cannot be built or loaded: {reason:.200}. Install "
            f"the CUDA toolkit that matches torch {torch.__version__}, or a wheel of exllamav2 "
            "that was built for it."
        ) from error


def _context(name: str, most: int, asked: int | None, cache_size: int | None) -> int:
    if asked is None:
        return min(most, DEFAULT_CONTEXT, cache_size or most)
    if asked > most:
        raise OptionError(f"max_seq_len is {asked:,}, but {name} has {most:,} positions. Lower it.")
    if cache_size is not None and cache_size < asked:
        raise OptionError(
            f"cache_size is {cache_size:,}, which cannot hold one sequence of max_seq_len "
            f"{asked:,}. Raise it, or leave it out."
        )
    return asked


def _batch_size(asked: int | None, most: int, paged: bool) -> int:
    if paged:
        if asked is not None and asked > most:
            raise OptionError(f"batch_size is {asked}, but a pass holds {most} tokens. Lower it.")
        return asked or DEFAULT_BATCH
    cause = "ExLlamaV2 batches only with flash-attn 2.5.7 or later, on a model and GPU that suit it"
    if asked is None:
        _log.warning("%s. Prompts will run one at a time, and without guidance.", cause)
    elif asked > 1:
        raise OptionError(f"batch_size is {asked}, but {cause}. Install it, or use batch_size 1.")
    return 1


def _whole_pages(tokens: int) -> int:
    return -(-tokens // _PAGE) * _PAGE


def _load_weights(model: Any, cache: Any) -> None:
    # The library's own bar draws on stdout, and stays there if loading fails.
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Loading layers", total=None)
        model.load_autosplit(
            cache,
            last_id_only=True,  # no memory is set aside for a whole prompt's logits
            callback=lambda done, total: progress.update(bar, completed=done, total=total),
        )
