import pytest

from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.evidence.spans.statements import statements

DUTCH = "Beste klant, wij hebben uw bestelling verzonden op {}. Met vriendelijke groet."
GERMAN = "Sehr geehrte Damen und Herren, wir berechnen Ihnen für die Lieferung {} und danken."


def read(text, kind, locale=None):
    found = statements(text, Conventions(text, locale), {kind})
    return [(each.plain, each.is_ambiguous) for each in found]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Total: 56,02 €", "56.02"),
        ("Total: € 4.904,94", "4904.94"),
        ("Total: 4\u202f904,94 €", "4904.94"),
        ("Total: CHF 4’904.94", "4904.94"),
        ("Total: ₹1,23,456.70", "123456.70"),
        ("Credit: (250.00)", "-250.00"),
        ("Credit: 45,90-", "-45.90"),
        ("Credit: -€ 45,90", "-45.90"),
        ("Credit: -R$\xa045,90", "-45.90"),
        ("Credit: (€\xa045,90)", "-45.90"),
        ("Credit: CHF-45.90", "-45.90"),
        ("Total: CAD250.00", "250.00"),
        ("Umsatz: 1,2 Mio. Euro", "1200000"),
        ("It sold for $2.5 million.", "2500000"),
        ("The fee (£250.00) is due.", "250.00"),
        ("We sent 1,250 letters.", "1250"),
    ],
)
def test_an_amount_has_one_reading(text, plain):
    assert read(text, "number") == [(plain, False)]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (DUTCH.format("8-9-2022"), "2022-09-08"),
        ("Date: 03/20/2023", "2023-03-20"),
        ("Date: 20/03/2023", "2023-03-20"),
        ("Date: 8.9.2022", "2022-09-08"),
        ("Fecha: 14 ene 2025", "2025-01-14"),
        ("Date: 20250314", "2025-03-14"),
        ("Date: 14 Mar 25", "2025-03-14"),
        ("発行日: 2025年3月14日", "2025-03-14"),
    ],
)
def test_a_date_has_one_reading(text, plain):
    assert read(text, "date") == [(plain, False)]


def test_a_postcode_is_no_year():
    assert read("Delivered 3 May, 1025 Budapest", "date") == []


def test_the_other_values_of_a_document_settle_an_open_one():
    assert read("Net 1.250, tax 19,50", "number")[0] == ("1250", False)
    assert read("Net 1.250, tax 19.50", "number")[0] == ("1.250", False)
    assert read("From 8/9/2022 to 25/9/2022", "date")[0] == ("2022-09-08", False)
    assert read("From 8/9/2022 to 9/25/2022", "date")[0] == ("2022-08-09", False)


def test_the_document_counts_for_more_than_the_locale():
    assert read("From 8/9/2022 to 25/9/2022", "date", "en_US")[0] == ("2022-09-08", False)
    assert read(GERMAN.format("1.250 Euro"), "number", "en_US") == [("1250", False)]


@pytest.mark.parametrize(
    ("text", "kind", "locale", "plain"),
    [
        ("Date: 8-9-2022", "date", "nl", "2022-09-08"),
        ("Date: 8-9-2022", "date", "en_US", "2022-08-09"),
        ("Weight: 1.250", "number", "de", "1250"),
        ("Weight: 1.250", "number", "en_GB", "1.250"),
    ],
)
def test_the_locale_settles_what_the_document_leaves_open(text, kind, locale, plain):
    assert read(text, kind, locale) == [(plain, False)]
    assert [is_ambiguous for _, is_ambiguous in read(text, kind)] == [True]


def test_numbers_that_only_stand_together_are_not_joined():
    assert ("2150.00", False) not in read("Desk lamp 2 150.00 300.00", "number")
    assert read("a,1,250,b", "number") == []


def test_a_time_without_its_half_of_the_day_is_open():
    assert read("At 8:15 pm.", "time") == [("20:15", False)]
    assert read("At half past seven.", "time") == [("07:30", True)]


@pytest.mark.parametrize("text", ["For one night only.", "At 5 10 pm."])
def test_what_may_be_no_time_is_left_as_it_stands(text):
    assert read(text, "time") == []
