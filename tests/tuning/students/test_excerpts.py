import json
from typing import Literal

from pydantic import BaseModel

from structgen import Quote
from structgen.tuning.students.excerpts import excerpts
from tests.support.students import task_of


class Fee(BaseModel):
    payer: Quote
    amount: int


class Deal(BaseModel):
    kind: Literal["lease", "sale"]
    city: Quote
    law: str = "none"
    years: int | None
    fees: list[Fee]


PAGES = [
    "Signed in Oslo, where Ada pays 40.",
    "Nothing of note, Dutch aside.",
    "Bo pays 55 by Dutch law.",
]
TEXT = "\n\n".join(f"{'word ' * 10}{page}{' word' * 10}" for page in PAGES)


def pieces(*fees):
    listed = [{"payer": payer, "amount": amount} for payer, amount in fees]
    task = task_of(
        Deal, [(TEXT, {"kind": "sale", "city": "Oslo", "law": "Dutch", "years": 9, "fees": listed})]
    )
    found, is_complete = excerpts(task.rows[0], task.schema.shape, 32, lambda t: len(t.split()))
    assert [page in each.text for page, each in zip(PAGES, found, strict=True)] == [True] * 3
    return [json.loads(each.answer) for each in found], is_complete


def test_each_piece_is_labelled_with_what_it_states():
    ada, bo = {"payer": "Ada", "amount": 40}, {"payer": "Bo", "amount": 55}
    assert pieces(("Ada", 40), ("Bo", 55)) == (
        [
            {"kind": "sale", "city": "Oslo", "years": 9, "fees": [ada]},
            {"kind": "sale", "city": None, "years": None, "fees": []},
            {"kind": "sale", "city": None, "law": "Dutch", "years": None, "fees": [bo]},
        ],
        True,
    )


def test_an_item_that_no_one_piece_states_makes_the_row_incomplete():
    answers, is_complete = pieces(("Ada", 55))
    assert [answer["fees"] for answer in answers] == [[], [], []]
    assert not is_complete
