"""ExLlamaV2 without CUDA: its extension and its model are replaced, and all the rest is its own."""

import importlib
import sys
import types
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch

from tests.support.stand_ins.predictor import Predictor


def sample_basic(logits, temperature, top_k, *rest):
    assert top_k == 1, "only greedy sampling is stood in for"
    assert logits.max() > -1e38, "the real one reads out of bounds"
    rest[6].copy_(logits.argmax(-1))
    rest[7].fill_(1.0)
    return []


def count_match(first, second, most):
    size = min(most, second.shape[-1])
    return int((first[0, :size] == second[0, :size]).cumprod(0).sum())


def cache_rotate(cache, order, spare):
    cache[order.long()] = cache[order.long().roll(-1)]


def library():
    if "exllamav2" not in sys.modules:
        extension = sys.modules["exllamav2_ext"] = types.ModuleType("exllamav2_ext")
        for function in (sample_basic, count_match, cache_rotate):
            setattr(extension, function.__name__, function)
        threads = torch.get_num_threads()
        importlib.import_module("exllamav2.generator")
        torch.set_num_threads(threads)  # it sets that to 1 for the whole process
    return sys.modules["exllamav2"]


class Model:
    """Writes tokens where keys would go and reads its context from there, so a wrong page shows."""

    def __init__(self, predict):
        self.predict = predict
        self.batches = []  # the number of sequences in each decoding pass
        self.fed = 0
        self.loaded = False

    def __call__(self, config):
        self.config = config
        return self

    def load_autosplit(self, cache, callback=None, **options):
        layers = self.config.num_hidden_layers
        self.cache, self.cache_map = cache, dict.fromkeys(range(layers), "cpu")
        cache.update_cache_tensors()
        for done in range(layers + 1):
            callback(done, layers)
        self.loaded = True

    def unload(self):
        self.loaded = False

    def forward_chunk(self, input_ids, attn_params, cache, preprocess_only=False, **options):
        store, contexts = cache.key_states[0][0, :, 0, :2], []
        for row, new in enumerate(input_ids):
            past = (
                int(attn_params.cache_seqlens[row]) if attn_params.paged else attn_params.past_len
            )
            slots = torch.arange(past + len(new))
            assert len(slots) <= self.config.max_seq_len
            if attn_params.paged:
                slots = attn_params.block_index[row].long()[slots // 256] * 256 + slots % 256
            store[slots[past:]] = torch.stack([new // 256, new % 256], dim=1).to(store.dtype)
            contexts.append((store[slots].long() @ torch.tensor([256, 1])).tolist())
        self.fed += input_ids.numel()
        if preprocess_only:
            return {}
        self.batches.append(len(contexts))
        rows = [torch.as_tensor(self.predict(context)) for context in contexts]
        return {"logits": torch.stack(rows)[:, None]}


@contextmanager
def standing_in(predict=None, *, flash_attention=True):
    """While this lasts, `structgen.load` finds a GPU and gets the model that is yielded."""
    real, model = library(), Model(predict or Predictor())
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(real, "ExLlamaV2", model))
        patches.enter_context(
            mock.patch.object(real.attn, "has_flash_attn_with_paged", flash_attention)
        )
        patches.enter_context(mock.patch("torch.cuda.is_available", return_value=True))
        yield model
