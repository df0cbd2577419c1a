"""The options that say what to extract."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from typer import Option

from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines.loading import Model
from structgen.extraction.extractor import Extractor
from structgen.extraction.settings import Parser
from structgen.schemas.schema import Schema

SCHEMA_HELP = "A built-in, a class in ./schemas.py, file.py:Class, module:Class or schema.json."

Instructions = Annotated[
    str | None, Option(metavar="TEXT", help="What to tell the model, beside the schema.")
]
Examples = Annotated[
    str | None,
    Option(metavar="FILE", help='Worked examples: JSON Lines of {"text", "expected"}.'),
]


@dataclass(frozen=True)
class TaskOptions:
    """What to extract."""

    schema_name: Annotated[str, Option("--schema", "-s", metavar="NAME", help=SCHEMA_HELP)]
    instructions: Instructions = None
    examples: Examples = None
    nearest: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Show each text the N examples that are most like it."),
    ] = None
    max_tokens: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most tokens for one value.  [default: as needed]"),
    ] = None
    chunk_tokens: Annotated[
        int | None,
        Option(metavar="N", help="Split texts into pieces of N tokens.  [default: by the model]"),
    ] = None
    parser: Annotated[Parser, Option(help="What enforces the schema.")] = "llguidance"

    @cached_property
    def schema(self) -> Schema:
        from structgen.schemas.lookup import find_schema

        return find_schema(self.schema_name)

    @cached_property
    def example_rows(self) -> list[LabelledRow]:
        """Read once, because the file may be a pipe."""
        return [] if self.examples is None else list(labelled_rows(self.examples, self.schema))

    @property
    def files(self) -> list[str]:
        """What may be read for this task, so that no output replaces it."""
        named = schema_files(self.schema_name)
        return named if self.examples is None else [*named, self.examples]

    def check(self) -> None:
        """Refuse a bad schema or example. An extractor checks them without loading its model."""
        self.extractor(None)

    def extractor(self, model: Model) -> Extractor[Any]:
        return Extractor(
            self.schema,
            model=model,
            instructions=self.instructions,
            examples=self.example_rows,
            nearest=self.nearest,
            max_tokens=self.max_tokens,
            parser=self.parser,
            chunk_tokens=self.chunk_tokens,
        )


def schema_files(name: str) -> list[str]:
    """What may be read to find the schema, so that no output replaces it."""
    return [name, name.rpartition(":")[0] or "schemas.py"]
