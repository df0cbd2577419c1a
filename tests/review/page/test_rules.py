"""The page's check, with Python's as the oracle."""

import json
import random
from datetime import date
from decimal import Decimal
from itertools import product

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from structgen import Quote
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.statements import statements
from structgen.pages.assembly import assets
from structgen.review.page.rules import rules
from structgen.review.page.stated import stated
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


NUMBERS = [0.5, 7, 12.25, 1.125, 1000, 1250, 4904.94, 123456.7, 1234567, -45.9, -1250]
DAYS = [date(2026, 3, 3), date(2025, 1, 14), date(2022, 9, 8), date(1999, 12, 31)]
LOCALES = "en_US en_GB en_IN de_DE de_CH fr_FR es_ES pt_BR nl_NL pl_PL sv_SE ja_JP ar_EG"
BY_HAND = "$1.5 million|5k|$5k|(120.00)|45,90-|1,2 Mio.|3 of 4|B-12|007|1 2|12,34,567|1.2.3|19%|.5"
BY_HAND += "|1,23|1,2345|€1.250|1.000|Marketing order 12 of 2026|31 Feb 2026|3 listopad 2026"
READ = """(cases) => JSON.parse(cases).map(([data, spellings]) => {
  const rules = new Rules(data);
  const taken = (value) => (value && rules.admits(rules.root, value) ? plainText(value) : null);
  return spellings.map(([words, document, other]) => {
    const start = document.text.lastIndexOf(words);
    const range = { start, end: start + words.length };
    const [own, without] = [document, other].map((each) => new Statements(rules, each));
    const typed = [own, without].map((each) => valueTyped(each, rules.root, words, false));
    return [valueSelected(own, rules.root, range).value, ...typed].map(taken);
  });
})"""


def spellings(locale):
    for number in NUMBERS:
        yield format_decimal(number, locale=locale)
        for currency, form in (("EUR", "standard"), ("USD", "accounting")):
            yield format_currency(number, currency, locale=locale, format_type=form)
    for day, form in product(DAYS, ("short", "medium", "long")):
        yield format_date(day, form, locale=locale)


@pytest.mark.parametrize("context", ["😀 Stated", "😀 Paid 19.50", "😀 Bezahlt 19,50"])
def test_amounts_and_dates_are_read_as_python_reads_them_or_refused(page, context):
    """Each is selected, typed, and typed beside a document that does not have it."""
    every = sorted(
        {words for each in LOCALES.split() for words in spellings(each)} | {*BY_HAND.split("|")}
    )
    for schema, kind, read in ((Schema(Decimal), "number", Decimal), (Schema(date), "date", str)):

        def document(text, shape=schema.shape):
            return {"text": text} | stated(text, shape, None)

        texts = [f"{context}\nIt is: {words}\n" for words in every]
        cases = [(w, document(t), document(context)) for w, t in zip(every, texts, strict=True)]
        (found,) = page.evaluate(READ, json.dumps([(rules(schema), cases)]))
        taken = [0, 0, 0]
        for words, text, values in zip(every, texts, found, strict=True):
            own = statements(text, Conventions(text), [kind])
            own = [each for each in own if each.end > len(context)]
            # A person who types is sure, and means a value even where a text may mean a list.
            typed = own or statements(words, Conventions(words), [kind])
            selected = [each for each in own if not each.is_ambiguous]
            for way, wanted in enumerate((selected, typed, typed)):
                if values[way] is not None:
                    assert [read(values[way])] == [read(it.plain) for it in wanted], (words, way)
                    taken[way] += 1
        assert min(taken) > 25, (kind, taken)
