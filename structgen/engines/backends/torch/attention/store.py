"""The tensors of the KV cache."""

from __future__ import annotations

import mmap

import torch
from torch import Tensor

from structgen.engines.decoding.backend import Extent

KEY_STEP = 16  # attention may read, and mask, this many slots past the end of a page
_SMALL_GAP = 512  # slots; a smaller one is soon filled again, or becomes part of a larger


class KeyValueStore:
    """Each layer's keys and values as [heads, slots, dim], made when the layer first writes."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._layers: dict[object, tuple[Tensor, Tensor]] = {}
        self._mapped: list[tuple[mmap.mmap, int, int]] = []  # memory, heads, bytes per slot

    def of(self, layer: object, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self._layers:
            self._layers[layer] = (self._allocate(key), self._allocate(value))
        return self._layers[layer]

    def write(
        self, layer: object, slots: Tensor, key: Tensor, value: Tensor
    ) -> tuple[Tensor, Tensor]:
        keys, values = self.of(layer, key, value)
        for target, source in ((keys, key), (values, value)):
            if source.stride(-1) == 1 and source.shape[-1] % 4 == 0 and source.is_cpu:
                # The kernel moves one element at a time, so wider elements are quicker.
                target, source = target.view(torch.int64), source.view(torch.int64)
            target.index_copy_(1, slots, source)
        return keys, values

    def free(self, slots: Extent) -> None:
        """Return their memory to the system. Otherwise every slot ever used would keep its own."""
        if slots.length < _SMALL_GAP or not hasattr(mmap, "MADV_DONTNEED"):
            return
        for pages, heads, size in self._mapped:
            for head in range(heads):
                start = (head * (self._slots + KEY_STEP) + slots.start) * size
                first, end = start + -start % mmap.PAGESIZE, start + slots.length * size
                if (length := (end - first) // mmap.PAGESIZE * mmap.PAGESIZE) > 0:
                    pages.madvise(mmap.MADV_DONTNEED, first, length)

    def _allocate(self, like: Tensor) -> Tensor:
        heads, _, width = like.shape
        shape = (heads, self._slots + KEY_STEP, width)
        if not like.is_cpu:
            return torch.zeros(shape, dtype=like.dtype, device=like.device)
        # Mapped memory reads as zeros, and only the slots that get used take any room.
        pages = mmap.mmap(-1, heads * shape[1] * width * like.itemsize, access=mmap.ACCESS_COPY)
        self._mapped.append((pages, heads, width * like.itemsize))
        return torch.frombuffer(pages, dtype=like.dtype).view(shape)
