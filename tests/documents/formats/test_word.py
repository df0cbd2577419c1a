import io
import random
import struct
import zipfile

import docx as python_docx
import pytest

from structgen.documents.io import limits
from structgen.errors import InputError
from tests.support.documents import SAMPLES, documents, docx, text_of, zipped


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def table(*rows):
    cells = (
        "".join(f"<w:tc>{c if '<' in c else paragraph(c)}</w:tc>" for c in row) for row in rows
    )
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def field(code, result, data=""):
    mark = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    instruction = f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return mark("begin", data) + instruction + mark("separate", "") + result + mark("end", "")


def lines(body, **parts):
    return [line for line in text_of("a.docx", docx(body, **parts)).splitlines() if line]


BOX = f"<w:txbxContent>{paragraph('boxed')}</w:txbxContent>"
TICKED = "<w:ffData><w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox></w:ffData>"
CHOICE = (
    "<w:ffData><w:ddList><w:result w:val='1'/><w:listEntry w:val='S'/><w:listEntry w:val='M'/>"
    "</w:ddList></w:ffData>"
)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (run("a") + "<w:r><w:tab/><w:t>b</w:t><w:noBreakHyphen/><w:t>c</w:t><w:br/></w:r>"
         + run("d"), ["a\tb-c", "d"]),
        (f"<w:ins>{run('new')}</w:ins><w:del><w:r><w:delText>old</w:delText><w:tab/></w:r></w:del>"
         f"<w:moveFrom>{run('there')}</w:moveFrom><w:moveTo>{run(' here')}</w:moveTo>",
         ["new here"]),
        (f"<w:smartTag>{control(run('Ada'))}</w:smartTag>"
         + control(run("Click here"), "<w:showingPlcHdr/>"), ["Ada"]),
        (field("DATE", run("1 May")) + field('HYPERLINK "https://example.com"', run(", site")),
         ["1 May, site", "[Link: https://example.com]"]),
        (field("FORMCHECKBOX", "", TICKED) + field("FORMDROPDOWN", "", CHOICE), ["[x]M"]),
        (run("a") + f"<w:r><mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}"
         "</mc:Fallback></mc:AlternateContent></w:r>" + run("b"), ["ab", "boxed"]),
        (run("a") + run("secret", "<w:vanish/>") + run("b", "<w:vanish w:val='0'/>"), ["ab"]),
        ("<w:r><w:sym w:font='Wingdings' w:char='F0FE'/><w:sym w:font='Symbol' w:char='F06D'/>"
         "</w:r>", ["☑μ"]),
        (f"<m:oMath><m:f><m:num>{run('1')}</m:num><m:den>{run('2')}</m:den></m:f></m:oMath>",
         ["(1)/(2)"]),
        (run("5", "<w:strike/>") + run("0", "<w:strike/>") + run(" 60"), ["~~50~~ 60"]),
    ],
    ids=range(10),
)  # fmt: skip
def test_what_a_paragraph_can_hold(content, expected):
    assert lines(paragraph(content)) == expected


def test_tracked_paragraph_marks_and_rows():
    gone = f"<w:tr><w:trPr><w:del/></w:trPr><w:tc>{paragraph('gone')}</w:tc></w:tr>"
    body = paragraph("one ", "<w:rPr><w:del/></w:rPr>") + paragraph("line")
    assert lines(f"{body}<w:tbl>{gone}</w:tbl>") == ["one line"]


def test_nested_tables_and_rows_in_content_controls():
    outer = table(["a", paragraph("b") + table("12", "34"), "c"], ["d", "", "f"])
    wrapped = outer.replace("<w:tr>", "<w:customXml><w:tr>").replace(
        "</w:tr>", "</w:tr></w:customXml>"
    )
    assert lines(control(wrapped)) == ["a | b | c", "1 | 2", "3 | 4", "d |  | f"]


def test_notes_comments_headers_and_footers():
    marks = "<w:r><w:footnoteReference w:id='7'/><w:endnoteReference w:id='2'/></w:r>"
    assert lines(
        paragraph(run("body") + marks),
        header=paragraph("top"),
        footer=table("ab"),
        footnotes=f"<w:footnote w:id='7'>{paragraph('foot')}</w:footnote>",
        endnotes=f"<w:endnote w:id='2'>{paragraph('end')}</w:endnote>",
        comments=f"<w:comment w:author='Legal'>{paragraph('why?')}</w:comment>",
    ) == ["top", "body[1][i]", "a | b", "[1] foot", "[i] end", "[Comment by Legal: why?]"]


def test_list_numbers():
    levels = "".join(
        f"<w:lvl w:ilvl='{at}'><w:start w:val='1'/><w:numFmt w:val='{kind}'/>"
        f"<w:lvlText w:val='{pattern}'/></w:lvl>"
        for at, (kind, pattern) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1(%2)")])
    )
    restart = "<w:lvlOverride w:ilvl='0'><w:startOverride w:val='9'/></w:lvlOverride>"
    numbering = f"<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>" + "".join(
        f"<w:num w:numId='{number}'><w:abstractNumId w:val='0'/>{override}</w:num>"
        for number, override in ((1, ""), (2, restart))
    )
    place = "<w:numPr><w:ilvl w:val='{}'/><w:numId w:val='{}'/></w:numPr>".format
    places = [(0, 1), (1, 1), (1, 1), (0, 0), (0, 1), (1, 1), (0, 2), (0, 2)]
    body = "".join(paragraph("x", place(*each)) for each in places)
    labels = [line.removesuffix("x").strip() for line in lines(body, numbering=numbering)]
    assert labels == ["I.", "I(a)", "I(b)", "", "II.", "II(a)", "IX.", "X."]


def test_a_file_from_python_docx_with_numbers_from_styles_and_merged_cells():
    document = python_docx.Document()
    for style in ("List Number", "List Number", "List Bullet"):
        document.add_paragraph("item", style)
    grid = document.add_table(2, 3)
    grid.cell(0, 0).merge(grid.cell(0, 1)).text = "wide"
    grid.cell(0, 2).merge(grid.cell(1, 2)).text = "tall"
    grid.cell(1, 1).text = "b"
    document.save(buffer := io.BytesIO())
    text = text_of("A.DOCX", buffer.getvalue())
    assert text == "1. item\n\n2. item\n\n- item\n\nwide |  | tall\n| b"


def test_charts_and_merged_in_files(caplog):
    series = (
        "<ser><tx><v>Sales</v></tx><cat><v>Q1</v><v>Q2</v></cat><val><v>3</v><v>4</v></val></ser>"
    )
    files = {"c.xml": f"<chart>{series}</chart>", "a.html": "<p>merged", "b.rtf": "{\\rtf1}"}
    body = (
        paragraph("<w:chart r:id='c.xml'/>")
        + "<w:altChunk r:id='a.html'/><w:altChunk r:id='b.rtf'/>"
    )
    assert lines(body, files=files) == ["| Q1 | Q2", "Sales | 3 | 4", "merged"]
    assert "embeds the file b.rtf" in caplog.text


def with_declared_size(archive, size):
    entry = archive.rindex(b"PK\x01\x02")
    return archive[: entry + 24] + struct.pack("<I", size) + archive[entry + 28 :]


def with_password_flag(archive):
    entry = archive.rindex(b"PK\x01\x02")
    return archive[: entry + 8] + b"\x01" + archive[entry + 9 :]


GOOD = docx(paragraph("a"))
LAUGHS = '<!DOCTYPE d [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]>'
BAD = {
    "is empty": lambda: b"",
    "is empty: it has no text": lambda: docx("<w:p/>"),
    "cut short": lambda: GOOD[: len(GOOD) // 2],
    "is corrupt or": lambda: docx("<w:p>"),
    "is corrupt or cut": lambda: docx(paragraph("&b;"), LAUGHS),
    "not a Word file at all": lambda: random.Random(0).randbytes(2000),
    "zip archive, but not a Word file": lambda: zipped({"a.txt": "a"}),
    "is encrypted. Open": lambda: with_password_flag(GOOD),
    "is encrypted": lambda: (SAMPLES / "locked.docx").read_bytes(),
    "before 2007": lambda: (SAMPLES / "old.doc").read_bytes(),
    "scan.*OCR": lambda: docx(paragraph("<w:r><w:blip/></w:r>")),
    "unpacks to 65 MiB": lambda: zipped({"word/document.xml": bytes(65 * limits.MIB)}),
    "unpacks to more than": lambda: with_declared_size(zipped({"a": bytes(5 * limits.MIB)}), 9),
    "nested too deeply": lambda: docx("<w:sdt>" * 300 + "</w:sdt>" * 300),
    "nested too deeply: the": lambda: docx("<w:p>" * 100_000 + "</w:p>" * 100_000),
    "tags and attributes": lambda: docx("<w:p a=''/>" * 700_000),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files(message):
    with pytest.raises(InputError, match=rf"a\.docx.*{message}"):
        documents("a.docx", BAD[message]())


def test_damage_anywhere_is_a_message_or_does_no_harm():
    with zipfile.ZipFile(SAMPLES / "agreement.docx") as archive:
        whole = zipped({name: archive.read(name) for name in archive.namelist()})
    expected, rng, refused = text_of("a.docx", whole), random.Random(0), 0
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        try:
            assert text_of("a.docx", bytes(damaged)) == expected
        except InputError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize(("runs", "text"), [(["-3"], "10^-3"), ("−12", "10^−12"), (["th"], "10th")])
def test_a_power_is_marked_once(runs, text):
    raised = "".join(run(each, "<w:vertAlign w:val='superscript'/>") for each in runs)
    assert lines(paragraph(run("10") + raised)) == [text]
