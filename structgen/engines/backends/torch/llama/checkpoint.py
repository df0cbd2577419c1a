"""A model's folder, read without transformers. Anything unusual is declined, never guessed at."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from structgen.engines.backends.torch.adapter import Adapter
from structgen.engines.backends.torch.backend import choose_limits
from structgen.engines.backends.torch.linear.int8 import Int8Kernel
from structgen.engines.backends.torch.linear.kernels import float_kernel
from structgen.engines.backends.torch.llama.architecture import Architecture
from structgen.engines.backends.torch.llama.decoder import Decoder, LlamaBackend, Read
from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.folder import MALFORMED, plain_tokenizer, read_json
from structgen.engines.models.tokenizer import Tokenizer


@dataclass(frozen=True)
class Checkpoint:
    shape: Architecture
    files: dict[str, Path]  # the file that holds each tensor
    tokenizer: Tokenizer

    @classmethod
    def find(cls, name: str, folder: Path) -> Checkpoint | None:
        """None unless all of it is as expected. The model is then left to transformers."""
        try:
            if (folder / "adapter_config.json").exists():
                return None
            config = read_json(folder / "config.json")
            if (shape := Architecture.of(config)) is None:
                return None
            files, shapes = _weight_files(folder)
            if "lm_head.weight" in files:  # as in transformers, whatever the configuration says
                shape = replace(shape, tied=False)
            if shapes != shape.shapes():
                return None
            tokenizer = plain_tokenizer(name, folder, config)
            return cls(shape, files, tokenizer) if tokenizer else None
        except MALFORMED:
            return None

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shape.shapes().values()))

    def engine(
        self,
        name: str,
        dtype: torch.dtype,
        *,
        int8: bool,
        batch_size: int | None,
        adapter: Adapter | None = None,
    ) -> TokenEngine:
        shape = self.shape
        if adapter is not None:
            adapter.check(name, {k: v for k, v in shape.shapes().items() if "_proj." in k})
        kernel = Int8Kernel if int8 else float_kernel(dtype)
        decoder = Decoder(shape, self._reader(adapter), dtype, kernel)
        token_bytes = 2 * shape.layers * shape.key_heads * shape.head_width * dtype.itemsize
        limits = choose_limits([torch.device("cpu")], shape.context, token_bytes, batch_size)
        return TokenEngine(name, LlamaBackend(decoder, limits), self.tokenizer)

    def _reader(self, adapter: Adapter | None) -> Read:
        # The file is mapped anew for each layer. That frees the pages of the layer before, whose
        # weights the kernels have copied by then.
        @lru_cache(maxsize=1)
        def mapped(path: Path, layer: str) -> Any:
            return safe_open(path, "pt")

        def read(name: str) -> Tensor:
            layer = ".".join(name.split(".")[:3])
            tensor: Tensor = mapped(self.files[name], layer).get_tensor(name)
            tensor = tensor if adapter is None else adapter.merged(name, tensor)
            return tensor if tensor.ndim > 1 else tensor.clone()

        return read


def _weight_files(folder: Path) -> tuple[dict[str, Path], dict[str, list[int]]]:
    """The file and the shape of each tensor. Neither, if one is quantised."""
    index = read_json(folder / "model.safetensors.index.json", optional=True)
    single = folder / "model.safetensors"
    paths = [single] if single.exists() else {folder / f for f in index["weight_map"].values()}
    files, shapes = {}, {}
    for path in paths:
        with safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118 (it is no dict)
                part = file.get_slice(name)
                if part.get_dtype() not in ("F32", "BF16", "F16"):
                    return {}, {}
                files[name], shapes[name] = path, part.get_shape()
    return files, shapes
