"""The pretrained encoders that a student starts from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from structgen.engines.models.folder import read_json
from structgen.engines.models.hub import fetch, fetch_file, fetch_small_files
from structgen.errors import ModelError
from structgen.extraction.encoder.passage import Splitter
from structgen.extraction.encoder.storing import quietly
from structgen.schemas.shape import Enum
from structgen.tuning.machine import this_machine
from structgen.tuning.student import Task
from structgen.tuning.students.encoder.fields import Fields
from structgen.tuning.timing import encoder_step


class Bases(NamedTuple):
    small: str
    larger: str


_ENGLISH = Bases("intfloat/e5-small-v2", "intfloat/e5-base-v2")
# Trained to tell sentences apart. The small one is as good at choices, and twice as fast.
_FOR_CHOICES = Bases(
    "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-mpnet-base-v2"
)
_MULTILINGUAL = Bases(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "FacebookAI/xlm-roberta-base"
)
_WORD = re.compile(r"[^\W\d_]{3,}")
_CHARACTERS_LOOKED_AT = 2000
_KNOWN_WORDS = 0.55  # the share in English texts is higher, even in those full of names
_FOREIGN_TEXTS = 0.2

_WINDOW = 512
_RESERVED_POSITIONS = 2  # RoBERTa and its kin start counting after their padding


def default_bases(task: Task) -> Bases:
    if _is_foreign([row.text for row in task.rows]):
        return _MULTILINGUAL
    shapes = (shape for field in Fields.of(task.schema.shape).found for shape in field.shapes)
    return _FOR_CHOICES if all(isinstance(shape, Enum) for shape in shapes) else _ENGLISH


def is_encoder(name: str) -> bool:
    """Whether a model reads text both ways, as BERT does, and writes none."""
    if os.path.isfile(name) or name.lower().endswith(".gguf"):
        return False
    file = Path(name, "config.json") if os.path.isdir(name) else fetch_file(name, "config.json")
    config = read_json(file, optional=True)
    writes = config.get("is_decoder") or config.get("is_encoder_decoder")
    return config.get("model_type") in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not writes


def _is_foreign(texts: Sequence[str]) -> bool:
    """Whether many texts are mostly of words that the English encoder does not know."""
    known = Tokenizer.from_file(str(fetch_file(_ENGLISH.small, "tokenizer.json"))).get_vocab()
    rows = [_WORD.findall(text[:_CHARACTERS_LOOKED_AT].lower()) for text in texts]
    foreign = sum(sum(word in known for word in row) < _KNOWN_WORDS * len(row) for row in rows)
    return foreign > _FOREIGN_TEXTS * len(rows)


class Base:
    def __init__(self, name: str) -> None:
        self._name = name
        files = fetch_small_files(name)
        with self._reading():
            config = AutoConfig.from_pretrained(files, trust_remote_code=False)
            tokenizer: Any = AutoTokenizer.from_pretrained(files, trust_remote_code=False)
            window = min(_WINDOW, config.max_position_embeddings - _RESERVED_POSITIONS)
            self.splitter = Splitter(
                Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), window
            )
            self.parameters: int = 12 * config.num_hidden_layers * config.hidden_size**2
            self._sizes: tuple[int, int] = config.num_hidden_layers, config.hidden_size

    def seconds_for_a_step(self, tokens: float) -> float:
        return encoder_step(*self._sizes, tokens) / this_machine().pace

    def body(self) -> Any:
        files = fetch(self._name)
        with self._reading():
            return AutoModel.from_pretrained(files, dtype=torch.float32, trust_remote_code=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except Exception as error:  # transformers has many ways of refusing a model
            reason = " ".join(str(error).split())
            raise ModelError(
                f"{self._name} cannot be loaded as a text encoder: {reason:.200}. Name a model "
                "such as BERT or RoBERTa, or leave the choice to tune."
            ) from error
