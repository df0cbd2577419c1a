import base64
import io
import mailbox
import random
from email.message import EmailMessage

import openpyxl
import pytest

from structgen.documents.io import limits
from structgen.errors import InputError
from tests.support.documents import PICTURE, SAMPLES, documents, pdf, shown, text_of

WESTERN = "Zoë’s café – 5 €"
SEPARATOR = "From a@example.com Mon Jan  6 09:00:00 2025\n"


def mail(body="Hello", subject="Order", **content):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body, **content)
    return message


def read(message):
    return text_of("a.eml", bytes(message) if isinstance(message, EmailMessage) else message)


def test_the_headers_that_people_read_come_first():
    assert read(
        "Received: by mx.example.com\nSubject: =?utf-8?B?Y2Fmww==?=\n =?utf-8?B?qQ==?= and\n more\n"
        'To: "=?iso-8859-1?Q?Zo=EB_=80?=" <z@example.com>\nFrom: Büro <b@example.com>\n'
        "Date: whenever\nCc: =?x-unknown?Q?c?= =?utf-8?B?!?=\n\nHello\n"
    ).splitlines() == [
        "From: Büro <b@example.com>",
        'To: "Zoë €" <z@example.com>',
        "Cc: c",
        "Date: whenever",
        "Subject: café and more",
        "",
        "Hello",
    ]


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("utf-8", WESTERN),
        ("cp1252", WESTERN),
        ("koi8-r", "Привет"),
        ("iso-2022-jp", "東京"),
        ("utf-7", "Zoë"),
        ("cp850", "Zoë"),
        ("iso-2022-kr", "서울"),
    ],
)
def test_charsets_and_transfer_encodings(charset, text, cte):
    assert read(mail(text, charset=charset, cte=cte)) == f"Subject: Order\n\n{text}"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "opening"), [("A.EML", ""), ("A.MBOX", SEPARATOR)])
def test_files_as_people_save_them(name, opening, encoding, end):
    text = f"{opening}Subject: {WESTERN}\nContent-Type: text/plain; charset=utf-8\n\n{WESTERN}\nb\n"
    data = text.replace("\n", end).encode(encoding)
    assert text_of(name, data) == f"Subject: {WESTERN}\n\n{WESTERN}\nb"


def test_flowed_lines_are_joined():
    message = mail("one \ntwo\n> three \n> four\n-- \nme", params={"format": "flowed"})
    assert read(message).endswith("\n\none two\n> three four\n-- \nme")


@pytest.mark.parametrize(
    ("plain", "html", "body"),
    [
        ("Two *bolts*", "<p>Two <b>bolts</b>", "Two *bolts*"),
        ("", "<p>Two bolts", "Two bolts"),
        ("Please view this in a browser", "<p>Two bolts", "Two bolts"),
        ("Bolt\n2", "<table><tr><td>Bolt<td>2</table>", "Bolt | 2"),
    ],
)
def test_one_of_the_alternatives_is_read(plain, html, body):
    message = mail(plain)
    message.add_alternative(html, subtype="html")
    assert read(message) == f"Subject: Order\n\n{body}"


def test_attachments_are_read_or_named(caplog):
    message = mail()
    message.add_attachment("id;item\n007;Bolt\n", subtype="csv", filename="größe.csv")
    for name, data in {
        "a.pdf": pdf(shown(72, 700, "Total 12.50")),
        "scan.pdf": pdf(PICTURE),
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(99),
        "notes.txt": WESTERN.encode("utf-16"),
        "b.docx": (SAMPLES / "agreement.docx").read_bytes(),
    }.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    text = read(message)
    assert text.startswith(
        "Subject: Order\n\nHello\n\n[Attachment: größe.csv]\nid;item\n007;Bolt\n\n"
        "[Attachment: a.pdf]\nTotal 12.50\n\n[Attachment: scan.pdf, not read]\n\n"
        f"[Attachment: photo.png, not read]\n\n[Attachment: notes.txt]\n{WESTERN}\n\n"
    )
    assert "Nut | Brass |  | 0.75" in text
    assert "scan.pdf is empty" in caplog.text
    assert "photo.png is corrupt" in caplog.text


def test_an_attached_workbook_is_given_whole():
    book, message = openpyxl.Workbook(), mail()
    for row in (["Item", "Code", "Price"], ["Bolt", "007", 12.5], ["Nut", None, 1]):
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    message.add_attachment(buffer.getvalue(), "application", "octet-stream", filename="a.xlsx")
    assert read(message).endswith(
        "[Attachment: a.xlsx]\n[Sheet: Sheet]\nItem | Code | Price\nBolt | 007 | 12.5\nNut |  | 1"
    )


def test_damage_anywhere_gives_text_or_a_message_of_its_own():
    message = mail(WESTERN, WESTERN)
    message.add_attachment("ü", filename="größe.txt")
    message.set_boundary("b")
    whole, rng, errors = bytes(message), random.Random(0), []
    for at in range(0, len(whole), 3):
        damage = rng.choice([b"\xff", b"\n", b"*=", b'"', b"\0"])
        try:
            read(whole[:at] + damage + whole[at:]).encode()
        except InputError as error:
            errors.append(str(error))
    undecodable = [error for error in errors if "is not valid utf-8" in error]
    assert len(errors) - len(undecodable) < 10
    assert len(undecodable) < 20
    assert [error for error in errors if "Error" in error] == []


def test_forwarded_messages_however_they_are_attached():
    inner = mail(WESTERN, "Inner")
    expected = f"[Attached message]\nSubject: Inner\n\n{WESTERN}"
    plainly, as_a_file = mail(), mail()
    plainly.add_attachment(inner)
    as_a_file.add_attachment(bytes(inner), "application", "octet-stream", filename="a.eml")
    encoded = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64 \n\n"
    for message in (plainly, as_a_file, encoded + base64.encodebytes(bytes(inner))):
        assert read(message).endswith(expected)


def test_a_message_that_is_cut_short_says_so(caplog):
    message = mail()
    message.add_attachment("one\ntwo\nthree")
    assert read(bytes(message).partition(b"three")[0]).endswith("one\ntwo")
    assert "cut short" in caplog.text


def test_a_mailbox_is_one_document_a_message(tmp_path):
    box = mailbox.mbox(tmp_path / "a.mbox")
    first = mail("Hi\n\nFrom here on\n")
    first["Message-ID"] = "<007@example.com>"
    for message in (first, mail("-----BEGIN PGP MESSAGE-----\nabc"), mail(WESTERN)):
        box.add(message)
    box.close()
    one, two, three = documents("a.mbox", (tmp_path / "a.mbox").read_bytes())
    assert (one.id, one.text) == ("007@example.com", "Subject: Order\n\nHi\n\nFrom here on")
    assert two.error.startswith("Message 2 of ")
    assert "is encrypted" in two.error
    assert three.id == three.source
    assert three.source.endswith("a.mbox:3")
    assert three.text.endswith(WESTERN)


def test_an_unquoted_from_does_not_split_a_message():
    body = "From 9:00 to 17:00\n\nFrom Monday on"
    assert text_of("a.mbox", f"{SEPARATOR}Subject: a\n\n{body}\n").endswith(body)


def test_a_message_that_is_too_large_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 2000)
    box = "".join(f"{SEPARATOR}Subject: a\n\n{body}\n" for body in ("a", "b\n" * 9000, "c"))
    errors = [each.error and "too large" in each.error for each in documents("a.mbox", box)]
    assert errors == [None, True, None]


MULTIPART = "Content-Type: multipart/mixed; boundary={0}\n\n--{0}\n".format
BAD = {
    "is empty": lambda: b"",
    "no subject or body": lambda: "From: a@example.com\n\n",
    "binary": lambda: random.Random(0).randbytes(2000),
    "not an e-mail.*--input-format text": lambda: "Dear all,\nhello",
    "is encrypted": lambda: "Content-Type: application/pkcs7-mime\n\nabc",
    "nested too deeply": lambda: "".join(map(MULTIPART, range(20_000))),
    "nested too deeply: the": lambda: "Content-Type: message/rfc822\n\n" * 20_000,
    "5,000 parts": lambda: MULTIPART("b") + "\na\n--b\n" * 100_000,
    "characters": lambda: f'Content-Type: text/plain; a="{";" * 500_000}"\n\na',
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(message):
    with pytest.raises(InputError, match=rf"a\.eml.*{message}"):
        documents("a.eml", BAD[message]())


@pytest.mark.parametrize("line", ["a@x.org", "MAILER-DAEMON", "a@x.org 2024-01-02T10:00:00Z"])
def test_messages_are_told_apart_without_a_weekday(line):
    body = "From b@x.org we heard nothing."
    found = documents("a.mbox", f"From {line}\nSubject: Hi\n\n{body}\n\n" * 2)
    assert [each.text for each in found] == [f"Subject: Hi\n\n{body}"] * 2
