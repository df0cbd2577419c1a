"""`load`: from a model's name or path to an engine."""

from __future__ import annotations

import os
import re
import threading
from pathlib import Path
from typing import TypeAlias

from structgen.engines.engine import Engine
from structgen.errors import ModelError, OptionError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ENGINES = ("torch",)
DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")

Model: TypeAlias = str | os.PathLike[str] | Engine | None

_HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*")
_DEVICE = re.compile(r"auto|(?:cpu|cuda|mps)(?::[0-9]+)?")
_shared: dict[str, Engine] = {}
_loading = threading.Lock()


def load(
    model: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    device: str = "auto",
    dtype: str = "auto",
    *,
    batch_size: int | None = None,
) -> Engine:
    """Load a model from the Hugging Face hub or a folder. Each call gives an engine of its own."""
    name = model_name(model)
    if engine is not None and engine not in ENGINES:
        raise OptionError(f"engine is {engine!r}; the engines are {', '.join(ENGINES)}.")
    if not _DEVICE.fullmatch(str(device)):
        raise OptionError(f"device is {device!r}; use auto, cpu, cuda, cuda:N or mps.")
    if dtype not in DTYPES:
        raise OptionError(f"dtype is {dtype!r}; use one of {', '.join(DTYPES)}.")
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise OptionError(f"batch_size is {batch_size!r}; use a whole number from 1 up.")
    _check_place(name)

    from structgen.engines.torch.loading import load_torch

    return load_torch(name, device, dtype, batch_size)


def shared_engine(model: Model) -> Engine:
    """The engine for `model`, loaded once for the whole process."""
    if isinstance(model, Engine):
        return model
    name = model_name(model)
    key = os.path.realpath(name) if os.path.isdir(name) else name
    if key not in _shared:
        with _loading:
            if key not in _shared:
                _shared[key] = load(name)
    return _shared[key]


def model_name(model: str | os.PathLike[str] | None) -> str:
    if model is None:
        model = os.environ.get("STRUCTGEN_MODEL") or DEFAULT_MODEL
    if not isinstance(model, str | os.PathLike):
        raise OptionError(
            f"model is a {type(model).__name__}; use a hub name, a folder, or an engine from "
            "structgen.load."
        )
    return os.path.expanduser(model)


def _check_place(name: str) -> None:
    """Refuse what is plainly no model, without the seconds that importing torch takes."""
    path = Path(name)
    if os.path.isdir(name):
        if not (path / "config.json").is_file():
            raise ModelError(
                f"The folder {name} holds no config.json. Name the folder that save_pretrained "
                "wrote, or a model on the hub."
            )
    elif os.path.exists(name):
        raise ModelError(f"{name} is a file. Name a model's folder, or a model on the hub.")
    elif not _HUB_NAME.fullmatch(name):
        raise ModelError(
            f"The model {name!r} was not found: there is no such folder. Check the path, or use "
            f"a hub name such as {DEFAULT_MODEL}."
        )
