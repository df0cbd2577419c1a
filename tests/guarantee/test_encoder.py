"""Whatever an encoder's weights or options are, a result is valid or says why it failed."""

import json
import math
import warnings
from concurrent.futures import Future
from decimal import Decimal
from random import Random
from types import SimpleNamespace
from typing import Annotated, Literal

import pytest
import torch
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, create_model

from structgen import Extractor, Quote
from structgen.extraction.encoder import method
from structgen.extraction.encoder.form import Option, Picks
from structgen.extraction.encoder.network import Network
from structgen.extraction.encoder.passage import Splitter
from structgen.extraction.encoder.running import read
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.examples import Example
from structgen.extraction.tuned import TunedFolder
from structgen.schemas.quoting import occurrences
from structgen.schemas.schema import Schema
from structgen.tuning.students.encoder.fields import Fields
from structgen.tuning.students.encoder.forming import formed
from tests.support.encoders import tiny_bert, tiny_wordpiece
from tests.support.generated_schemas import schemas
from tests.support.generated_types import types
from tests.support.hostile import judge

QUICK = settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
TEXTS = [
    "",
    " \n\t",
    "\x00\x1b[2J\u200b\ufeff",
    "\ud800",
    "Ada \udfff owes 12",
    "東京で１２円、2024年3月4日 15時20分",
    "👩‍👩‍👧 🇩🇪 e\u0301 İß ²³ ٣",
    "[SEP] [CLS] [PAD] [UNK]",
    f"{'9' * 4400} 1e999999 -0 0.{'0' * 400}1 1.234,5 31/2/2024 3/4/0001 24:00",
    'Bo paid 7.50 for "tea" on 3/4/2024 at five pm,\\ and 2 150.00 for jam.\n' * 4,
]
VALUES = [None, True, False, "", "tea", "ea", "\ud800", "2024-03-04", "12:00", 1, -1.5, [], {}]
VALUES += map(Decimal, ["0", "-0", "7.50", "1e400", "1e-400", "-12", "9" * 4400])
CHANCES = [0.0, 0.39, 0.5, 1.0, math.nan]
SPLITTER = Splitter(tiny_wordpiece(), 64)


class Line(BaseModel):
    name: Annotated[Quote, Field(max_length=5)]
    price: Decimal | None
    unit: Literal["kg", "l"] = "l"


class Quoting(BaseModel):
    said: Quote | None
    either: Quote | Annotated[int, Field(gt=100)] | None = None
    names: set[Quote]
    lines: Annotated[list[Line], Field(max_length=3)]
    first: Line | None


def in_a_record(typed):
    """Beside quotes, and as a field of the items of a list."""
    item = create_model("Item", name=Quote, value=typed.type)
    return create_model("Whole", said=Quote | None, items=list[item])


SOURCES = pytest.mark.parametrize(
    "sources",
    [
        types(1).map(lambda typed: typed.type),
        schemas().map(lambda typed: typed.type),
        types(0).map(in_a_record)
        | st.sampled_from([Quoting, Annotated[list[Line], Field(min_length=2)]]),
    ],
    ids=["types", "json_schemas", "quotes"],
)


def form_of(source, random):
    """With any kind for a string, as if its labels had been dates or times."""
    fields = Fields.of(Schema(source).shape)
    if fields.beyond:
        reject()
    form = formed(fields.found, [Example("", "null", frozenset())], SPLITTER).form
    for slot in form.slots:
        if slot.kind and random.random() < 0.3:
            vars(slot)["kind"] = random.choice(["number", "date", "minute", "second", "moment"])
    return form


def check(source, picks_for, folder):
    """Returns the statuses."""

    def submit(text):
        future = Future()
        try:
            future.set_result(picks_for(text))
        except Exception as error:
            future.set_exception(error)
        return future

    schema, validate = Schema(source), judge(source)
    TunedFolder.for_task(
        folder, schema, student="encoder", base="b", instructions=None, holds_texts=False
    ).write()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(method, "_running", lambda *_: SimpleNamespace(submit=submit))
        results = list(Extractor(source, model=folder).map(TEXTS))
    for text, result in zip(TEXTS, results, strict=True):
        if result.status == "failed":
            assert "requires a quote" in result.error or "overflowed" in result.error
            continue
        with warnings.catch_warnings(action="ignore"):
            validate(result.text)
        assert (result.status == "truncated") == any(each.cut for each in result.fields.values())
        for leaf in leaves(schema.shape, json.loads(result.text)):
            evidence = result.fields[leaf.pointer]
            assert evidence.confidence is None or 0 <= evidence.confidence <= 1
            if leaf.is_quote:
                assert evidence.span in occurrences(text, leaf.value)
    return {result.status for result in results}


def random_network(form, spread, seed):
    network = Network(tiny_bert(), SPLITTER, form).eval()
    torch.manual_seed(seed)
    for weight in network.heads.parameters():
        weight.data = spread * torch.randn_like(weight)
    return network


@SOURCES
@settings(QUICK, max_examples=10)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_any_weights(sources, data, seed, tmp_path):
    source, random = data.draw(sources), Random(seed)
    network = random_network(form_of(source, random), random.choice([0, 0.1, 1, 1e4, 1e15]), seed)
    assert check(source, lambda text: read(network, [text])[0], tmp_path) != {"failed"}


@pytest.mark.parametrize("broken", ["body", "heads.tags", "heads.constants", "heads.links"])
def test_weights_that_are_no_numbers(broken, tmp_path):
    network = random_network(form_of(Quoting, Random(0)), 0.3, 0)
    for name, weight in network.named_parameters():
        if name.startswith(broken):
            weight.data.fill_(math.nan)
    assert check(Quoting, lambda text: read(network, [text])[0], tmp_path)


@SOURCES
@QUICK
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_any_options(sources, data, seed, tmp_path):
    source, random = data.draw(sources), Random(seed)
    form = form_of(source, random)

    def options(slot):
        values = random.choices([*VALUES, *slot.constants], k=random.randrange(8))
        return [Option(value, random.choice(CHANCES)) for value in values]

    def picks(group=None):
        slots = [slot for slot in form.slots if slot.group == group]
        return Picks(
            1.0 if group is None else random.choice(CHANCES),
            {slot.path: options(slot) for slot in slots if not slot.many},
            {slot.path: options(slot) for slot in slots if slot.many},
            {
                each.path: [picks(n) for _ in range(random.randrange(5))]
                for n, each in enumerate(form.groups if group is None else ())
            },
        )

    assert check(source, lambda text: (picks(), 0), tmp_path) != {"failed"}
