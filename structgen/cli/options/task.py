"""The options that say what to extract."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

from typer import Option

from structgen.cli.display.progress import loading
from structgen.cli.options.model import ModelOptions
from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines.loading import DEFAULT_MODEL, Model, model_name
from structgen.errors import OptionError
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.settings import ANYWHERE, ModelPlacement, Parser, checked_locale
from structgen.extraction.tuned import TunedFolder
from structgen.schemas.schema import Schema

SCHEMA_HELP = (
    "A built-in, a class in ./schemas.py, file.py:Class, module:Class, schema.json or a tuned "
    "folder."
)

Instructions = Annotated[
    str | None, Option(metavar="TEXT", help="What to tell the model, beside the schema.")
]
Examples = Annotated[
    str | None,
    Option(metavar="FILE", help="Worked examples: labelled rows, as JSON Lines or a table."),
]
Precision = Annotated[
    float | None,
    Option(
        metavar="P",
        help="With a tuned model: mark values as unsure, so that this share of the rest is right.",
    ),
]
AllowMissing = Annotated[
    bool,
    Option(
        "--allow-missing",
        help="Allow null for a field that the text does not state, and for a text about something "
        "else.",
    ),
]
Locale = Annotated[
    str | None,
    Option(
        metavar="NAME", help="How to read 1.250 or 8-9-2022 if the text does not show it, as de_DE."
    ),
]


@dataclass(frozen=True)
class TaskOptions:
    """What to extract."""

    schema_name: Annotated[
        str | None,
        Option("--schema", "-s", metavar="NAME", help=f"{SCHEMA_HELP}  [default: a tuned model's]"),
    ] = None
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
    precision: Precision = None
    allow_missing: AllowMissing = False
    locale: Locale = None

    def __post_init__(self) -> None:
        # In one spelling, so that de-DE resumes a job that de_DE began.
        object.__setattr__(self, "locale", checked_locale(self.locale))

    def for_model(self, model: ModelOptions) -> "TaskOptions":
        """With a tuned folder's own schema, if none was named."""
        if self.schema_name is None and model.tuned is not None:
            return replace(self, schema_name=model.name)
        return self

    @cached_property
    def schema(self) -> Schema:
        if self.schema_name is None:
            raise OptionError(
                "Missing option '--schema'. Name a schema, or a tuned folder as --model."
            )
        schema = named_schema(self.schema_name)
        return schema.with_gaps if self.allow_missing else schema

    @cached_property
    def example_rows(self) -> list[LabelledRow]:
        """Read once, because the file may be a pipe."""
        return [] if self.examples is None else list(labelled_rows(self.examples, self.schema))

    @property
    def files(self) -> list[str]:
        """What may be read for this task, so that no output replaces it."""
        named = [] if self.schema_name is None else schema_files(self.schema_name)
        return named if self.examples is None else [*named, self.examples]

    def check(self, model: ModelOptions | None = None) -> Extractor[Any]:
        """Refuse a bad schema, example or tuned folder. The extractor has not loaded its model."""
        if model is None:
            return self.extractor(DEFAULT_MODEL)
        return self.extractor(model.name, model.placement)

    def load(self, model: ModelOptions) -> Extractor[Any]:
        """With its model loaded."""
        extractor = self.extractor(model.for_extraction(), model.placement)
        if model.tuned is not None:
            with loading(model.name):
                runner_of(extractor)
        return extractor

    def extractor(self, model: Model, placement: ModelPlacement = ANYWHERE) -> Extractor[Any]:
        return Extractor(
            self.schema,
            model=model,
            instructions=self.instructions,
            examples=self.example_rows,
            nearest=self.nearest,
            max_tokens=self.max_tokens,
            parser=self.parser,
            chunk_tokens=self.chunk_tokens,
            precision=self.precision,
            allow_missing=self.allow_missing,
            locale=self.locale,
            **vars(placement),
        )


def named_schema(name: str) -> Schema:
    from structgen.schemas.lookup import find_schema

    folder = TunedFolder.find(model_name(name))
    return find_schema(name) if folder is None else folder.schema


def schema_files(name: str) -> list[str]:
    """What may be read to find the schema, so that no output replaces it."""
    return [name, name.rpartition(":")[0] or "schemas.py"]
