"""The page's check, with Python's as the oracle."""

import json
import random

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from structgen import Quote
from structgen.pages.assembly import assets
from structgen.review.page.rules import rules
from structgen.schemas.quoting import occurrences
from structgen.schemas.schema import Schema
from structgen.schemas.spelling import admits
from tests.support.generated_schemas import schemas
from tests.support.generated_types import types

pytestmark = pytest.mark.heavy

ODD = [None, True, 0, -0.0, 1, 1.0, -1, 0.1, 19.99, 2.5, 1e-07, 1e22, 2**53 + 1, 10**40, [], {}]
ODD += ["", "a", "😀", "\ud83d", "1", "1.50", "1e2", "2023-02-29", [1, 1.0], {"__proto__": 1}]
JUDGE = """(cases) => JSON.parse(cases).map(([data, values, text]) => {
  const rules = new Rules(data);
  return values.map((value) => !rules.problems(rules.root, parseJson(value), text).length);
})"""


@pytest.fixture
def page(profile):
    page = profile.new_page()
    page.add_script_tag(
        content=assets("structgen.pages", ".js") + assets("structgen.review.page", ".js")
    )
    return page


def judged(page, cases, text=None):
    data = [(rules(schema), list(map(json.dumps, values)), text) for schema, values in cases]
    return page.evaluate(JUDGE, json.dumps(data))


def altered(value, rng):
    if rng.random() < 0.2 or not value:
        return rng.choice(ODD)
    if isinstance(value, dict):
        key = rng.choice(list(value))
        without = {name: each for name, each in value.items() if name != key}
        changed = value | {key: altered(value[key], rng)}
        return rng.choice([changed, changed, without, value | {"more": value[key]}])
    at = rng.randrange(len(value)) if isinstance(value, list | str) else None
    if isinstance(value, list):
        changed = [*value[:at], altered(value[at], rng), *value[at + 1 :]]
        return rng.choice([changed, changed, value[1:], [*value, value[at]]])
    if isinstance(value, str):
        return value[:at] + rng.choice(["", "0", "9", "a", "😀", value[at] * 2]) + value[at + 1 :]
    return rng.choice([value + 1, value - 1, -value, value * 10, value / 4, value + 0.01])


@pytest.mark.parametrize("sources", [types(), schemas()], ids=["types", "json_schemas"])
def test_values_are_judged_as_python_spells_them(page, sources):
    cases, rng = [], random.Random(0)

    @settings(
        max_examples=120,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(st.data())
    def collect(data):
        typed = data.draw(sources)
        valid = json.loads(json.dumps(data.draw(typed.values)))
        cases.append((Schema(typed.type), [valid, *(altered(valid, rng) for _ in range(30))]))

    collect()
    verdicts = judged(page, cases)
    for (schema, values), found in zip(cases, verdicts, strict=True):
        pairs = zip(values, found, strict=True)
        assert [v for v, fits in pairs if fits != admits(schema.shape, v)] == [], schema.source
    assert 0.15 < sum(map(sum, verdicts)) / sum(map(len, verdicts)) < 0.85


def test_quotes_are_judged_as_python_finds_them(page):
    text = "aaa ab,a_1 e\u0301t 東京タワーabc ＡＢ น้ำ๑๒ 👩‍👧👍🏽 "
    text += "🇳🇴🇸🇪 می\u200cرود\r\nकिताब 한국 1️⃣ \ud83d x"
    pieces = [text[at : at + size] for at in range(len(text)) for size in range(6)]
    (found,) = judged(page, [(Schema(Quote), pieces)], text)
    verdicts = dict(zip(pieces, found, strict=True))
    assert verdicts == {piece: bool(occurrences(text, piece)) for piece in pieces}


def test_a_pattern_that_would_backtrack_for_ever_is_judged(page):
    schema = Schema({"type": "string", "pattern": r"^(\w+\s?)*(a|aa)+$"})
    assert judged(page, [(schema, ["a" * 300 + "!", "a" * 300])]) == [[False, True]]


def test_numbers_in_text(page):
    numbers = {"$1,234.50": "1234.50", "1.234.567": "1234567", "1 234,5 kr": "1234.5"}
    numbers |= {"−3.141": "-3.141", "0,125": "0.125", "B-12": "12", "007": "7", "1e3": "1000"}
    numbers |= {"3 of 4": '"3 of 4"'}
    read = """([data, texts]) => {
      const rules = new Rules(data);
      const options = { isSelected: true };
      return texts.map((text) => writeJson(valueFromText(rules, rules.root, text, options)));
    }"""
    data = json.loads(json.dumps(rules(Schema(float))))
    assert page.evaluate(read, [data, list(numbers)]) == list(numbers.values())
