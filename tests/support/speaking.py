"""An engine that answers each prompt by a function of its text, and notes what it was asked."""

import time
from dataclasses import replace

import numpy as np
import tokenizers

from structgen.engines.decoding.engine import TokenEngine
from structgen.engines.models.templates import compile_template
from structgen.engines.models.tokenizer import Tokenizer
from structgen.filters.vocabulary import Vocabulary
from structgen.testing.pretend import LIMITS, FunctionBackend, small_tokenizer

TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "<|start|>assistant\n\n"  # Jinja drops one final line end
)
FIM = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|fim_pad|>"]


def speaking(answer="Fine.", *, controls=(), template=TEMPLATE, pause=0, **limits):
    """`answer` is a text or gives one. `.prompts` and `.requests` fill as they are submitted."""
    backend = tokenizers.Tokenizer.from_str(small_tokenizer().vocabulary.tokenizer_json)
    backend.add_special_tokens(["<|start|>", *controls])
    vocabulary = Vocabulary(backend.to_str(), eos=[0])
    lines = {}

    def spelt(tokens):
        return backend.decode(tokens, skip_special_tokens=False)

    def logits(request, prompt, output):
        time.sleep(pause)
        if (key := tuple(prompt)) not in lines:
            lines[key] = backend.encode(answer(spelt(prompt)) if callable(answer) else answer).ids
        row = np.zeros(vocabulary.size)
        row[lines[key][len(output)] if len(output) < len(lines[key]) else 0] = 30
        return row

    class Speaking(TokenEngine):
        def _start(self, requests):
            futures = super()._start(requests)
            self.requests += requests
            self.futures += futures
            self.prompts += [spelt(self.tokenizer.encode(each.prompt)) for each in requests]
            return futures

    compiled = template and compile_template("the speaker", template, {})
    tokenizer = Tokenizer.wrap(backend, vocabulary, template=compiled)
    model = FunctionBackend(logits, replace(LIMITS, **limits))
    engine = Speaking("the speaker", model, tokenizer, drafts=False)
    engine.requests, engine.futures, engine.prompts = [], [], []
    return engine


def last_turn(prompt):
    return prompt.rpartition("<|start|>user\n")[2].partition("<|end|>")[0]
