"""The tiny model behind the stand-ins for GPU kernels, and its folder."""

import functools
import tempfile
import threading
from pathlib import Path

import torch

from tests.support.models import saved, tiny_model

_KEPT = 64


@functools.cache
def _folder():
    folder = tempfile.TemporaryDirectory()
    saved(tiny_model(), folder.name)
    return folder


def tiny_folder():
    return Path(_folder().name)


class Predictor:
    """From tokens to the logits of the next. It continues where it can, only to be quick."""

    def __init__(self):
        self._model = tiny_model()
        self._pasts = {}
        self._lock = threading.Lock()

    @torch.inference_mode()
    def __call__(self, tokens):
        with self._lock:
            past = self._pasts.pop(tuple(tokens[:-1]), None)
            new = tokens if past is None else tokens[-1:]
            output = self._model(torch.tensor([new]), None, None, past, logits_to_keep=1)
            self._pasts[tuple(tokens)] = output.past_key_values
            if len(self._pasts) > _KEPT:
                del self._pasts[next(iter(self._pasts))]
            return output.logits[0, -1].numpy().copy()
