"""What the words of headings, field names and totals rows mean, in the commonest languages.

It saves questions to the model, and no more: a table in any other language is still read by its
arithmetic, by what its cells hold, and by the model.
"""

from __future__ import annotations

import fnmatch
import functools
import re
import unicodedata
from typing import NamedTuple

# A star lets a word be part of a compound.
_WORDS = {
    "total": """
        total totals subtotal sum balance due payable gesamt* *summe* saldo
        zahlen totaal* subtotaal betalen totaux payer totale subtotale
        imponibile imponible suma soma pagar razem zapłaty summa totalt betala
        celkem итого всего *合计* *合計* *小计* *小計* *总* 합계 소계
    """,
    "carry": """
        carried brought forward übertrag vortrag report reporter transport riporto riportare
        sigue przeniesienia przeniesienie перенос
    """,
    "amount": """
        amount amounts value extended ext charge charges *betrag wert *bedrag
        montant importe importo valor valore wartość kwota belopp beløb beløp
        сумма стоимость *金额* *金額* 금액
    """,
    "price": """
        price prices cost fee *preis *prijs tarief prix pu tarif precio prezzo
        preço cena *pris цена *单价* *単価* *价格* *價格* 단가
    """,
    "rate": """
        rate % percent percentage pct satz *steuersatz taux tipo aliquota taxa
        stawka ставка *率*
    """,
    "unit": """
        unit uom each einheit einzel* stückpreis eenheid* stuksprijs unité
        unitaire unidad unitario unità unidade jednostkowa jm enhet ед *单位* *単位*
        *单价* *単価* 단가
    """,
    "quantity": """
        quantity qty units count pcs hours hrs menge anzahl anz stück stk
        stunden aantal uren quantité qté heures cantidad cant uds unidades horas
        quantità qtà quantidade qtd qtde ilość antal antall количество кол *数量*
        *數量* 수량
    """,
    "tax": """
        tax taxes vat gst hst pst mwst ust *steuer *steuersatz btw tva iva igic
        impuesto imposta imposto podatek moms mva ндс *税 *税额* *税率* 부가세 세액
    """,
    "discount": """
        discount discounts rebate rabatt nachlass skonto korting remise
        descuento dto sconto desconto rabat скидка *折扣* *値引*
    """,
    "net": """
        net excl ex excluding before without netto* ohne exkl zzgl exclusief ht hors neto sin
        без
    """,
    "gross": """
        gross incl inc including with brutto* inkl inclusief ttc bruto lordo incluido
    """,
    "code": """
        code sku ref reference id part ean upc *nummer artnr référence réf código referencia
        codice kod артикул код
    """,
    "number": """
        no nr num number # pos position lp n numéro número numero
    """,
    "description": """
        description desc details particulars item items product products article
        art service services goods name title activity *beschreibung
        *bezeichnung artikel* leistung produkt omschrijving beschrijving
        désignation libellé produit prestation descripción concepto producto
        artículo descrizione articolo prodotto descrição produto nazwa opis
        beskrivning beskrivelse наименование описание товар *名称* *品名* *品目* *摘要*
        *描述* 품목 품명
    """,
    "date": """
        date *datum fecha data dato дата *日期* *日付*
    """,
    "": """
        line row the this of to for per in sub grand invoice order page sales zu von te à de del
        da do a y en sous ligne regel att к
    """,
}
_WORD = re.compile(r"[^\W\d_]+|[%#]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_LONGEST_ABBREVIATION = 3  # such as a currency's


class Meaning(NamedTuple):
    words: frozenset[str]
    concepts: frozenset[str]
    is_plain: bool  # it has no other words than those of its concepts

    @property
    def role(self) -> str | None:
        """What a column or a field with this name holds."""
        has = self.concepts.__contains__
        if has("tax") and not (has("net") or has("gross")):
            return "tax"
        if has("date") or has("discount"):
            return "date" if has("date") else "discount"
        if has("price") or (has("rate") and self.words.isdisjoint(("%", "percent"))):
            is_per_unit = has("unit") or "price" in self.words  # as in an e-invoice's PriceAmount
            return "amount" if has("total") or (has("amount") and not is_per_unit) else "price"
        if has("quantity"):
            return "quantity"
        if not self.concepts.isdisjoint(("amount", "total", "net", "gross")):
            return "price" if has("unit") else "amount"
        if has("code") or (has("number") and has("description")):
            return "code"
        return next(filter(has, ("unit", "number", "description")), None)


@functools.lru_cache(maxsize=4096)
def meaning(text: str) -> Meaning:
    words = frozenset(_WORD.findall(_folded(_HUMP.sub(" ", text))))
    found = {word: _concepts(word) for word in words}
    is_plain = all(known or len(word) <= _LONGEST_ABBREVIATION for word, known in found.items())
    return Meaning(words, frozenset().union(*found.values()) - {""}, is_plain)


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@functools.lru_cache(maxsize=4096)
def _concepts(word: str) -> frozenset[str]:
    return frozenset(concept for concept, pattern in _patterns().items() if pattern.match(word))


@functools.cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {
        concept: re.compile("|".join(map(fnmatch.translate, _folded(words).split())))
        for concept, words in _WORDS.items()
    }
