import io
import json
import re

from rich.console import Console
from rich.text import Text

from structgen import Document, Evidence, Result
from structgen.cli.display.explain import explain


def result_of(text, value, cut=(), **spans):
    fields = {
        f"/{name}": Evidence(span=spans.get(name), confidence=0.5, cut=name in cut)
        for name in value
    }
    return Result(document=Document(text), status="ok", text=json.dumps(value), fields=fields)


def shown(result, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    explain(result, Console(file=file, width=100, **options))
    return file.buffer.getvalue().decode(encoding)


def lines_of(result, **options):
    return [" ".join(line.split()) for line in shown(result, **options).splitlines() if line]


def test_evidence_is_numbered_and_has_a_legend():
    value = {"name": "Ada", "age": 36, "job": None}
    assert lines_of(result_of("Ada is 36.", value, ["job"], name=(0, 3), age=(7, 9))) == [
        "Document: ok",
        "[Ada]¹ is [36]².",
        "# Field Value Confidence Doubt",
        '1 /name "Ada" 0.50',
        "2 /age 36 0.50",
        "- /job null 0.50 cut",
    ]


def test_spans_may_be_equal_nested_or_crossing():
    spans = {"a": (0, 8), "b": (0, 8), "c": (0, 3), "d": (4, 14)}
    lines = lines_of(result_of("New York Times", dict.fromkeys(spans, ""), **spans))
    assert lines[1] == "[[New]² ³[York]¹ Times]³"
    assert [line[:4] for line in lines[3:]] == ["1 /a", "1 /b", "2 /c", "3 /d"]


def test_a_field_has_one_colour_in_the_text_and_the_legend():
    result = result_of("Ada is 36.", {"name": "", "age": 0}, name=(0, 3), age=(7, 9))
    text = Text.from_ansi(
        shown(result, force_terminal=True, color_system="standard", no_color=False)
    )
    colour = {text.plain[span.start : span.end].strip(): span.style.color for span in text.spans}
    assert colour["Ada"] == colour["/name"] != colour["36"] == colour["/age"]


def test_a_long_document_is_shown_around_its_evidence():
    text = "word " * 1000 + "Ada" + " word" * 1000
    output = shown(result_of(text, {"name": "Ada"}, name=(5000, 5003)))
    left_out = [
        int(n.replace(",", "")) for n in re.findall(r"([\d,]+) characters left out", output)
    ]
    assert "[Ada]¹" in output
    assert len(left_out) == 2
    assert sum(left_out) + output.count("word") * len("word ") + len("Ada") == len(text)


def test_text_is_never_markup_or_an_escape():
    text = "[bold]:smile:\x1b[2J\ud800[/x]"
    lines = lines_of(result_of(text, {"[red]": "[/]\x9b"}))
    assert lines[1] == r"[bold]:smile:\x1b[2J\ud800[/x]"
    assert lines[-1] == r'- /[red] "[/]\x9b" 0.50'


def test_a_legacy_encoding():
    result = result_of("Zoë", {"name": "Zoë"}, name=(0, 3))
    assert lines_of(result, encoding="ascii")[1] == r"[Zo\xeb](1)"


def test_a_failed_result_shows_its_reason():
    result = Result(document=Document("Ada", id=7), status="failed", error="No luck.", text='{"')
    assert lines_of(result) == ["7: failed", "Ada", "No luck."]


def test_the_option(cli):
    ran = cli("extract", "ada.txt", "--schema", "person.json", "--explain")
    assert json.loads(ran.out) == {"name": "Ada", "age": 36}
    assert "[Ada]¹ is [36]²." in ran.err
