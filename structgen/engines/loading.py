"""`load`: from a model's name or path to an engine."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from structgen.engines.engine import Engine
from structgen.errors import ModelError, OptionError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")
TUNED_MANIFEST = "structgen.json"  # marks a folder that `tune` has finished
TUNING_FOLDER = ".tuning"  # inside that folder, it holds the work in progress

Model: TypeAlias = str | os.PathLike[str] | Engine | None

_HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*")
_DEVICE = re.compile(r"auto|(?:cpu|cuda|mps)(?::[0-9]+)?")
_shared: dict[str, Engine] = {}
_loading = threading.Lock()


def check_finished(folder: Path) -> None:
    if os.path.isdir(folder / TUNING_FOLDER) and not os.path.exists(folder / TUNED_MANIFEST):
        raise ModelError(
            f"The tuning of {folder} is not finished. Wait for it, or if it has stopped, run the "
            "same `structgen tune` command with --resume."
        )


def check_placement(device: str, dtype: str, batch_size: int | None) -> None:
    if not _DEVICE.fullmatch(str(device)):
        raise OptionError(f"device is {device!r}; use auto, cpu, cuda, cuda:N or mps.")
    if dtype not in DTYPES:
        raise OptionError(f"dtype is {dtype!r}; use one of {', '.join(DTYPES)}.")
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise OptionError(f"batch_size is {batch_size!r}; use a whole number from 1 up.")


def _check_folder(name: str) -> None:
    """Refuse a name that can be neither a model's folder nor a model on the hub."""
    path = Path(name)
    if os.path.isdir(name):
        check_finished(path)
        if (path / TUNED_MANIFEST).exists():
            raise ModelError(
                f"{name} is a tuned folder, which extracts values of its schema and writes no "
                "other text. Give it as the model of Extractor, @extract, or the commands "
                "extract, eval and serve."
            )
        if not (path / "config.json").is_file():
            if files := sorted(path.glob("*.gguf")):
                raise ModelError(f"{name} is a folder. Name a file in it, such as {files[0]}.")
            raise ModelError(
                f"The folder {name} holds no config.json. Name the folder that save_pretrained "
                "wrote, or a model on the hub."
            )
    elif os.path.exists(name):
        raise ModelError(
            f"{name} is a file. Name a model's folder or a model on the hub, or give a .gguf file "
            "to the llamacpp engine."
        )
    elif "://" in name:
        raise ModelError("The model's name is a URL. Give a server's address as base_url.")
    elif not _HUB_NAME.fullmatch(name):
        raise ModelError(
            f"The model {name!r} was not found: there is no such folder. Check the path, or use "
            f"a hub name such as {DEFAULT_MODEL}."
        )


def _is_gguf(name: str, options: Mapping[str, Any]) -> bool:
    with suppress(OSError):
        if os.path.isfile(name):
            with open(name, "rb") as file:
                if file.read(4) == b"GGUF":
                    return True
    return name.lower().endswith(".gguf")


def _is_exl2_or_gptq(name: str, options: Mapping[str, Any]) -> bool:
    if not os.path.exists(name):
        return bool(re.search(r"(?i)[-_.](exl2|gptq)\b", name)) and not _is_gguf(name, options)
    try:
        config = json.loads(Path(name, "config.json").read_bytes())
        return config["quantization_config"]["quant_method"] in ("exl2", "gptq")
    except (OSError, ValueError, KeyError, TypeError):
        return False


@dataclass(frozen=True)
class Entry:
    """What is known of an engine before its module is imported, which can take seconds."""

    module: str  # has a function `load(name, *, ...)`, whose keyword arguments are the options
    claims: Callable[[str, Mapping[str, Any]], bool] = lambda name, options: False
    check_name: Callable[[str], None] = lambda name: None
    default_model: str = DEFAULT_MODEL


# If the caller names no engine, the last one that claims the model is taken.
ENGINES = {
    "torch": Entry("structgen.engines.backends.torch.loading", lambda *_: True, _check_folder),
    "llamacpp": Entry("structgen.engines.backends.llamacpp.loading", _is_gguf),
    "exllamav2": Entry(
        "structgen.engines.hosted.exllamav2.loading", _is_exl2_or_gptq, _check_folder
    ),
    "lmdeploy": Entry("structgen.engines.hosted.lmdeploy.loading", check_name=_check_folder),
    "openai": Entry(
        "structgen.engines.hosted.openai.loading",
        claims=lambda name, options: "base_url" in options,
        default_model="",  # the server knows which models it has
    ),
}


def load(
    model: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    device: str = "auto",
    dtype: str = "auto",
    *,
    batch_size: int | None = None,
    **options: Any,
) -> Engine:
    """Load a model, or connect to a server. Each call gives an engine of its own.

    docs/engines.md lists the `options` of each engine.
    """
    if engine is not None and engine not in ENGINES:
        raise OptionError(f"engine is {engine!r}; the engines are {', '.join(ENGINES)}.")
    check_placement(device, dtype, batch_size)
    options = {name: value for name, value in options.items() if value is not None}
    kind = engine or next(
        kind for kind in reversed(ENGINES) if ENGINES[kind].claims(model_name(model), options)
    )
    entry = ENGINES[kind]
    name = model_name(model, entry.default_model)
    entry.check_name(name)

    common = {"device": device, "dtype": dtype, "batch_size": batch_size}
    options |= {key: value for key, value in common.items() if value not in ("auto", None)}
    loader: Callable[..., Engine] = importlib.import_module(entry.module).load
    _, *known = inspect.signature(loader).parameters
    if unknown := sorted(options.keys() - known):
        raise OptionError(
            f"The {kind} engine has no option {unknown[0]}. Its options are {', '.join(known)}."
        )
    return loader(name, **options)


def shared_engine(model: Model) -> Engine:
    """The engine for `model`, loaded once for the whole process."""
    if isinstance(model, Engine):
        return model
    name = model_name(model)
    key = os.path.realpath(name) if os.path.exists(name) else name
    if key not in _shared:
        with _loading:
            if key not in _shared:
                _shared[key] = load(name)
    return _shared[key]


def model_name(model: str | os.PathLike[str] | None, default: str = DEFAULT_MODEL) -> str:
    if model is None:
        model = os.environ.get("STRUCTGEN_MODEL") or default
    if not isinstance(model, str | os.PathLike):
        raise OptionError(
            f"model is a {type(model).__name__}; use a hub name, a folder, a .gguf file, or an "
            "engine from structgen.load."
        )
    return os.path.expanduser(model)
