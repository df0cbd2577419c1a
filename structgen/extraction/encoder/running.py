"""A loaded encoder on a thread of its own, which reads whatever texts are waiting as one batch."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import torch

from structgen.engines.backends.torch.hardware import pick_device, pick_dtype
from structgen.errors import ModelError, OptionError
from structgen.extraction.encoder import storing
from structgen.extraction.encoder.form import Picks
from structgen.extraction.encoder.lattice import totals_around
from structgen.extraction.encoder.network import Network
from structgen.extraction.encoder.picking import Picker

_CHARACTERS_IN_A_BATCH = 100_000


class Running:
    def __init__(self, folder: Path, device: str, dtype: str) -> None:
        if dtype == "int8":
            raise OptionError("A tuned encoder does not run in int8. Leave out dtype.")
        place = pick_device(device)
        precision = pick_dtype(dtype, place)
        self._waiting: deque[tuple[str, Future[tuple[Picks, int]]]] = deque()
        self._thread = ThreadPoolExecutor(1, "structgen-encoder")
        self.network = self._thread.submit(
            lambda: storing.load(folder, precision).to(place)
        ).result()

    def submit(self, text: str) -> Future[tuple[Picks, int]]:
        """The options for each field, and the number of tokens that were read."""
        future: Future[tuple[Picks, int]] = Future()
        self._waiting.append((text, future))
        self._thread.submit(self._read_waiting)
        return future

    def _read_waiting(self) -> None:
        batch, size = [], 0
        while self._waiting and size < _CHARACTERS_IN_A_BATCH:
            text, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batch.append((text, future))
                size += len(text)
        if batch:
            self._answer(batch)

    def _answer(self, batch: list[tuple[str, Future[tuple[Picks, int]]]]) -> None:
        try:
            found = read(self.network, [text for text, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # so that only the culprit fails
                for each in batch:
                    self._answer([each])
        else:
            for (_, future), answer in zip(batch, found, strict=True):
                future.set_result(answer)


@torch.inference_mode()
def read(network: Network, texts: Sequence[str]) -> list[tuple[Picks, int]]:
    passages = [network.splitter.passage(text) for text in texts]
    seen = list(map(network.see, network.states(passages), passages))
    if not all(torch.cat([each.tags.flatten(), *each.constants]).isfinite().all() for each in seen):
        raise ModelError(
            "The encoder's numbers overflowed. Use dtype float32, or tune the model again."
        )
    has_lists = any(slot.kind and not slot.is_single for slot in network.form.slots)
    tags = [each.tags if has_lists else each.tags[:0] for each in seen]
    arounds = totals_around(tags, network.heads.layers)
    return [
        (Picker(network, passage, each, around).picks(), len(passage.tokens))
        for passage, each, around in zip(passages, seen, arounds, strict=True)
    ]
