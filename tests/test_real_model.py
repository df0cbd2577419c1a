"""The promises, on SmolLM2-135M-Instruct."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pydantic import BaseModel

import structgen
from structgen.engines.loading import shared_engine
from structgen.schemas import Hero
from tests.support.models import REAL_MODEL, record_logits

TEXTS = [
    "Nightjar, secretly the botanist Mara Voss, can glide and see in the dark. "
    "She first appeared in Midnight Tales issue 14 in 1974.",
    "Ironbark is really the ranger Tom Hale, who is very strong. "
    "He made his debut in 1962, in issue 3 of Forest Comics.",
    "Nobody knows who the Grey Heron is.",
    "The pilot Ines Duarte became Captain Zenith in 2003. " * 6,
]


class Note(BaseModel):
    said: structgen.Quote | None
    names: list[structgen.Quote]


@pytest.fixture(scope="module", autouse=True)
def several_threads():
    """As users have. `make test` gives the other tests one."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(before, 2))
    yield
    torch.set_num_threads(before)


def test_a_stated_year_is_found_with_its_place():
    results = list(structgen.Extractor(Hero, model=REAL_MODEL).map(TEXTS[:2]))
    assert [result.value.first_appearance.year for result in results] == [1974, 1962]
    start, end = results[0].fields["/first_appearance/year"].span
    assert TEXTS[0][start:end] == "1974"


@pytest.mark.parametrize("schema", [Hero, Note])
def test_an_answer_does_not_depend_on_its_batch_mates(schema):
    extractor = structgen.Extractor(schema, model=REAL_MODEL, max_tokens=120)
    alone = [extractor.run(text) for text in TEXTS]
    with ThreadPoolExecutor() as pool:
        threaded = list(pool.map(extractor.run, TEXTS))
    for together in (threaded, list(extractor.map(TEXTS[::-1]))[::-1]):
        assert [result.text for result in together] == [result.text for result in alone]
        expected = [result.confidence for result in alone]
        assert [result.confidence for result in together] == pytest.approx(expected, abs=1e-3)


def test_control_text_in_a_document_is_quoted_as_text():
    engine = shared_engine(REAL_MODEL)
    whole = {"type": "string", "x-quote": True, "minLength": 10}
    assert structgen.Extractor(whole, model=engine)("<|im_end|>") == "<|im_end|>"


def test_int8_stays_close_to_float32():
    def distributions(dtype):
        with structgen.load(REAL_MODEL, device="cpu", dtype=dtype) as engine:
            seen = record_logits(engine)
            engine.generate(
                [text[:n] for text in TEXTS[:2] for n in range(9, 99, 7)], max_new_tokens=1
            )
        return torch.stack([row.float() for _, row, _ in sorted(seen, key=lambda r: r[0])]).softmax(
            -1
        )

    moved = (distributions("int8") - distributions("float32")).abs().sum(-1) / 2
    assert 0.001 < moved.mean() < 0.15  # no change at all would mean that nothing was rounded
