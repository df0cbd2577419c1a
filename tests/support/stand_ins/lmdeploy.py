"""LMDeploy without CUDA. Only TurboMind's native module and its loading are replaced.

The pipeline, the sessions, the Python half of a request and XGrammar are the real ones.
"""

import functools
import importlib
import json
import sys
import threading
import types
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from structgen import Sampling
from structgen.engines.decoding.backend import Decision
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.sampling import uniform
from tests.support.stand_ins.predictor import Predictor

RUNNING, FAILED, TOO_LONG, FINISHED, CANCELLED = 0, 5, 6, 7, 8


class _Settings(types.SimpleNamespace):
    eos_ids, bad_ids, stop_ids, random_seed = (), ((),), ((),), 0


def library():
    if "lmdeploy.turbomind" not in sys.modules:
        native = types.ModuleType("lmdeploy.turbomind._turbomind")
        native.TensorMap, native.from_dlpack = dict, lambda tensor: tensor
        native.GenerationConfig, native.SessionParam = _Settings, types.SimpleNamespace
        native.DataType, native.TokenizerInfo = types.SimpleNamespace(TYPE_UINT32=None), object
        sys.modules[native.__name__] = native
    return importlib.import_module("lmdeploy.turbomind")


@functools.cache
def _compiler(folder):
    import xgrammar
    from transformers import AutoTokenizer

    size = json.loads(Path(folder, "config.json").read_text())["vocab_size"]
    tokenizer = AutoTokenizer.from_pretrained(folder)
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=size)
    return xgrammar.GrammarCompiler(info, max_threads=1)


class TurboMind:
    def __init__(self, predict):
        self.predict = predict
        self.requests = []
        self.slots = None  # of the cache, if it is smaller than a session
        self.closed = False
        self.model_comm = types.SimpleNamespace(create_request=lambda: NativeRequest(self))

    def from_pretrained(self, folder, engine_config, **options):
        engine_config.max_batch_size = engine_config.max_batch_size or 16
        self.engine_config, self.grammar_compiler = engine_config, _compiler(folder)
        return self

    def create_instance(self):
        return library().turbomind.TurboMindInstance(self)

    def mm_input_converter(self, multimodal):
        return None

    def close(self):
        self.closed = True


class NativeRequest:
    """Decodes on a thread of its own, and signals as tokens arrive."""

    def __init__(self, model):
        self._model = model
        self._grammar = None

    def set_grammar(self, grammar):
        self._grammar = grammar

    def cancel(self):
        self._cancelled.set()

    def consume(self):
        return self._state

    def forward(self, inputs, multimodal, session, settings, stream, metrics, signal):
        tokens = inputs["input_ids"].tolist()
        output = torch.zeros(len(tokens) + settings.max_new_tokens, dtype=torch.int32)
        record = types.SimpleNamespace(prompt=list(tokens), tokens=tokens, settings=settings)
        self._model.requests.append(record)
        self._cancelled = threading.Event()
        grammar, self._grammar = self._grammar, None

        def report(status):
            output[: len(tokens)] = torch.tensor(tokens)
            self._state = types.SimpleNamespace(status=status, seq_len=len(tokens))
            signal()

        def work():
            try:
                record.status = self._decode(tokens, settings, grammar, report)
            except Exception:
                record.status = FAILED
            report(record.status)

        threading.Thread(target=work, daemon=True).start()
        return {"output_ids": output}, self, None

    def _decode(self, tokens, settings, grammar, report):
        import xgrammar

        room = (self._model.slots or self._model.engine_config.session_len) - len(tokens)
        if room < 1:
            return TOO_LONG
        names = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty")
        sampling = Sampling(**{name: getattr(settings, name) for name in names})
        matcher = grammar and xgrammar.GrammarMatcher(grammar)
        for position in range(min(settings.max_new_tokens, room)):
            if position:
                report(RUNNING)
            logits, mask = np.array(self._model.predict(list(tokens))), None
            if self._cancelled.is_set():
                return CANCELLED
            logits[list(settings.bad_ids[0])] = -np.inf
            if matcher:
                matcher.fill_next_token_bitmask(
                    bits := xgrammar.allocate_token_bitmask(1, len(logits))
                )
                mask = bits[0].numpy()
            chance = uniform(settings.random_seed, position)
            token = choose(logits, Decision(0, sampling, chance, seen=[*{*tokens}]), mask).token
            tokens.append(token)
            if token in settings.stop_ids[0]:
                break
            assert not matcher or matcher.accept_token(token)
        return FINISHED


@contextmanager
def standing_in(predict=None, *, gpus=2):
    """While this lasts, `structgen.load` finds GPUs and gets the TurboMind that is yielded."""
    real, model = library(), TurboMind(predict or Predictor())
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(real, "TurboMind", model))
        patches.enter_context(mock.patch("torch.cuda.is_available", return_value=gpus > 0))
        patches.enter_context(mock.patch("torch.cuda.device_count", return_value=gpus))
        yield model
