import base64
import random
from decimal import Decimal
from email.message import EmailMessage

import pytest

import structgen
from structgen.cli.options.prompts import PromptFile
from structgen.documents.io import limits
from structgen.documents.options import ReadOptions
from structgen.errors import InputError
from structgen.schemas.builtin import LineItem
from structgen.testing import scripted
from tests.support.documents import documents, text_of

DECLARATION = '<?xml version="1.0"?>\n'
CEFACT = 'xmlns="urn:un:unece:uncefact:data:standard:UnqualifiedDataType:100"'


def read(markup, **options):
    return text_of("a.xml", markup, **options)


def test_names_nesting_and_attributes_are_kept():
    assert read(
        """<i:Invoice xmlns:i="urn:i" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
            xsi:schemaLocation="urn:i i.xsd" Folio="007"><!-- by hand --><?print twice?>
          <i:Seller><i:Party><i:Name>A &amp; <![CDATA[<B>]]></i:Name><i:Paid/></i:Party></i:Seller>
          <Buyer Name="Zoë" i:Code="1"/>
          <Note>one
                two</Note>
          <Note>Pay <b kind="x">now</b>, or <i><u>else</u></i>.</Note>
          <Sums><Total currencyID="EUR">12.50</Total></Sums>
        </i:Invoice>"""
    ).splitlines() == [
        "Invoice",
        " Folio: 007",
        " Seller/Party",
        "  Name: A & <B>",
        "  Paid",
        " Buyer",
        "  Name: Zoë",
        "  Code: 1",
        " Note: one",
        "  two",
        " Note: Pay [b: now (kind=x)], or [i/u: else].",
        " Sums/Total: 12.50 (currencyID=EUR)",
    ]


@pytest.mark.parametrize(
    ("attributes", "written", "shown"),
    [
        (f'{CEFACT} format="102"', "20260305", "2026-03-05"),
        (f'{CEFACT} format="203"', "202603050930", "2026-03-05 09:30"),
        (f'{CEFACT} format="102"', "20261305", "20261305 (format=102)"),
        (f'{CEFACT} format="102"', "2026111", "2026111 (format=102)"),
        (f'{CEFACT} format="616"', "202610", "202610 (format=616)"),
        ('format="102"', "20260305", "20260305 (format=102)"),
    ],
)
def test_digits_are_a_date_only_where_the_standard_says_so(attributes, written, shown):
    assert read(f"<Date {attributes}>{written}</Date>") == f"Date: {shown}"


def test_binary_data_and_signatures_are_named():
    blob, digest = base64.encodebytes(random.Random(0).randbytes(301)).decode(), "0a" * 99
    (document,) = documents(
        "a.xml",
        f'<a Sello="{"".join(blob.split())}">\n<File name="a.pdf">{blob}</File><File>{blob}</File>'
        f'<Hash>{digest}</Hash><Signature xmlns="http://www.w3.org/2000/09/xmldsig#">x</Signature></a>',
    )
    assert document.text == (
        "a\n Sello: [not read]\n File: [not read] (name=a.pdf)\n File: [not read]\n"
        f" Hash: {digest}\n Signature: [not read]"
    )
    assert [gap.partition(" is read without ")[2] for gap in document.not_read] == [
        "the Base64 data in Sello, at line 1.",
        "the Base64 data in File, at line 2 and in 1 more of its elements.",
        "a digital signature, at line 14.",
    ]


def test_records_are_a_table_and_lose_nothing():
    (document,) = documents(
        "a.xml",
        """<a><Line id="1"><Item><Name>Bolt</Name></Item><Tag>x</Tag><Tag>y</Tag></Line>
        <Line id="2"><Qty unit="kg">3</Qty><Item><Name>Nut</Name><Rush/></Item></Line>
        <Line><Note>Thanks</Note></Line>
        <Line id="4"><Qty unit="m">5</Qty><Item><Name>Wire</Name></Item></Line>
        <Line id="5"><Qty unit="m">6</Qty></Line><End>z</End></a>""",
    )
    assert document.text.splitlines() == [
        "a",
        " Line, 5 rows:",
        "id | Qty | (unit) | Item/Name",
        "1 |  |  | Bolt",
        " [Tag: x] [Tag: y]",
        "2 | 3 | kg | Nut",
        " [Item/Rush]",
        "[Line/Note: Thanks]",
        "4 | 5 | m | Wire",
        "5 | 6 | m",
        "",
        " End: z",
    ]
    (table,) = document.tables
    assert [document.text[slice(*row.cells[0])] for row in table.rows] == ["id", "1", "2", "4", "5"]


def test_records_that_mostly_hold_lists_leave_the_table_to_those():
    order = "<Order id='1' by='Ada'>" + "<Line a='1' b='2'/>" * 3 + "</Order>"
    assert read(f"<a>{order * 2}</a>").count("Line, 3 rows:\na | b\n1 | 2\n") == 2


UBL = """<InvoiceLine><InvoicedQuantity unitCode="C62">{1}</InvoicedQuantity>
    <LineExtensionAmount currencyID="EUR">{3}</LineExtensionAmount>{4}<Item><Name>{0}</Name></Item>
    <Price><PriceAmount currencyID="EUR">{2}</PriceAmount></Price></InvoiceLine>"""
CII = """<LineItem><Product><Name>{0}</Name></Product><Agreement><NetPriceProductTradePrice>
    <ChargeAmount>{2}</ChargeAmount></NetPriceProductTradePrice></Agreement>{4}
    <Delivery><BilledQuantity>{1}</BilledQuantity></Delivery>
    <Tax><RateApplicablePercent>19.00</RateApplicablePercent></Tax>
    <Summation><LineTotalAmount>{3}</LineTotalAmount></Summation></LineItem>"""
CFDI = '<Concepto Cantidad="{1}" Descripcion="{0}" ValorUnitario="{2}" Importe="{3}">{4}</Concepto>'


@pytest.mark.parametrize("line", [UBL, CII, CFDI], ids=["UBL", "CII", "CFDI"])
def test_code_takes_an_invoices_lines(line):
    rows = [
        ("Trennblätter", "20.000", "9.90", "198.00", ""),
        ("Joghurt", "50.000", "5.50", "275.00", "<Base>473.00</Base>"),
        ("Kühlbox", "10.000", "7.00", "68.00", ""),
    ]
    lines = "".join(line.format(*row) for row in rows)
    (document,) = documents("a.xml", f"<Rechnung><Betrag>1.234,50 €</Betrag>{lines}</Rechnung>")
    items = structgen.Extractor(list[LineItem], model=scripted("[]")).run(document).value
    assert [(each.description, each.quantity, each.unit_price, each.amount) for each in items] == [
        ("Trennblätter", 20, Decimal("9.9"), 198),
        ("Joghurt", 50, 5.5, 275),
        ("Kühlbox", 10, 7, 68),
    ]


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("ISO-8859-2", "iso8859-2", "Łódź"),
        ("Shift_JIS", "shift_jis", "東京"),
        ("UTF-16", "utf-16", "Zoë"),
        ("UTF-16", "utf-8-sig", "Zoë"),
        ("UTF-8", "cp1252", "Zoë’s café"),
    ],
)
def test_encodings(label, codec, text):
    markup = f"\r\n<?xml version='1.0' encoding='{label}'?>\r\n<a>{text}</a>"
    assert read(markup.encode(codec)) == f"a: {text}"


def test_a_stated_encoding_outranks_the_declared_one():
    markup = "<?xml version='1.0' encoding='latin1'?><a>Привет</a>".encode("cp1251")
    assert read(markup, encoding="cp1251") == "a: Привет"


@pytest.mark.parametrize(
    ("name", "content", "options", "text"),
    [
        ("a", f"{DECLARATION}<a>b</a>", {}, "a: b"),
        ("a.txt", "<a>b</a>", {"format": "xml"}, "a: b"),
        ("a.xml", f"{DECLARATION}<html><p>b</p></html>", {}, "b"),
        ("a", f"{DECLARATION}<!DOCTYPE html><html><p>b</p></html>", {}, "b"),
        ("a.xml", "<a>b</a>", {"format": "text"}, None),
        ("a.txt", f"{DECLARATION}<a>b</a>", {}, None),
        ("a", "<a>b</a>", {}, None),
        ("a.xml", "Ada is 36.", {}, None),
    ],
)
def test_what_is_read_as_xml(name, content, options, text):
    assert text_of(name, content, **options) == (text or content)


def test_a_text_that_only_begins_like_xml_stays_a_text(caplog):
    assert text_of("a", text := f"{DECLARATION}<a>b & c</a>") == text
    assert "at line 2" in caplog.text


def test_an_attachment_is_read_alike():
    message = EmailMessage()
    message["Subject"] = "Order"
    message.add_attachment("<a>Łódź</a>", subtype="xml", charset="iso-8859-2", filename="a.xml")
    message.add_attachment(b"<b>c</b>", "application", "xml", filename="b.xml")
    assert text_of("a.eml", bytes(message)).endswith("a: Łódź\n\n[Attachment: b.xml]\nb: c")


def test_nothing_that_the_file_names_is_loaded(tmp_path):
    (dtd := tmp_path / "a.dtd").write_text('<!ENTITY e "secret"><!ATTLIST a b CDATA "secret">')
    assert read(f'<!DOCTYPE a SYSTEM "{dtd.as_uri()}"><a>c</a>') == "a: c"
    with pytest.raises(InputError, match="entities of another file, as at line 2"):
        read(f'<!DOCTYPE a SYSTEM "{dtd.as_uri()}">\n<a b="&e;">&e;</a>', format="xml")


def test_entities_are_not_expanded(caplog):
    assert read(text := '<!DOCTYPE a [<!ENTITY e "b">]><a c="&e;">&e;</a>') == text
    assert "declares entities in its DOCTYPE, so it is read as plain text" in caplog.text


def test_the_deepest_nesting_that_is_allowed():
    depth = limits.MAX_NESTING - 3
    record = f"<r x='1' y='2'>{'<a><c/>' * depth}{'</a>' * depth}</r>"
    assert read(f"<t>{record * 2}</t>").count("c") >= depth
    assert read(f"<t>text{record}</t>").count("c]") == depth


BAD = {
    "well-formed XML at line 4 .*mismatch.*--input-format text": f"\n{DECLARATION}<a>\n<b></a>",
    "at line 2 .*Premature end": "<a>\n<b>1</b>",
    "at line 1 .*Extra content": "<a/><a/>",
    "line 1, is nested too deeply": "<a>" * 201 + "</a>" * 201,
    "nested too deeply": "<a>" * 5000,
    "6,000 tags": f"<a>{'<b/>' * 6000}</a>",
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(message, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TAGS", 6000)
    with pytest.raises(InputError, match=rf"a\.xml.*{message}"):
        read(BAD[message], format="xml")


def test_a_list_of_prompts_may_begin_with_a_tag(tmp_path):
    (path := tmp_path / "a.xml").write_text("<task>one</task>\n<task>two</task>\n")
    assert [each.text for each in PromptFile(str(path), ReadOptions())] == path.read_text().split()
