import random

import pytest

from structgen.documents.io import limits
from structgen.errors import InputError
from tests.support.documents import documents, text_of

WESTERN = "Zoë’s café – 5 €"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>T</title><h1>A</h1><p>b\n  c<br>d</p>e", "T\n\nA\n\nb c\nd\n\ne"),
        ("<p>un<b>bro</b>ken</p><div>a</div><div>b</div>", "unbroken\n\na\nb"),
        ("<p>&lt;b&gt; &amp;amp; &euro;&#x80;&nbsp;&copy a&shy;b &check;", "<b> &amp; €€ © ab ✓"),
        ("<script>if (a<b) x='</p>'</script><style>p{}</style><!-- <p>no -->yes", "yes"),
        ('<script src="a.js"/><title/><p>after', "after"),
        ("<p hidden>a</p><p style='DISPLAY: none'>b</p><template>c</template>d", "d"),
        ("<body style='display:none'><embed hidden>shown", "shown"),
        ("<p>a<p>b <i>c <b>d</i> e</b></div></span> 1 < 2", "a\n\nb c d e 1 < 2"),
        ("<html><body>a</body></html><p>after the end", "a\n\nafter the end"),
        ("<pre>\n a\n   b</pre>c  d", " a\n   b\nc d"),
        ("<ol start=4><li>a<ul><li>b</ul><li value=9>c<li><p>d</ol>", "4. a\n  - b\n9. c\n\n10. d"),
        ("<ol type=I start=4><li>a</ol><ol type=a start=28><li>b</ol>", "IV. a\n\nab. b"),
        ("<del>$20</del> $15 10<sup>2</sup> 1<sup>st</sup>", "~~$20~~ $15 10^2 1st"),
        ("<img alt='Acme'><a href='https://example.com'>site</a>", "[Acme] site"),
        ("<a href='mailto:a@example.com?subject=x'>Us</a>", "Us\n\n[Link: a@example.com]"),
        ("<a href='mailto:a@example.com'>a@example.com</a>", "a@example.com"),
        (
            "<input value=Ada><input type=hidden value=x><input type=checkbox checked>ok"
            "<select><option>S<option selected>M</select>",
            "Ada [x] ok M",
        ),
    ],
)
def test_text_is_what_a_browser_shows(markup, text):
    assert text_of("a.html", markup) == text


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("<tr><th>a<th>b<tr><td><p>c<p>d<td>e<br>f", "a | b\nc d | e f"),
        ("<caption>Goods</caption><tr><td>a<td><td>c", "Goods\na |  | c"),
        ("<tr><td rowspan=2>a<td>b<td>c<tr><td>d<td>e<tr><td colspan=2>f<td>g",
         "a | b | c\n| d | e\nf |  | g"),
        ("<tr><td>a<td>b<table><tr><td>1<td>2<tr><td>3<td>4</table><td>c",
         "a | b | c\n1 | 2\n3 | 4"),
        ("<tr><td><h1>a</h1><p>b<table><tr><td>1<td>2</table>c", "a\n\nb\n\n1 | 2\n\nc"),
        ("<tr><td>a<td><div>b<tr><td>c<td>d</tr>e</div>", "a | b\nc | d\ne"),
        ("stray<tr><td>a<td>b", "stray\na | b"),
    ],
)  # fmt: skip
def test_a_row_is_a_line(rows, text):
    assert text_of("a.html", f"<table>{rows}</table>") == text


def test_rows_cut_out_of_their_table():
    assert text_of("a.html", "<tr><td>a<td>b</tr><tr><td>c<td>d") == "a | b\nc | d"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("label", ["", "<meta charset=utf-8>", "<meta charset='ISO-8859-1'>"])
def test_a_page_saved_again_keeps_its_old_label(label, encoding, end):
    markup = f"{label}{end}<pre>{WESTERN}{end}b</pre>"
    assert text_of("A.HTM", markup.encode(encoding)) == f"{WESTERN}\nb"


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ('<meta http-equiv=Content-Type content="text/html;charset=cp1251">', "cp1251", "Привет"),
        ("<!-- <meta charset=koi8-r> --><META CHARSET=Shift_JIS>", "cp932", "東京①"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?>', "iso8859-2", "Łódź"),
        ("<meta charset=iso-2022-jp>", "iso2022_jp_ext", "東京ｱ"),
        ("<meta charset=GB2312>", "gb18030", "北京€𠀀"),
        ("<meta charset=latin1>", "cp1252", "“5 €”"),
        ("<meta charset=x-sjis>", "cp932", "東京"),
        ("<meta charset=utf-16>", "ascii", "plain"),
        ("<meta charset=base64>", "ascii", "plain"),
    ],
)  # fmt: skip
def test_the_declared_charset(label, encoding, text):
    assert text_of("a.html", f"{label}<p>{text}".encode(encoding)) == text


def test_the_option_outranks_the_label():
    data = "<meta charset=latin1>Привет".encode("cp1251")
    assert text_of("a.html", data, encoding="cp1251") == "Привет"


def test_a_long_page_loses_nothing_where_it_is_fed_in_pieces():
    piece = "<p title='a>b'>é&amp;{}</p><script>x='<p>'</script><!-- c -->"
    markup = "".join(map(piece.format, range(20_000)))
    assert text_of("a.html", markup).split() == [f"é&{number}" for number in range(20_000)]


def test_thousands_of_unclosed_tags_are_read():
    assert text_of("a.html", "<font>a " * 3000 + "end").split() == ["a"] * 3000 + ["end"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (random.Random(0).randbytes(2000), "binary"),
        ("<div id=app></div><script>fill()</script>", "no text.*browser"),
        ("<div>" * 200_000 + "a", "nested too deeply: the limit is 5,000"),
        ("<table><tr><td>" * 500 + "a", "nested too deeply: the limit is 200"),
        ("<b>" * (limits.MAX_TAGS + 1), "too large.*tags"),
    ],
    ids=range(6),
)
def test_bad_pages(content, message):
    with pytest.raises(InputError, match=rf"a\.html.*{message}"):
        documents("a.html", content)
