"""A tiny random BERT, and rows that are simple enough for it to learn in a second."""

import json
import string
from random import Random

import pytest
import torch
from pydantic import BaseModel
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from structgen import Quote
from structgen.tuning.machine import Machine
from structgen.tuning.students.encoder.bases import Base
from structgen.tuning.students.encoder.student import EncoderStudent
from tests.support.students import task_of, taught

NAMES = ["Ada", "Bo", "Cy", "Dee", "Eve", "Flo", "Gus", "Hal", "Ivy", "Jo"]
THINGS = ["tea", "jam", "rye", "oil", "fig", "egg", "ham", "nut"]
_WORDS = "pays owes for of and on at by to room late paid open red green blue note tags total"
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


class Debt(BaseModel):
    payer: Quote
    total: int


def tiny_wordpiece():
    letters = string.ascii_lowercase + string.digits
    words = [*map(str.lower, NAMES), *THINGS, *_WORDS.split()]
    pieces = [*_SPECIAL, *letters, *string.punctuation, *(f"##{c}" for c in letters), *words]
    tokenizer = Tokenizer(models.WordPiece({p: n for n, p in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(_SPECIAL)
    return tokenizer


def tiny_bert(positions=66):
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=tiny_wordpiece().get_vocab_size(),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=positions,
    )
    return BertModel(config).eval()


def saved_bert(folder, **changes):
    tiny_bert(**changes).save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tiny_wordpiece()).save_pretrained(folder)
    return folder


def count_steps_as_seconds(patch):
    """Plans are then the same on every machine, and no deadline is near."""
    patch.setattr(Machine, "seconds", lambda *_: 1.0)
    patch.setattr(Base, "seconds_for_a_step", lambda *_: 1.0)
    # In float32. A machine that is made meanwhile keeps its own value for later tests.
    never = property(lambda _: False, lambda machine, own: vars(machine).update(halves=own))
    patch.setattr(Machine, "halves", never, raising=False)


def trained(folder, schema, rows, steps, base):
    """An encoder's folder, without a calibration."""
    with pytest.MonkeyPatch.context() as patch:
        count_steps_as_seconds(patch)
        return taught(EncoderStudent(task_of(schema, rows), str(base)), folder, seconds=steps)


def debts(count, seed=0):
    random = Random(seed)
    rows = []
    for total in random.sample(range(10, 1000), count):
        payer = random.choice(NAMES)
        text = f"{payer} owes {total} for {random.choice(THINGS)}."
        rows.append((text, {"payer": payer, "total": total}))
    return rows


def write_rows(file, rows):
    lines = (json.dumps({"text": text, "expected": value}) + "\n" for text, value in rows)
    file.write_text("".join(lines))
    return file
