"""Documents mark the expected spans as ⟦...⟧, in the order given by the test."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.extraction.evidence.fields import Leaf, leaves
from structgen.extraction.evidence.spans import find_spans
from structgen.schemas.quoting import chunks, occurrences
from structgen.schemas.shape import ANY, Array, Enum, Number, String

QUOTE = String(quote=True)


def unmark(marked):
    spans = []
    for count, match in enumerate(re.finditer("⟦(.*?)⟧", marked, re.S)):
        spans.append((match.start() - 2 * count, match.end() - 2 * count - 2))
    return re.sub("[⟦⟧]", "", marked), spans


def check(marked, value, *pointers, shape=ANY):
    document, spans = unmark(marked)
    found = find_spans(document, list(leaves(shape, value)))
    assert found == dict(zip(pointers or [""] * len(spans), spans, strict=True))


@pytest.mark.parametrize(
    ("value", "marked"),
    [
        (1249.5, "It comes to ⟦1,249.50⟧."),
        (1249.5, "Summe: ⟦1.249,50⟧ €"),
        (1249.5, "Total : ⟦1 249,50⟧ €"),
        (1249.5, "Total : ⟦1\u202f249,50⟧ €"),
        (1249.5, "CHF ⟦1'249.50⟧"),
        (1234567, "₹⟦12,34,567⟧"),
        (1249, "⟦1,249⟧ people"),
        (1249, "⟦1.249⟧ Leute"),
        (1.249, "⟦1.249⟧ kg"),
        (1.249, "erst 0,5 kg, dann ⟦1,249⟧ kg"),
        (5, "It costs $⟦5⟧."),
        (5, "USD⟦5⟧"),
        (5, "⟦5⟧kg"),
        (30, "⟦30⟧% off"),
        (0.3, "⟦30%⟧ off"),
        (-0.75, "sphere ⟦−0.75⟧"),
        (-0.75, "sphere (⟦-.75⟧)"),
        (-5, "a balance of ⟦-$5⟧"),
        (-5, "⟦minus 5⟧ degrees"),
        (-12.5, "Refund (⟦12.50⟧)"),
        (-1250, "Net income (⟦1,250⟧)"),
        (-250, "Credit (⟦250.00⟧)"),
        (-250, "Credit (⟦250⟧)"),
        (-250, "Credit (EUR ⟦250⟧)"),
        (-1250.5, "Gutschrift (⟦1.250,50⟧ €)"),
        (-45.9, "Rabatt ⟦45,90-⟧\nSumme"),
        (250, "CAD⟦250.00⟧"),
        (12.5, "RM⟦12.50⟧"),
        (1_200_000, "⟦1,2 Mio⟧. Euro"),
        (3_000_000_000, "⟦3 miljard⟧ euro"),
        (5000, "⟦5 tys⟧. zł"),
        (20250314, "no. ⟦20250314⟧"),
        (4, "rated ⟦4⟧ out of 5 stars"),
        (30, "within (⟦30⟧) days"),
        (20, "10-⟦20⟧ people"),
        (20, "10 -⟦20⟧ people"),
        (5, "- ⟦5⟧ apples"),
        (3, "a ⟦3⟧-phase supply"),
        (19.99, "1,2024-01-05,⟦19.99⟧"),
        (5000, "In March ⟦5,000⟧ came"),
        (1938, "born January 25, ⟦1938⟧"),
        (2024, "on ⟦2024⟧-02-29"),
        (2_500_000, "⟦2.5 million⟧ copies"),
        (40_000, "$⟦40k⟧"),
        (0.0015, "⟦1.5e-3⟧ mol"),
        (1.5, "⟦1 1/2⟧ cups"),
        (1.5, "⟦1½⟧ cups"),
        (0.33, "⟦⅓⟧ cup"),
        (4, "rated ⟦4⟧/5"),
        (3, "⟦Three⟧ rooms"),
        (21, "⟦twenty-one⟧ days"),
        (205, "⟦two hundred and five⟧ sheep"),
        (12, "⟦a dozen⟧ eggs"),
        (2.5, "⟦two and a half⟧ hours"),
        (42, "العمر ⟦٤٢⟧ سنة"),
        (3.5, "⟦٣٫٥⟧"),
        (120, "कुल ⟦१२०⟧ रुपये"),
        (35, "年齢は⟦３５⟧歳です"),
        (10**30 + 1, f"⟦{10**30 + 1}⟧ atoms"),
    ],
)
def test_numbers_are_found_in_their_usual_spellings(value, marked):
    check(marked, value)


@pytest.mark.parametrize(
    ("value", "document"),
    [
        *((1, text) for text in ("1938", "1.5", "0.1", "A1", "1,000", "1.000", "1 000", "1st2")),
        *(
            (1, text)
            for text in ("1/2 cup", "1½", "no one came", "one of them", "1. Scope", "1:30")
        ),
        *((5, text) for text in ("-5", "−5", "5 million", "5k", "v1.5.2", "5 pm", "twenty-five")),
        (-5, "5"),
        (-5, "(5 apples)"),
        (-4.5, "4.50-5.00 or 4.50- 5.00"),
        (250, "ABQ250"),
        ("2031-03-14", "14 Mar 25"),
        ("2031-03-14", "paid 14 Mar 25 by card"),
        ("2031-03-14", "14 March '25 or so"),
        ("2025-03-14", "INV-20250314 or 202503141"),
        ("2025-10-03", "3 out of 5"),
        ("2025-09-02", "2 set 25 reps"),
        ("2064-12-15", "an iPhone 15 Pro 64 GB, or a 15 Pro."),
        (-5, "(about $5)"),
        (-20, "10-20"),
        (1, "1 249,50"),
        (249.5, "1 249,50"),
        (1.249, "1,249 people"),
        (1249, "0.5 kg, then 1.249 kg"),
        (29, "29 February 2024"),
        (2, "2024-02-29"),
        (15, "at 8:15"),
        (123, "08:15:00.123"),
        (1, "08:15+01:00"),
        ("C", "C++ and C#"),
        (19, "COVID-19"),
        (123, "555-123-4567"),
        (4567, "555-123-4567"),
        (1990, "the 1990s"),
        (3, "a 3D film"),
        (2, "wait a second"),
        (2, "two-thirds"),
        (True, "true"),
        (None, "null"),
        ("", "text"),
        (" ", "a b"),
        ([], "[]"),
        ("male", "female"),
        ("can", "I can't"),
        ("smoker", "a non-smoker"),
        ("US", "tell us"),
        ("A", "a grade"),
        ("1", "1.5 or 1,000"),
        ("5", "-5"),
        ("cafe", "cafe\u0301"),
        ("s", "ß"),
        ("कम", "कमाल"),
        ("ada", "ada@example.org"),
        ("2024-02-29", "29 February 2023"),
        ("2024-02-09", "29 February 2024"),
        ("2024-02-20", "February 2024"),
        ("2024-02-01", "version 1.2.24"),
        ("2024-03-04", "03.04.2024"),
        ("2024-03-04", "from 03/04/2024 to 25/04/2024"),
        ("08:15:00", "8:15 pm"),
        ("20:15:00", "08:15"),
        ("08:15:00", "$8.15"),
        ("01:00:00", "2024-03-01T08:15:00+01:00"),
        ("2024-03-01T09:00:00", "1 March 2024 at 08:15"),
        ("2024-03-01T09:00:00", "1 March 2024"),
    ],
)
def test_what_only_looks_like_the_value_is_no_span(value, document):
    check(document, value)


@pytest.mark.parametrize(
    ("value", "marked"),
    [
        *(
            ("2024-02-29", f"Due ⟦{text}⟧.")
            for text in (
                *("29 February 2024", "Feb. 29th, 2024", "FEBRUARY 29,2024", "29-Feb-24"),
                *("29.02.2024", "29. 2. 2024", "2/29/2024", "29/02/24", "2024-02-29", "2024/2/29"),
                *("29. Februar 2024", "29 de febrero de 2024", "2024年2月29日", "٢٩/٠٢/٢٠٢٤"),
                *("29 February", "27-29 February 2024"),
            )
        ),
        ("2024-02-29", "made the ⟦29th day of February, 2024⟧, by"),
        ("2024-03-04", "on ⟦03/04/2024⟧"),
        ("2024-04-03", "on ⟦03/04/2024⟧"),
        *(
            ("2025-03-14", f"Due ⟦{text}⟧.")
            for text in (
                *("14 Mar 25", "14 March 25", "20250314", "14 mrt 2025", "14. Mrz 25"),
                *("14 marca 2025", "14 марта 2025", "14. maaliskuuta 2025", "14 Mart 2025"),
                *("14 Μαρτίου 2025", "14 مارس 2025", "14 de marco de 2025"),
            )
        ),
        ("2025-05-14", "⟦14 May 25⟧ Coffee"),
        ("2025-01-14", "⟦14 ene 2025⟧"),
        ("2025-01-14", "⟦14 de ene. de 2025⟧"),
        ("2025-10-03", "am ⟦3. Okt⟧ um"),
        ("2025-09-03", "on ⟦3 Sept⟧ at"),
        ("2031-03-14", "On ⟦14 March⟧ 25 people came"),
        ("2031-03-14", "⟦14 Mar⟧ 10 am"),
        ("2031-03-14", "⟦14 Mar⟧ 25.00"),
        ("2031-03-14", "⟦14 Mar⟧ 15 Mar Coffee"),
        ("2024-03-05", "Room 12 ⟦March 5, 2024⟧"),
        ("2024-02", "in ⟦February 2024⟧"),
        ("20:15:00", "at ⟦8:15 pm⟧"),
        ("17:30", "at ⟦5 30 p.m.⟧"),
        ("22:00", "room 5 ⟦10 pm⟧"),
        ("20:15", "um ⟦20.15 Uhr⟧"),
        ("00:00:00", "at ⟦12 a.m.⟧"),
        ("12:00:00Z", "at ⟦noon⟧"),
        ("10:30:00", "9:00-⟦10:30⟧"),
        ("2024-03-01T08:15:00", "done on ⟦1 March 2024 at 08:15⟧."),
        ("2024-03-01T20:15:00Z", "at ⟦8:15 pm on Friday, March 1, 2024⟧."),
        ("2024-03-01T08:15:00+01:00", "⟦2024-03-01T08:15:00+01:00⟧"),
        ("2024-03-01T00:00:00", "on ⟦1 March 2024⟧"),
    ],
)
def test_dates_and_times_are_found(value, marked):
    check(marked, value)


@pytest.mark.parametrize(
    ("value", "marked"),
    [
        ("male", "not female but ⟦Male⟧"),
        ("HAUPTSTRASSE", "Große Straße, ⟦Hauptstraße⟧ 5"),
        ("istanbul", "İzmir ve ⟦İSTANBUL⟧"),
        ("οδός", "⟦ΟΔΌΣ⟧"),
        ("Ada Lovelace", "By  \t ⟦Ada\r\n  Lovelace⟧."),
        ("café", "e\u0301 ⟦cafe\u0301⟧ noir"),
        ("cafe\u0301", "é ⟦café⟧ noir"),
        ("office", "ﬁrst ⟦ofﬁce⟧"),
        ("O'Brien", "⟦O’Brien⟧’s"),
        ("coffee_shop", "a ⟦coffee shop⟧"),
        ("family friendly", "⟦family-friendly⟧"),
        ("札幌", "届け先は⟦札幌⟧です"),
        ("Apple", "an apple from ⟦Apple⟧"),
        ("부산", "김민준은 ⟦부산⟧에서 근무합니다"),
        ("תל אביב", "גר ב⟦תל אביב⟧"),
        ("0417", "part KV-⟦0417⟧"),
    ],
)
def test_strings_are_found_whatever_their_form(value, marked):
    check(marked, value)


def test_choices_and_decimals():
    check("still ⟦in progress⟧", "InProgress", shape=Enum(("InProgress", "Done")))
    check("pay ⟦1,249.5⟧", "1249.50", shape=Number("decimal", quoted=True))


@pytest.mark.parametrize(
    ("marked", "value", "pointers"),
    [
        ("⟦2⟧ of us for ⟦2⟧ rooms", {"rooms": 2, "people": 2}, "/people /rooms"),
        ("⟦2⟧ kids ⟦2⟧ adults", {"adults": 2, "kids": 2}, "/kids /adults"),
        ("kids: ⟦2⟧ adults: ⟦2⟧", {"adults": 2, "kids": 2}, "/kids /adults"),
        ("Subtotal 80.50\nTotal ⟦80.50⟧", {"total": 80.5}, "/total"),
        ("⟦2⟧ rooms", {"adults": 2, "rooms": 2}, "/rooms"),
        ("2 rooms", {"adults": 2, "rooms": None}, ""),
        ("⟦Ada⟧ has 2 cats and 2 dogs", {"name": "Ada", "pets": 2}, "/name"),
        ("for ⟦1⟧ person", {"people": 1, "person_name": None}, "/people"),
        ("⟦5⟧ by ⟦5⟧", {"width": 5, "height": 5}, "/width /height"),
        ("⟦Apollo 11⟧ flew", {"mission": "Apollo 11", "crew": 11}, "/mission"),
        ("the ⟦second⟧ floor", {"floor": 2}, "/floor"),
        ("Invoice INV-⟦2041⟧", {"invoiceNumber": 2041}, "/invoiceNumber"),
        ("at ⟦8⟧:⟦15⟧ pm", {"hour": 20, "minute": 15}, "/hour /minute"),
        ("$⟦2⟧ million", {"revenue_millions": 2}, "/revenue_millions"),
        ("Bolt ⟦2⟧ ⟦150.00⟧", {"quantity": 2, "price": 150}, "/quantity /price"),
        ("⟦3⟧,⟦5⟧,⟦8⟧", [3, 5, 8], "/0 /1 /2"),
        ("⟦New York⟧ and ⟦York⟧", ["York", "New York"], "/1 /0"),
        ("⟦1⟧, ⟦2⟧, ⟦1⟧, ⟦1⟧", [1, 2, 1, 1], "/0 /1 /2 /3"),
        ("Of red we know. Take ⟦blue⟧ or ⟦red⟧.", ["blue", "red"], "/0 /1"),
        (
            "Shipping to ⟦Oslo⟧. Billing in ⟦Oslo⟧.",
            {"billing": {"city": "Oslo"}, "shipping": {"city": "Oslo"}},
            "/shipping/city /billing/city",
        ),
        (
            "⟦1⟧ cup ⟦sugar⟧, ⟦1⟧ cup ⟦flour⟧",
            [{"n": 1, "food": "flour"}, {"n": 1, "food": "sugar"}],
            "/1/n /1/food /0/n /0/food",
        ),
        (
            "1 egg\n⟦1⟧ cup of fine ⟦sugar⟧\n1 lemon",
            [{"n": 1, "food": "sugar"}],
            "/0/n /0/food",
        ),
    ],
)
def test_the_likeliest_place_is_chosen(marked, value, pointers):
    check(marked, value, *pointers.split())


def test_a_quote_always_has_a_span_and_prefers_a_whole_one():
    check("⟦1⟧.5", "1", shape=QUOTE)
    check("1.5 and ⟦1⟧", "1", shape=QUOTE)
    check("⟦2⟧ cats and 2 dogs", "2", shape=QUOTE)
    check("Red, ⟦red⟧", "red", shape=QUOTE)
    assert find_spans("red", list(leaves(Array(QUOTE), ["red", "red"]))) == {
        "/0": (0, 3),
        "/1": (0, 3),
    }


@pytest.mark.parametrize("items", [300, 200])
def test_many_equal_items_take_successive_places(items):
    spans = find_spans("ha " * 300, list(leaves(Array(QUOTE), ["ha"] * items)))
    assert list(spans.values()) == [(3 * i, 3 * i + 2) for i in range(items)]


def test_each_key_of_a_large_map_finds_its_own_value():
    years = [str(year) for year in range(1950, 2000)]
    marked = "\n".join(f"{year}: ⟦3⟧" for year in years)
    check(marked, dict.fromkeys(reversed(years), 3), *(f"/{year}" for year in years))


PIECES = [*"aAß İ\n.,-/:1250٣½é\u0301\u00ad字ﬁ%$", "  ", "May", " one ", "pm", "000", "2024", "e9"]
documents = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(documents, st.data())
def test_any_quote_is_exact_and_any_span_is_in_range(document, data):
    pieces = chunks(document)
    start = data.draw(st.integers(0, len(pieces)))
    quote = "".join(pieces[start : start + data.draw(st.integers(1, 4))]).strip()
    others = [quote.upper(), 1, 2, 0.5, -5, 1e300, "2024-05-01", "14:00", "2024-05-01T00:00:00"]
    fields = [Leaf(("quote",), quote, (QUOTE,)), *leaves(ANY, others)]

    spans = find_spans(document, fields)

    assert all(0 <= start < end <= len(document) for start, end in spans.values())
    if occurrences(document, quote):
        assert document[slice(*spans["/quote"])] == quote
