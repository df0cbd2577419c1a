import datetime
import json
import re
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field, HttpUrl

from structgen import Quote
from structgen.engines.hosted.wire import dialects
from structgen.engines.hosted.wire.patterns import quote_pattern, write_pattern
from structgen.engines.hosted.wire.schema import wire_for
from structgen.schemas import Hero
from structgen.schemas.formats import FORMATS, format_pattern
from structgen.schemas.quoting import occurrences
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.search import completions, matches
from structgen.schemas.schema import Schema

NAMES = ["GENERIC", "BARE", "LLAMA_SERVER", "XGRAMMAR", "OPENAI"]


class Folder(BaseModel):
    name: str
    folders: list["Folder"]


class Part(BaseModel):
    code: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{4}$", description="As printed.")]
    note: Annotated[str, Field(max_length=5000)]
    price: Annotated[Decimal, Field(gt=0, decimal_places=2)]
    angle: Annotated[int, Field(gt=0, le=180, multiple_of=45)]
    due: datetime.date
    link: HttpUrl


PART = {
    "code": "KV-0417",
    "note": "",
    "price": "12.50",
    "angle": 135,
    "due": "2024-02-29",
    "link": "https://example.org/a?b=c",
}
OPTIONAL = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": "string"}},
    "required": ["b"],
    "additionalProperties": False,
}
# A type, one of its values, and something of another structure.
SAMPLES = [
    (Part, PART, PART | {"angle": "wide"}),
    (Folder, {"name": "a", "folders": [{"name": "b", "folders": []}]}, {"name": "a"}),
    (list[Folder], [{"name": "a", "folders": []}], [{"name": "a", "folders": [1]}]),
    (tuple[str, int], ["C", 14], ["C", None]),
    (dict[str, Any], {"a": [1, {"b": None}]}, []),
    (dict[Literal["gold", "tin"], int], {"gold": 1, "tin": 2}, {"lead": 1}),
    (Literal[1, "one", None, True], "one", False),
    (int | None, None, "1"),
]


def wire(source, name):
    return wire_for(Schema.of(source), getattr(dialects, name))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("source", "good", "bad"), SAMPLES)
def test_it_admits_the_types_values_and_keeps_their_structure(source, good, bad, name):
    sent = wire(source, name)
    jsonschema.Draft202012Validator.check_schema(sent.schema)
    validator = jsonschema.Draft202012Validator(sent.schema)
    assert validator.is_valid({"value": good} if sent.wrapped else good)
    assert not validator.is_valid({"value": bad} if sent.wrapped else bad)


@pytest.mark.parametrize("name", ["GENERIC", "LLAMA_SERVER"])
def test_llama_server_gets_nothing_that_it_cannot_parse(name):
    sent = wire(Part, name)
    code, note, _, angle, *_ = sent.schema["properties"].values()
    assert code == {
        "type": "string",
        "pattern": "^[A-Z]{2}-[0-9]{4}$",
        "description": "As printed.",
    }
    assert note == {"type": "string"}
    assert angle == {"type": "integer", "enum": [45, 90, 135, 180]}
    assert not re.search(r"\\\\[dwsp]", json.dumps(sent.schema))
    assert not sent.exact
    assert wire(Hero, name).exact


def test_strict_mode_gets_an_object_with_every_property_required():
    assert wire(list[int], "OPENAI").schema["required"] == ["value"]
    sent = wire(OPTIONAL, "OPENAI")
    assert (sent.strict, sent.wrapped, sent.schema["required"]) == (True, False, ["a", "b"])
    assert sent.schema["properties"]["a"] == {"anyOf": [{"type": "integer"}, {"type": "null"}]}


def test_llama_server_is_kept_from_moving_an_optional_property_to_the_end():
    schema = OPTIONAL | {"properties": OPTIONAL["properties"] | {"c": {"type": "boolean"}}}
    sent = wire(schema, "LLAMA_SERVER")
    assert (sent.schema["required"], sent.null_is_absent) == (["a", "b"], True)
    assert {"type": "null"} in sent.schema["properties"]["a"]["anyOf"]
    assert wire(schema, "GENERIC").schema["required"] == ["b"]


def nested(depth):
    return list[nested(depth - 1)] if depth else int


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (dict[str, int], "OPENAI"),
        (nested(12), "OPENAI"),
        ({"enum": list(range(1001))}, "OPENAI"),
        ({"const": [1]}, "OPENAI"),
        (OPTIONAL, "GENERIC"),
        (list[int], "GENERIC"),
    ],
)
def test_strict_is_not_claimed_for_a_schema_that_breaks_its_rules(source, name):
    assert wire(source, name).response_format["json_schema"]["strict"] is False


def test_the_name_is_one_that_openai_takes():
    assert wire({"title": "Größe / size " + "x" * 80}, "OPENAI").name == ("Gr_e_size_" + "x" * 54)
    assert wire({"title": "届け先"}, "OPENAI").name == "Value"


PATTERNS = [r"^\w+\.\d+$", r"^(a|bc|)+[-\]^]{2,3}$", r"^[^,]*é$", "b.d", r"^\p{L}+$", r'^"\\\n$']


@pytest.mark.parametrize(
    "regex",
    [*(parse_pattern(each).regex for each in PATTERNS), *map(format_pattern, FORMATS)],
    ids=[*PATTERNS, *FORMATS],
)
def test_a_pattern_is_never_narrower_and_exact_if_it_says_so(regex):
    texts = list(islice(completions(regex), 30))
    for dialect in (dialects.GENERIC, dialects.LLAMA_SERVER):
        if (pattern := write_pattern(regex, dialect)) is None:
            assert dialect is dialects.GENERIC or regex.size > 100
            continue
        for text in [*texts, *(text[1:] for text in texts), *(text + "'" for text in texts)]:
            spelt = json.dumps(text, ensure_ascii=False)[1:-1]
            spelt = spelt.replace(r"\b", r"\u0008").replace(r"\f", r"\u000c")
            is_sent = bool(re.fullmatch(pattern.text, spelt))
            assert is_sent if matches(regex, text) else not (is_sent and pattern.exact), text


def test_a_short_documents_quotes_are_a_pattern_for_llama_server():
    document = 'Ada said: "hi\n(x+y)" 日本 Ada'
    pattern = quote_pattern(document, dialects.LLAMA_SERVER)
    for start in range(len(document)):
        for end in range(start, len(document) + 1):
            spelt = json.dumps(document[start:end], ensure_ascii=False)[1:-1]
            assert bool(re.fullmatch(pattern, spelt)) == bool(
                occurrences(document, document[start:end])
            )
    assert wire_for(Schema.of(list[Quote]), dialects.LLAMA_SERVER, pattern).exact
    assert quote_pattern("word " * 200, dialects.LLAMA_SERVER) is None
    assert quote_pattern(document, dialects.GENERIC) is None


@pytest.mark.parametrize(
    ("count", "length", "strict"), [(250, 70, True), (251, 59, True), (251, 60, False)]
)
def test_openai_limits_the_characters_of_a_long_enum(count, length, strict):
    labels = [f"{n:0{length}}" for n in range(count)]
    assert wire({"enum": labels}, "OPENAI").strict is strict
