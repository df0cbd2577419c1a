"""Whether amounts and dates are read as they are written, in generated bills from 14 locales."""

import argparse
import random
import sys
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from babel.dates import format_date
from babel.numbers import format_currency
from pydantic import BaseModel, Field

import structgen
from benchmarks.report import progress, table
from benchmarks.tasks import MODEL, positive

# A currency; words for invoice, its date, the due date, the net amount, tax, the total; a greeting.
LOCALES = {
    "en_US": "USD|Invoice|Invoice date|Due date|Subtotal|Tax|Total|Thank you for your business.",
    "en_GB": "GBP|Invoice|Date of issue|Payment due|Net|VAT|Total to pay|Thank you for your order.",
    "en_IN": "INR|Tax invoice|Invoice date|Due date|Taxable value|GST|Grand total|Thank you.",
    "de_DE": "EUR|Rechnung|Rechnungsdatum|Fällig am|Netto|MwSt.|Gesamtbetrag|Vielen Dank!",
    "de_CH": "CHF|Rechnung|Datum|Zahlbar bis|Zwischensumme|MWST|Total|Besten Dank für den Auftrag.",
    "fr_FR": "EUR|Facture|Date de facture|Échéance|Montant HT|TVA|Total TTC|Merci de votre achat.",
    "es_ES": "EUR|Factura|Fecha de emisión|Vencimiento|Base imponible|IVA|Total|Muchas gracias.",
    "it_IT": "EUR|Fattura|Data fattura|Scadenza|Imponibile|IVA|Totale|Grazie per averci scelto.",
    "nl_NL": "EUR|Factuur|Factuurdatum|Vervaldatum|Subtotaal|Btw|Totaal|Bedankt voor uw order.",
    "pt_BR": "BRL|Fatura|Data de emissão|Vencimento|Subtotal|Impostos|Valor total|Obrigado.",
    "pl_PL": "PLN|Faktura|Data wystawienia|Termin płatności|Netto|VAT|Razem|Dziękujemy za zakupy.",
    "sv_SE": "SEK|Faktura|Fakturadatum|Förfallodatum|Netto|Moms|Totalt|Tack för din beställning.",
    "tr_TR": "TRY|Fatura|Fatura tarihi|Son ödeme tarihi|Ara toplam|KDV|Genel toplam|Teşekkürler.",
    "ja_JP": "JPY|請求書|発行日|支払期限|小計|消費税|合計|ありがとうございます。",
}


class Bill(BaseModel):
    issued: date = Field(description="The date of the invoice.")
    due: date = Field(description="When it must be paid.")
    total: Decimal = Field(description="The amount to pay, with tax.")


class Case(NamedTuple):
    text: str
    bill: Bill
    written: dict[str, str]  # each field as the text has it


def case(locale: str, chance: random.Random) -> Case:
    currency, title, *labels, greeting = LOCALES[locale].split("|")
    issued = date(2021, 1, 1) + timedelta(chance.randrange(1800))
    due = issued + timedelta(chance.choice([10, 14, 30, 45]))
    unit = Decimal(1 if currency == "JPY" else "0.01")
    net = int(10 ** chance.uniform(3.3, 7.3)) * unit * chance.choice([1, 1, 1, 1, -1])
    tax = (net * chance.choice([7, 19, 21]) / 100).quantize(unit)
    style = chance.choice(["short", "short", "medium", "long"])
    shown = [format_date(day, style, locale) for day in (issued, due)]
    shown += [
        format_currency(amount, currency, locale=locale, format_type="accounting")
        for amount in (net, tax, net + tax)
    ]
    lines = [f"{label}: {value}" for label, value in zip(labels, shown, strict=True)]
    text = "\n".join([f"{title} {chance.randrange(100, 9999)}", *lines, greeting])
    written = {"issued": shown[0], "due": shown[1], "total": shown[-1]}
    return Case(text, Bill(issued=issued, due=due, total=net + tax), written)


def is_right(each: Case, result: structgen.Result[Bill], field: str) -> bool:
    """The right value, with a span on the words that state it."""
    span = result.fields[f"/{field}"].span if result.value else None
    if span is None or getattr(result.value, field) != getattr(each.bill, field):
        return False
    shown = each.text[slice(*span)]
    return shown in each.written[field] or each.written[field] in shown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL, help="a hub name or a folder")
    parser.add_argument("--bills", type=positive, default=5, help="for each locale")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--locale", action="store_true", help="tell structgen each bill's locale")
    options = parser.parse_args()
    engine, chance = structgen.load(options.model), random.Random(options.seed)

    lines = []
    for locale in LOCALES:
        cases = [case(locale, chance) for _ in range(options.bills)]
        told = {"locale": locale} if options.locale else {}
        results = structgen.Extractor(Bill, model=engine, **told).map(each.text for each in cases)
        right = silent = 0
        for each, result in zip(cases, results, strict=True):
            for field in Bill.model_fields:
                right += (is_good := is_right(each, result, field))
                if not is_good:
                    evidence = result.fields.get(f"/{field}")
                    silent += evidence is not None and evidence.doubt is None
                    got = getattr(result.value, field, None)
                    progress(f"{locale}, {field}: {each.written[field]} gave {got}, {evidence}")
        lines.append((locale, 3 * len(cases), right, silent))
    lines.append(("all", *map(sum, list(zip(*lines, strict=True))[1:])))
    rows = [[name, str(n), f"{right / n:.0%}", str(silent)] for name, n, right, silent in lines]
    print(table([options.model, "Values", "Right, with a span", "Wrong, without a doubt"], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
