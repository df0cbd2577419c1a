import random
import struct
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from structgen.documents.io import limits
from structgen.errors import InputError
from tests.support.documents import SAMPLES, documents, pdf, shown, text_of
from tests.support.outlook import (
    ATTACHED,
    BODY,
    CLASS,
    HTML,
    RTF,
    SUBJECT,
    Ansi,
    attached,
    compound,
    msg,
    packed,
    tnef,
)

NOTE = {CLASS: "IPM.Note", SUBJECT: "Order", BODY: "Hello\r\n"}
X500 = "/O=ACME/OU=EXCHANGE/CN=RECIPIENTS/CN=ADA@1"
TABLE = "<table><tr><th>Item<th>Qty<tr><td>Bolt €<td>2</table>"
CALENDAR, TASK, ADDRESS = 0x62002, 0x62003, 0x62004

either_file = pytest.mark.parametrize("write", [msg, tnef])


def read(item, write=msg, **options):
    (document,) = documents("a.msg", write(NOTE | item), **options)
    return document


def body(item):
    return read({BODY: ""} | item).text.removeprefix("Subject: Order\n\n")


def person(kind, name, address, smtp=""):
    return {0x0C15: kind, 0x3001: name, 0x3003: address, 0x39FE: smtp}


def eml(*files):
    message = EmailMessage()
    message["Subject"] = "Outer"
    message.set_content("Bolt\n2")
    for name, kind, data in files:
        message.add_attachment(data, *kind.split("/"), filename=name)
    return bytes(message)


@either_file
def test_it_gives_the_text_of_the_same_mail_in_mime(write):
    invoice, sent = pdf(shown(72, 700, "Total 12.50")), datetime(2026, 3, 5, 9, 30, tzinfo=UTC)
    inner, message = EmailMessage(), EmailMessage()
    inner["Subject"] = "Order"
    inner.set_content("Hello")
    message["From"] = '"Lovelace, Ada" <ada@example.com>'
    message["To"] = "Zoë <zoe@example.com>, bo@example.com"
    message["Cc"], message["Bcc"] = "Cy <cy@example.com>", "Di <di@example.com>"
    message["Date"], message["Subject"] = sent, "東京 😀"
    message.set_content("Item\nQty\nBolt\n2")
    message.add_alternative(f"{TABLE}<img src='cid:l1'>", subtype="html")
    message.add_attachment(
        b"GIF8\0", "image", "gif", disposition="inline", filename="l.gif", cid="<l1>"
    )
    message.add_attachment(invoice, "application", "pdf", filename="größe.pdf")
    message.add_attachment(inner)
    item = {
        SUBJECT: "東京 😀",
        BODY: "Item\r\nQty\r\nBolt\r\n2",
        HTML: f"{TABLE}<img src='cid:l1'>".encode("cp1252"),
        0x3FDE: 28591,
        0x0039: sent,
        0x0042: "Lovelace, Ada",
        0x0065: X500,
        0x5D02: "ada@example.com",
        "recipients": [
            person(3, "Di", "di@example.com"),
            person(1, "Zoë", X500, "zoe@example.com"),
            person(0x10000002, "Cy", "cy@example.com"),
            person(1, "'bo@example.com'", "bo@example.com"),
        ],
        "attachments": [
            attached("l.gif", b"GIF8\0", {0x3712: "l1"}),
            attached("größe.pdf", invoice, {0x3712: "unused"}),
            {0x3705: 5, "message": NOTE},
        ],
    }
    found, (expected,) = read(item, write), documents("a.eml", bytes(message))
    assert "Bolt € | 2" in found.text
    assert "Total 12.50\n\n[Attached message]" in found.text
    assert (found.text, found.tables, found.not_read) == (expected.text, expected.tables, ())


RECEIVED = (
    "Microsoft Mail Internet Headers Version 2.0\r\nFrom: =?utf-8?Q?Ad=C3=A0?=\r\n <ada@x.org>\r\n"
    "To: Bo </O=ACME/CN=BO>\r\nDate: Thu, 5 Mar 2026 00:30:00 +0100\r\nSubject: Before\r\n\r\n"
)
ONE_OFF = bytes(16) + bytes.fromhex("812b1fa4bea310199d6e00dd010f5402") + b"\0\0\1"


@pytest.mark.parametrize(
    ("item", "headers"),
    [
        ({0x0042: "Ada", 0x0065: X500}, "From: Ada"),
        ({0x0042: "Ada", 0x0065: X500, 0x0C1A: "Ada", 0x5D01: "a@x.org"}, "From: Ada <a@x.org>"),
        ({0x0042: "Ada", 0x0065: X500, 0x0C1A: "Her aide", 0x5D01: "b@x.org"}, "From: Ada"),
        ({0x0C1F: "zoë@x.org"}, "From: zoë@x.org"),
        ({0x0E04: "Bo; Cy", 0x0039: datetime(4501, 1, 1, tzinfo=UTC)}, "To: Bo; Cy"),
        (
            {
                0x0050: "Desk",
                0x004F: ONE_OFF + b"\x80" + "Desk\0SMTP\0d@x.org\0".encode("utf-16-le"),
            },
            "Reply-To: Desk <d@x.org>",
        ),
        (
            {0x0050: "Desk", 0x004F: ONE_OFF + b"\0Desk\0SMTP\0d@x.org\0"},
            "Reply-To: Desk <d@x.org>",
        ),
        (
            {0x007D: RECEIVED, 0x0065: X500, "recipients": [person(1, "Bo", "bo@x.org")]},
            "From: Adà <ada@x.org>\nTo: Bo <bo@x.org>\nDate: Thu, 5 Mar 2026 00:30:00 +0100",
        ),
    ],
)
def test_headers(item, headers):
    assert read(item).text == f"{headers}\nSubject: Order\n\nHello"


@pytest.mark.parametrize(
    ("text", "codec", "stated", "options"),
    [
        ("Привет", "cp1251", {0x3FFD: 1251, 0x3FDE: 65001}, {}),
        ("Привет", "cp1251", {0x3FDE: 20866}, {}),
        ("Привет", "cp1251", {}, {"encoding": "cp1251"}),
        ("東京", "cp932", {0x3FDE: 50220}, {}),
        ("Zoë – 5 €", "cp1252", {0x3FDE: 20127}, {}),
    ],
)
def test_strings_in_a_code_page(text, codec, stated, options):
    raw = Ansi(text.encode(codec) + b"\0")
    item = {SUBJECT: raw, BODY: raw, "attachments": [attached(raw, b"one")]} | stated
    assert read(item, **options).text == f"Subject: {text}\n\n{text}\n\n[Attachment: {text}]\none"


@pytest.mark.parametrize(
    "item",
    [
        {HTML: "<p>Привет"},
        {HTML: "<p>Привет".encode("koi8-r"), 0x3FDE: 20866},
        {HTML: "<meta charset=koi8-r><p>Привет".encode("koi8-r")},
    ],
)
def test_an_html_body_alone(item):
    assert body(item) == "Привет"


def test_a_table_that_only_the_rtf_has():
    rtf = (
        r"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fcharset0 Arial;}}"
        r"{\*\htmltag <style>p \{color: red\}</style><table><tr><td>}\htmlrtf {\b x\htmlrtf0 "
        r"Bolt \'80\htmlrtf }\cell\htmlrtf0 {\*\htmltag84 &amp;}\htmlrtf &\htmlrtf0 "
        r"{\*\mhtmltag <td>wrong}{\*\htmltag <td>}2{\*\htmltag </table>}}"
    )
    document = read({BODY: "Bolt €&\r\n2", RTF: packed(rtf)})
    assert document.text == "Subject: Order\n\nBolt €& | 2"
    assert len(document.tables) == 1


@pytest.mark.parametrize(
    ("rtf", "text"),
    [
        (r"a <b> \{c\}\par\par d\line e\tab f\emdash", "a <b> {c}\n\nd\ne\tf—"),
        (r"\ansicpg1251 \'c4\'e0", "Да"),
        (
            r"{\fonttbl{\f0\fcharset0;}{\f1\fcharset128;}}\f0\'e9{\f1\'93\'8c\'83A}\'e9",
            "é東アé",
        ),
        (r"\u8364?5 {\uc2\u26481\'93\'8c}\u-10179?\u-8704?", "€5 東😀"),
        (r"a{\v hidden}{\deleted gone}{\*\new x}{\info{\title t}}{\pict\bin2 }}}b", "ab"),
        (r"{\strike 9} 10{\super 2}", "~~9~~ 10^2"),
        (r"{\field{\*\fldinst HYPERLINK x}{\fldrslt here}}", "here"),
        (
            r"a\par\trowd\intbl Big\par bolt\cell\cell 2\cell\row"
            r"\intbl Nut\cell M4\cell\row\pard b",
            "a\n\nBig bolt |  | 2\nNut | M4\n\nb",
        ),
    ],
)
def test_an_rtf_body_alone(rtf, text):
    assert body({RTF: packed(rf"{{\rtf1 {rtf}}}after")}) == text


def test_a_corrupt_rtf_body_costs_only_itself():
    broken = packed(r"{\rtf1 Hello}")[:-3] + b"abc"
    document = read({RTF: broken})
    assert document.text.endswith("Hello")
    assert "without its formatted body" in document.not_read[0]
    with pytest.raises(InputError, match="corrupt"):
        body({RTF: broken})


@pytest.mark.parametrize(
    ("attachment", "why"),
    [
        ({0x3705: 6, 0x3001: "Sheet"}, "Sheet is an embedded object"),
        ({0x3705: 7, 0x3707: "a.pdf", 0x370D: "https://x.org/a"}, "only a link to https://x.org/a"),
        (attached("a.doc", (SAMPLES / "old.doc").read_bytes()), "a.doc is a Word file"),
        (
            attached("m.rpmsg", b"\0", {0x370E: "application/x-microsoft-rpmsg-message"}),
            "encrypted",
        ),
        (attached("a.xml.p7m", bytes(99), {0x370E: "application/pkcs7-mime"}), "a.xml.p7m"),
        ({0x3705: 5}, "corrupt"),
        ({0x3705: 5, "message": {CLASS: "IPM.Note.SMIME", "attachments": [{}]}}, "encrypted"),
    ],
)
def test_what_cannot_be_read_is_named(attachment, why):
    document = read({"attachments": [attachment, attached("b.txt", b"kept")]})
    assert document.text.endswith(", not read]\n\n[Attachment: b.txt]\nkept")
    (gap,) = document.not_read
    assert why in gap


def test_a_signed_message_is_read():
    signed = (
        b"Content-Type: multipart/signed; boundary=b\r\n\r\n--b\r\n\r\nSigned words\r\n"
        b"--b\r\nContent-Type: application/pkcs7-signature\r\n\r\nabc\r\n--b--\r\n"
    )
    item = {CLASS: "IPM.Note.SMIME.MultipartSigned", "attachments": [{ATTACHED: signed}]}
    assert read(item).text == "Subject: Order\n\nSigned words"


@pytest.mark.parametrize(("kind", "why"), [("03", "is encrypted"), ("02", "S/MIME signature")])
def test_a_wrapped_message_is_refused(kind, why):
    data = bytes.fromhex(f"308006092a864886f70d0107{kind}")
    with pytest.raises(InputError, match=why):
        read({CLASS: "IPM.Note.SMIME", "attachments": [attached("smime.p7m", data)]})


def change(month, which, hour):
    return struct.pack("<8H", 0, month, 0, which, hour, 0, 0, 0)


def rule(year, behind, winter, summer):
    return struct.pack("<6xH14x3i", year, behind, 0, -60) + winter + summer


BERLIN = {
    (CALENDAR, 0x8233): struct.pack("<3i2x16s2x16s", -60, 0, -60, change(10, 5, 3), change(3, 5, 2))
}
SYDNEY = {
    (CALENDAR, 0x825E): b"\2\1\6\0\2\0\0\0\2\0"
    + rule(2007, -600, change(3, 5, 3), change(10, 5, 2))
    + rule(2008, -600, change(4, 1, 3), change(10, 1, 2))
}


@either_file
@pytest.mark.parametrize(
    ("start", "zone", "local"),
    [
        ("2026-03-29 00:59", BERLIN, "2026-03-29 01:59 UTC+01:00"),
        ("2026-03-29 01:00", BERLIN, "2026-03-29 03:00 UTC+02:00"),
        ("2026-10-25 01:00", BERLIN, "2026-10-25 02:00 UTC+01:00"),
        ("2026-04-01 00:00", SYDNEY, "2026-04-01 11:00 UTC+11:00"),
        ("2007-04-01 00:00", SYDNEY, "2007-04-01 10:00 UTC+10:00"),
        ("2026-04-01 00:00", {}, "2026-04-01 00:00 UTC"),
    ],
)
def test_an_appointment_has_the_organizers_time(start, zone, local, write):
    time = datetime.fromisoformat(f"{start}Z")
    item = {CLASS: "IPM.Appointment", (CALENDAR, 0x820D): time, (CALENDAR, 0x8208): "Room 4"}
    text = read(item | zone, write).text
    assert text == f"Subject: Order\n\nStart: {local}\nLocation: Room 4\n\nHello"


MIDNIGHT = datetime(2026, 3, 4, 23, tzinfo=UTC)  # in Berlin


@pytest.mark.parametrize(
    ("item", "text"),
    [
        (
            {
                CLASS: "IPM.Schedule.Meeting.Request",
                (CALENDAR, 0x8215): 1,
                (CALENDAR, 0x820D): MIDNIGHT,
                (CALENDAR, 0x820E): MIDNIGHT.replace(day=6),
            },
            "Start: 2026-03-05\nEnd: 2026-03-06",
        ),
        ({CLASS: "IPM.Task", (TASK, 0x8105): MIDNIGHT}, "Due: 2026-03-05"),
        (
            {
                CLASS: "IPM.Contact",
                0x3001: "Ada",
                (ADDRESS, 0x801B): "Ring 5\r\nBonn",
                (ADDRESS, 0x8083): "/o=Acme/cn=ada",
                (ADDRESS, 0x8084): "ada@x.org",
            },
            "Name: Ada\nBusiness address: Ring 5, Bonn\nE-mail: ada@x.org",
        ),
    ],
)
def test_other_items_give_their_fields(item, text):
    assert body(item) == text


def test_an_unknown_class_is_named():
    (gap,) = read({CLASS: "IPM.DistList"}).not_read
    assert "'IPM.DistList', whose own fields are not read" in gap


@either_file
@pytest.mark.parametrize("name", ["A.MSG", "a", "a.txt", "a.eml", "a.doc", "a.docx"])
@pytest.mark.parametrize("options", [{}, {"format": "mail"}, {"encoding": "utf-16"}])
def test_it_is_known_under_any_name(name, options, write):
    assert text_of(name, write(NOTE), **options) == "Subject: Order\n\nHello"


def test_a_msg_that_is_text_is_read_as_what_it_is():
    assert text_of("a.msg", "From: a@x.org\nMIME-Version: 1.0\n\nHi") == "From: a@x.org\n\nHi"
    assert text_of("a.msg", "int32 count") == "int32 count"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.msg", msg(NOTE)),
        ("a.bin", msg(NOTE)),
        ("a.msg", b"From:\nMIME-Version: 1.0\nSubject: Order\n\nHello"),
    ],
    ids=["named", "unnamed", "MIME"],
)
def test_a_msg_attached_to_other_mail(name, data):
    expected = "[Attached message]\nSubject: Order\n\nHello"
    assert text_of("a.eml", eml((name, "application/octet-stream", data))).endswith(expected)
    assert read({"attachments": [attached(name, data)]}).text.endswith(expected)


def test_a_winmail_dat_gives_the_mail_its_attachments_and_its_formatted_body():
    data = tnef({SUBJECT: "Outer", HTML: TABLE, "attachments": [attached("a.txt", b"one")]})
    assert text_of("a.eml", eml(("winmail.dat", "application/ms-tnef", data))) == (
        "Subject: Outer\n\nItem | Qty\nBolt € | 2\n\n[Attachment: a.txt]\none"
    )
    (cut,) = documents("a.eml", eml(("winmail.dat", "application/ms-tnef", data[:-9])))
    assert cut.text.endswith("Bolt\n2\n\n[Attachment: winmail.dat, not read]")
    assert "cut short" in cut.not_read[0]


def renamed(data, name):
    return data.replace(name.encode("utf-16-le"), f"x{name[1:]}".encode("utf-16-le"))


def test_a_lost_attachment_stream_costs_only_itself():
    data = renamed(msg(NOTE | {"attachments": [attached("a.txt", b"one")]}), "__substg1.0_3701")
    (document,) = documents("a.msg", data)
    assert "a.txt is corrupt" in document.not_read[0]


def nested(depth):
    return {"attachments": [{0x3705: 5, "message": nested(depth - 1)}]} if depth else NOTE


BAD = {
    "corrupt or cut short": lambda: msg(NOTE)[:-700],
    "corrupt or": lambda: b"\xd0\xcf\x11\xe0" + bytes(99),
    "corrupt": lambda: renamed(msg(NOTE), "__substg1.0_1000"),
    "is corrupt": lambda: renamed(msg(NOTE | {"attachments": [{}]}), "__attach"),
    "not an Outlook message": lambda: compound({"WordDocument": b"a"}),
    "no subject or body": lambda: msg({CLASS: "IPM.Note"}),
    "nested too deeply": lambda: msg(nested(30)),
    "nested too": lambda: tnef(nested(30)),
    "nested": lambda: msg({RTF: packed("{" * 300)}),
    "9 recipients": lambda: msg({"recipients": [{}] * 10}),
    "9 recipients and": lambda: tnef({"recipients": [{}] * 10}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(message, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MAIL_PARTS", 9)
    with pytest.raises(InputError, match=rf"a\.msg.*{message}"):
        documents("a.msg", BAD[message]())


@either_file
def test_damage_anywhere_gives_text_or_a_message_of_its_own(write):
    item = {CLASS: "IPM.Appointment", (CALENDAR, 0x820D): MIDNIGHT, 0x007D: RECEIVED} | SYDNEY
    item |= {RTF: packed(r"{\rtf1 a}"), "attachments": [attached("a.txt", b"one")], 0x3FFD: 1252}
    whole, rng, errors = write(NOTE | item), random.Random(0), []
    for at in range(0, len(whole), len(whole) // 500):
        try:
            text_of("a.msg", whole[:at] + rng.randbytes(2) + whole[at + 2 :]).encode()
        except InputError as error:
            errors.append(str(error))
    assert errors
    assert [error for error in errors if "Error" in error] == []
