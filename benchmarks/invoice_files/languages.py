"""The words of an invoice. A bar separates the choices for one word."""

from typing import NamedTuple


class Language(NamedTuple):
    locale: str
    currency: str
    title: str
    customer: str
    headings: str  # position; code; description; quantity; unit price; tax rate; amount
    totals: str  # subtotal; tax; total; carried forward; delivery; discount
    goods: str
    detail: str  # makes a description wrap
    terms: str


LANGUAGES = [
    Language(
        "en_US",
        "USD",
        "Invoice",
        "Bill to",
        "#|Line;SKU|Part No.;Description|Item|Service;Qty|Quantity|Hours;Unit price|Rate|Each;"
        "Tax %;Amount|Line total|Ext. price",
        "Subtotal|Sub-total;Sales tax;Total|Amount due|Grand total;"
        "Carried forward;Shipping;Discount",
        "Desk lamp|Total Care cleaner|Tax advice|27 inch monitor|USB-C cable, 2 m|Oak shelf",
        "with fitting and a check on site, as agreed by telephone, including all small parts",
        "Payment is due within 30 days.",
    ),
    Language(
        "en_GB",
        "GBP",
        "Tax invoice",
        "Customer",
        "No.;Code|Ref;Details|Particulars|Goods supplied;Units|Qty;Price|Unit cost;VAT rate;"
        "Net|Value|Cost",
        "Total net|Goods total;VAT;Invoice total|Total to pay;Continued;Carriage;Less discount",
        "Copier paper A4|Toner 305|Site survey|Ring binder|Door closer|Balance scale",
        "supplied in recyclable boxes and delivered to the goods entrance before noon",
        "Please pay by bank transfer within 14 days.",
    ),
    Language(
        "de_DE",
        "EUR",
        "Rechnung",
        "Kunde",
        "Pos.;Art.-Nr.;Bezeichnung|Leistung;Menge|Anz.;Einzelpreis|E-Preis;MwSt.;"
        "Gesamtpreis|Betrag|G-Preis",
        "Zwischensumme|Nettobetrag;zzgl. MwSt.;Rechnungsbetrag|Gesamtbetrag;"
        "Übertrag;Versand;Rabatt",
        "Schreibtischlampe|Wartung der Heizung|Kabel 3 m|Druckerpapier|Steuerberatung|Regalboden",
        "mit Montage und Prüfung vor Ort, wie telefonisch vereinbart, samt aller Kleinteile",
        "Zahlbar innerhalb von 14 Tagen ohne Abzug.",
    ),
    Language(
        "fr_FR",
        "EUR",
        "Facture",
        "Client",
        "N°;Réf.;Désignation|Libellé;Qté|Quantité;Prix unitaire HT|P.U. HT;TVA;Montant HT|Total HT",
        "Total HT|Sous-total;TVA;Total TTC|Net à payer;À reporter;Frais de port;Remise",
        "Lampe de bureau|Entretien annuel|Câble de 3 m|Ramette de papier|Étagère en chêne|Encre",
        "avec pose et contrôle sur place, comme convenu par téléphone, petites pièces comprises",
        "Paiement à 30 jours par virement.",
    ),
    Language(
        "nl_NL",
        "EUR",
        "Factuur",
        "Klant",
        "Nr.;Artikelnummer;Omschrijving;Aantal;Prijs per stuk|Stukprijs;Btw;Bedrag|Totaal",
        "Subtotaal|Totaal excl. btw;Btw;Totaal|Te betalen;Transport;Verzendkosten;Korting",
        "Bureaulamp|Onderhoud van de ketel|Kabel 3 m|Printpapier|Eiken plank|Koffiebonen",
        "met montage en controle ter plaatse, zoals telefonisch afgesproken, met alle onderdelen",
        "Graag binnen 14 dagen betalen.",
    ),
    Language(
        "es_ES",
        "EUR",
        "Factura",
        "Cliente",
        "Nº;Código;Concepto|Descripción;Cantidad|Uds.;Precio|Precio unitario;IVA;Importe",
        "Base imponible;IVA;Total factura|Total a pagar;Suma y sigue;Portes;Descuento",
        "Lámpara de mesa|Revisión anual|Cable de 3 m|Papel de impresora|Estante de roble|Tóner",
        "con montaje y comprobación en el lugar, según lo acordado por teléfono, con sus piezas",
        "Pago por transferencia a 30 días.",
    ),
    Language(
        "ja_JP",
        "JPY",
        "請求書",
        "請求先",
        "番号;品番;品名|内容;数量;単価;税率;金額",
        "小計;消費税;合計|ご請求金額;繰越;送料;値引き",
        "卓上ランプ|年次点検|ケーブル 3 m|コピー用紙|本棚|トナー",
        "設置と現地での確認を含みます。お電話でのお打ち合わせのとおりです",
        "30日以内にお振込みください。",
    ),
    # The glossary has none of the languages below.
    Language(
        "fi_FI",
        "EUR",
        "Lasku",
        "Asiakas",
        "Rivi;Koodi;Tuote|Kuvaus;Määrä|Kpl;Yksikköhinta|À-hinta;Alv;Yhteensä",
        "Veroton yhteensä;Arvonlisävero;Maksettava yhteensä;Siirto;Toimituskulut;Alennus",
        "Pöytävalaisin|Vuosihuolto|Kaapeli 3 m|Tulostuspaperi|Tammihylly|Värikasetti",
        "asennettuna ja paikan päällä tarkastettuna, kuten puhelimessa sovittiin, kaikkine osineen",
        "Maksuehto on 14 päivää netto.",
    ),
    Language(
        "id_ID",
        "IDR",
        "Faktur",
        "Pelanggan",
        "Urut;Kode;Uraian|Nama barang;Banyaknya;Harga satuan;PPN;Jumlah",
        "Jumlah harga;PPN;Jumlah tagihan;Pindahan;Ongkos kirim;Potongan",
        "Lampu meja|Perawatan tahunan|Kabel 3 m|Kertas cetak|Rak kayu|Tinta pencetak",
        "dengan pemasangan dan pemeriksaan di tempat, sesuai kesepakatan melalui telepon",
        "Pembayaran dalam waktu 30 hari.",
    ),
    Language(
        "tr_TR",
        "TRY",
        "Fatura",
        "Müşteri",
        "Sıra;Stok kodu;Açıklama|Mal veya hizmet;Miktar|Adet;Birim fiyat;KDV;Tutar",
        "Ara toplam;KDV;Genel toplam|Ödenecek tutar;Nakli yekûn;Kargo;İskonto",
        "Masa lambası|Yıllık bakım|Kablo 3 m|Yazıcı kâğıdı|Meşe raf|Toner",
        "telefonda kararlaştırıldığı gibi yerinde montaj ve kontrol ile, tüm küçük parçalar dahil",
        "Ödeme 30 gün içinde yapılmalıdır.",
    ),
]
