"""The options that commands share. A command takes a group as one parameter:

def command(task: TaskOptions, model: ModelOptions) -> int:
    task.check()                           # and whatever else can be refused without a model
    extractor = task.extractor(model.load())
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from typer import Option

from structgen import engines
from structgen.cli.progress import loading
from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines.loading import DEFAULT_MODEL, DTYPES, ENGINES, model_name
from structgen.extraction.extractor import Extractor, Parser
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
        return [] if self.examples is None else list(labelled_rows(self.examples))

    @property
    def files(self) -> list[str]:
        """What may be read for this task, so that no output replaces it."""
        named = [self.schema_name, self.schema_name.rpartition(":")[0] or "schemas.py"]
        return named if self.examples is None else [*named, self.examples]

    def check(self) -> None:
        """Refuse a bad schema or example. An extractor checks them without loading its model."""
        self.extractor(None)

    def extractor(self, engine: engines.Engine | None) -> Extractor[Any]:
        return Extractor(
            self.schema,
            model=engine,
            instructions=self.instructions,
            examples=self.example_rows,
            max_tokens=self.max_tokens,
            parser=self.parser,
            chunk_tokens=self.chunk_tokens,
        )


@dataclass(frozen=True)
class ModelOptions:
    """What to run it on."""

    model_name: Annotated[
        str | None,
        Option(
            "--model",
            "-m",
            metavar="NAME",
            help=f"A hub name or a folder.  [default: $STRUCTGEN_MODEL, else {DEFAULT_MODEL}]",
        ),
    ] = None
    engine: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(ENGINES)}.  [default: by the model]")
    ] = None
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto"
    dtype: Annotated[str, Option(metavar="NAME", help=f"{', '.join(DTYPES)}.")] = "auto"
    batch_size: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most sequences at once.  [default: by the device]"),
    ] = None

    def load(self) -> engines.Engine:
        name = model_name(self.model_name)
        with loading(name):
            return engines.load(
                name, self.engine, self.device, self.dtype, batch_size=self.batch_size
            )
