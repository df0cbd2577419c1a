import pytest

from tests.support.documents import documents, docx


def listed(number_format, start, pattern="%1", language="en-GB"):
    if "<" not in number_format:
        number_format = f"<w:numFmt w:val='{number_format}'/>"
    numbering = (
        f"<w:abstractNum w:abstractNumId='0'><w:lvl w:ilvl='0'><w:start w:val='{start}'/>"
        f"{number_format}<w:lvlText w:val='{pattern}'/></w:lvl></w:abstractNum>"
        "<w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>"
    )
    styles = (
        f"<w:docDefaults><w:rPrDefault><w:rPr><w:lang w:val='{language}'/></w:rPr></w:rPrDefault>"
        "</w:docDefaults>"
    )
    body = (
        "<w:p><w:pPr><w:numPr><w:numId w:val='1'/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>"
    )
    (document,) = documents("a.docx", docx(body, numbering=numbering, styles=styles))
    return document


def custom(sample):
    return (
        f"<mc:AlternateContent><mc:Choice><w:numFmt w:val='custom' w:format='{sample}, ...'/>"
        "</mc:Choice><mc:Fallback><w:numFmt w:val='decimal'/></mc:Fallback></mc:AlternateContent>"
    )


@pytest.mark.parametrize(
    ("number_format", "labels"),
    [
        ("chineseCounting", {2: "二", 10: "十", 21: "二十一", 101: "一○一"}),
        ("chineseCountingThousand", {12: "十二", 101: "一百零一", 110: "一百一十"}),
        ("chineseLegalSimplified", {3: "叁", 12: "壹拾贰"}),
        ("ideographLegalTraditional", {23: "貳拾參"}),
        ("ideographDigital", {10: "一〇"}),
        ("ideographTraditional", {3: "丙", 11: "11"}),
        ("ideographZodiacTraditional", {11: "甲戌"}),
        ("japaneseCounting", {11: "十一", 101: "百一"}),
        ("japaneseLegal", {21: "弐拾壱"}),
        ("aiueo", {2: "ｲ", 47: "ｱ"}),
        ("irohaFullWidth", {2: "ロ"}),
        ("decimalFullWidth", {12: "１２"}),
        ("decimalEnclosedCircle", {20: "⑳", 21: "21"}),
        ("decimalEnclosedParen", {3: "⑶"}),
        ("ganada", {2: "나", 15: "가"}),
        ("koreanCounting", {11: "십일"}),
        ("koreanLegal", {21: "스물하나"}),
        ("hebrew1", {11: "יא", 15: "טו", 116: "קטז"}),
        ("arabicAbjad", {3: "ج"}),
        ("thaiNumbers", {10: "๑๐"}),
        ("thaiCounting", {21: "ยี่สิบเอ็ด"}),
        ("hindiNumbers", {12: "१२"}),
        ("russianUpper", {9: "И", 10: "К"}),
        ("lowerLetter", {0: "0", 28: "bb"}),
        ("ordinal", {12: "12th", 22: "22nd"}),
        ("cardinalText", {21: "Twenty-one"}),
        ("ordinalText", {12: "Twelfth"}),
        (custom("001, 002, 003"), {7: "007"}),
        (custom("α, β, γ"), {12: "ιβ"}),
    ],
)
def test_a_label_is_written_in_its_list_s_format(number_format, labels):
    for number, label in labels.items():
        document = listed(number_format, number, "(%1)")
        assert (document.text, document.not_read) == (f"({label}) x", ())


@pytest.mark.parametrize(
    ("number_format", "language", "label"),
    [("ordinalText", "es-MX", "Primero"), ("cardinalText", "de", "Eins"), ("ordinal", "fr", "1er")],
)
def test_words_are_in_the_document_s_language(number_format, language, label):
    assert listed(number_format, 1, language=language).text == f"{label} x"


@pytest.mark.parametrize(
    ("number_format", "language", "named"),
    [
        ("bahtText", "th", '"bahtText"'),
        (custom("ა, ბ, გ"), "ka", '"ა, ბ, გ, ..."'),
        ("ordinalText", "tlh", '"ordinalText" in the language tlh'),
    ],
)
def test_digits_stand_in_for_an_unknown_format_but_not_in_silence(number_format, language, named):
    document = listed(number_format, 21, language=language)
    assert document.text == "21 x"
    assert named in document.not_read[0]
