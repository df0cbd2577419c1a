"""What a layer does to each token's row between its matrix products."""

from __future__ import annotations

import ctypes

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from structgen.engines.backends.torch.llama.architecture import Architecture
from structgen.engines.backends.torch.native.library import kernels_for


def rows_for(shape: Architecture, dtype: torch.dtype) -> Rows:
    library = kernels_for(dtype, shape.width, shape.inner_width, shape.head_width // 2)
    return Rows(shape) if library is None else _CompiledRows(shape, library)


class Rows:
    def __init__(self, shape: Architecture) -> None:
        self._epsilon = shape.epsilon

    def add_and_norm(self, state: Tensor, change: Tensor, weight: Tensor) -> Tensor:
        """Add `change` to `state` in place, and return the norm of the sum."""
        return rms_norm(state.add_(change), weight.shape, weight, self._epsilon)

    def gate(self, halves: Tensor) -> Tensor:
        gate, up = halves.chunk(2, -1)
        return silu(gate).mul_(up)

    def turn(self, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """The rotary embedding of [tokens, heads, dim], which may be overwritten."""
        x, y = heads.chunk(2, -1)
        return torch.cat([(x * cos).sub_(y * sin), (y * cos).add_(x * sin)], -1).to(heads.dtype)


class _CompiledRows(Rows):
    """In one sweep each, where torch takes several. All rows are contiguous."""

    def __init__(self, shape: Architecture, library: ctypes.CDLL) -> None:
        super().__init__(shape)
        self._library = library

    def add_and_norm(self, state: Tensor, change: Tensor, weight: Tensor) -> Tensor:
        normed = torch.empty_like(state)
        pointers = normed.data_ptr(), state.data_ptr(), change.data_ptr(), weight.data_ptr()
        self._library.add_and_norm(*pointers, *state.shape, self._epsilon)
        return normed

    def gate(self, halves: Tensor) -> Tensor:
        rows, width = halves.shape
        gated = halves.new_empty(rows, width // 2)
        self._library.gate(gated.data_ptr(), halves.data_ptr(), rows, width // 2)
        return gated

    def turn(self, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        rows, count, width = heads.shape
        pointers = heads.data_ptr(), cos.data_ptr(), sin.data_ptr()
        self._library.turn(*pointers, rows, heads.stride(0), count, width // 2)
        return heads
