"""The playground: a text and a schema in, the value and its evidence streamed back."""

from __future__ import annotations

import json
from functools import cache

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from structgen.pages.assembly import assemble
from structgen.schemas.builtin import BUILT_IN
from structgen.serving.playground import client

_SAMPLE_TEXTS = {
    "Hero": (
        "Superman lives in Metropolis, where he hides behind the glasses of the reporter Clark "
        "Kent. His powers are flight, super strength and heat vision.\n\n"
        "He first appeared in Action Comics, issue 1, in 1938."
    ),
    "Contact": (
        "Thanks for the call. The drawings will be with you on Monday.\n\n"
        "Maria Example\nHead of Design, Example Bridges Ltd\n12 Canal Street, Leeds LS1 4AB\n"
        "+44 113 496 0123\nmaria@example.com\nwww.example.com"
    ),
    "Event": (
        "The Riverside Library invites you to its Winter Reading Night on 14 January 2027, from "
        "19:00 to 21:30, in the Map Room. The Harbour Poets and the Youth Choir will take part."
    ),
    "Invoice": (
        "Invoice 2026-118\nFrom: Example Paper Co.\nTo: Riverside Library\n"
        "Issued on 3 March 2026, due on 2 April 2026\n\n"
        "10 x Copy paper at 4.50 = 45.00\n2 x Toner cartridge at 60.00 = 120.00\n\n"
        "Subtotal: 165.00\nVAT: 33.00\nTotal: 198.00 EUR"
    ),
}


class _Plain(GenerateJsonSchema):
    """As a person would write it, since it is there to be read and edited."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def decimal_schema(self, schema: object) -> JsonSchemaValue:
        return {"type": "number"}

    def time_schema(self, schema: object) -> JsonSchemaValue:
        # JSON Schema's own format demands a time zone.
        return {"type": "string", "pattern": "^([01][0-9]|2[0-3]):[0-5][0-9]$"}

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        first = {key: value[key] for key in ("title", "description", "type") if key in value}
        return first | value


@cache
def playground_page() -> str:
    """The same for every server: the page asks for the model and the named schemas itself."""
    samples = [
        {
            "name": name,
            "schema": json.dumps(BUILT_IN[name].model_json_schema(schema_generator=_Plain)),
            "text": text,
        }
        for name, text in _SAMPLE_TEXTS.items()
    ]
    return assemble(__name__, "structgen playground", {"samples": samples}, client=client.__name__)
