import pytest

from structgen.documents.formats.html import cascade
from tests.support.documents import documents, text_of

PAIR = "<p class='row wide' id=r><span class=a>Qty</span><span data-x=on>12</span></p>"


@pytest.mark.parametrize(
    ("style", "text"),
    [
        ("display:block", "a\nbc\nd"),
        ("color:red; DISPLAY : Flex !important", "a\nbc\nd"),
        ("display:table-cell", "a\nbc\nd"),
        ("display:inline-block", "a bc d"),
        ("float:right", "a bc d"),
        ("position:absolute", "a bc d"),
        ("margin:0 1em", "a bc d"),
        ("padding:0 0 0 8px", "a bc d"),
        ("margin-inline-end:var(--gap)", "a bc d"),
        ("margin:1em 0", "abcd"),
        ("padding:0 1px", "abcd"),
        ("margin-left:1em;margin:0", "abcd"),
        ("font:'display:block';/* float:left */", "abcd"),
    ],
)
def test_an_element_s_own_style(style, text):
    assert text_of("a.html", f'a<span style="{style}">bc</span>d') == text


@pytest.mark.parametrize(
    ("sheet", "text"),
    [
        (".row{display:flex}", "Qty 12"),
        (".row{display:flex;flex-direction:column}", "Qty\n12"),
        ("h1, P.row.wide{display:grid}", "Qty\n12"),
        ("body .a{display:block}", "Qty\n12"),
        ("#r > span{display:inline-block}", "Qty 12"),
        (".a + span{margin-left:1em}", "Qty 12"),
        (".a ~ [data-x='on']{margin-left:1em}", "Qty 12"),
        ("span:not(:last-child){margin-right:1em}", "Qty 12"),
        (".a::after{content:': '}", "Qty 12"),
        (".a{display:none}", "Qty 12"),
        ("@media screen and (min-width:40em){.a{display:block}}", "Qty\n12"),
        ("span{display:block!important} #r span{display:inline}", "Qty\n12"),
        ("#r span{display:inline} span{display:block}", "Qty12"),
        ("@media print{.a{display:block}}", "Qty12"),
        (".a:hover, body > .a, div .a, .row.b span, .a::after{display:block}", "Qty12"),
    ],
)
def test_a_style_sheet_wherever_it_stands(sheet, text):
    assert text_of("a.html", f"<style>{sheet}</style>{PAIR}") == text
    assert text_of("a.html", f"{PAIR}<style>{sheet}</style>") == text


def test_a_rule_ends_with_the_element_that_it_needs():
    markup = "<style>.x b{display:block}</style><p class=x>a<b>b</b><p><b>un</b>believable"
    assert text_of("a.html", markup) == "a\nb\n\nunbelievable"


def boxes(*texts):
    return f"<p style='display:flex'>{''.join(f'<span>{text}</span>' for text in texts)}"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<x-label>Qty</x-label><x-value>12</x-value>", "Qty 12"),
        ("<p class='d-flex'><b>Qty</b>12", "Qty 12"),
        ("<code style='padding:4px'>esm</code>-ready", "esm-ready"),
        ("<x-y>a</x-y><sup></sup>b", "a b"),
        ("12<img src=a.png>34", "12 34"),
        ("$<ix:nonFraction>12</ix:nonFraction>0<o:p></o:p>0", "$1200"),
        ("<div>un<div style='display:inline'>believ</div>able</div>", "unbelievable"),
        ("<p><b style='float:left'>O</b>nce", "Once"),
        (boxes("Suite 12", "400 Main St"), "Suite 12\n400 Main St"),
        (boxes("$", "12", ".99"), "$12.99"),
        (boxes(*"Hello"), "Hello"),
        (boxes("J", "john"), "J john"),
        ("<pre>a <b style='margin:1em'>b</b>\n c</pre>", "a b\n c"),
    ],
)
def test_boxes_part_words_but_not_what_belongs_together(markup, text):
    assert text_of("a.html", markup) == text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>-3</sup> g s<sup>&minus;1</sup> 2<sup><i>n</i></sup>", "10^-3 g s^−1 2^n"),
        ("10<span style='vertical-align:super'>6</span>", "10^6"),
        ("2<sup>1</sup>&frasl;<sub>2</sub>, <sup>3</sup>/<sub>4</sub>", "2 1/2, 3/4"),
        ("<sup>1</sup>500 euros, 101<sub>2</sub>", "1\n500 euros, 101_2"),
        ("The <math> tag<br>is<td>left<td>open", "The tag is left open"),
        ("H<sub>2</sub>O, 5 m<sup>2</sup>, 2<sup>nd</sup>", "H2O, 5 m2, 2nd"),
        ("2<math>\n <mfrac> <mn>1</mn> <mn>2</mn> </mfrac> </math>cups", "2 1/2 cups"),
        (
            "<math><semantics><mrow><msup><mi>x</mi><mn>2</mn></msup><mo>=</mo><mfrac>"
            "<mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mn>2</mn></msqrt></mfrac></mrow>"
            "<annotation>x^2=</annotation></semantics></math>",
            "x^2=(a+1)/(√2)",
        ),
        ("<m:math><m:mn>3</m:mn><m:mfrac><m:mn>1</m:mn><m:mn>4</m:mn></m:mfrac></m:math>", "3 1/4"),
    ],
)
def test_raised_and_lowered_text_and_formulas(markup, text):
    assert text_of("a.html", markup) == text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<ol start=11 style='list-style:cjk-ideographic inside'><li>a", "十一、 a"),
        ("<style>ul{list-style-type:lower-greek}</style><ul><li>a<li>b", "α. a\nβ. b"),
        ("<ol type=a style='list-style-type:upper-roman'><li>a<li type=a>b", "I. a\nb. b"),
        ("<ol style='list-style:square'><li>a", "- a"),
    ],
)
def test_a_list_s_markers(markup, text):
    assert text_of("a.html", markup) == text


def test_styles_that_are_too_many_to_follow_are_named(monkeypatch):
    monkeypatch.setattr(cascade, "_MOST_TRIES", 10)
    (page,) = documents("a.html", f"<style>span{{display:block}}</style>{PAIR * 20}")
    assert page.text.count("Qty") == 20
    assert "more styles than can be followed" in page.not_read[0]
