"""The options that commands share. A command takes a group as one parameter:

def command(task: TaskOptions, model: ModelOptions) -> int:
    task.check()                           # and whatever else can be refused without a model
    extractor = task.extractor(model.load())
"""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any

from typer import Option

from structgen import engines
from structgen.cli.progress import loading
from structgen.cli.sections import section
from structgen.documents.labelled import LabelledRow, labelled_rows
from structgen.engines.loading import DEFAULT_MODEL, DTYPES, ENGINES, model_name
from structgen.errors import OptionError
from structgen.extraction.extractor import Extractor, Parser
from structgen.schemas.schema import Schema

SCHEMA_HELP = "A built-in, a class in ./schemas.py, file.py:Class, module:Class or schema.json."

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_model = section("Model")
_engine = section("Engine")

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
        named = schema_files(self.schema_name)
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
        _model(
            "--model",
            "-m",
            metavar="NAME",
            help="A hub name, a folder, a .gguf file, or a server's name for its model.  "
            f"[default: $STRUCTGEN_MODEL, else {DEFAULT_MODEL} or the server's own]",
        ),
    ] = None
    engine: Annotated[
        str | None, _model(metavar="NAME", help=f"{', '.join(ENGINES)}.  [default: by the model]")
    ] = None
    base_url: Annotated[
        str | None,
        _model(metavar="URL", help="An OpenAI-compatible server, as in http://localhost:8080/v1."),
    ] = None
    device: Annotated[str, _model(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto"
    dtype: Annotated[str, _model(metavar="NAME", help=f"{', '.join(DTYPES)}.")] = "auto"
    batch_size: Annotated[
        int | None,
        _model(min=1, metavar="N", help="The most sequences at once.  [default: by the device]"),
    ] = None
    n_ctx: Annotated[int | None, _engine(metavar="N", help="llamacpp: the context, in tokens.")] = (
        None
    )
    n_threads: Annotated[int | None, _engine(metavar="N", help="llamacpp: CPU threads.")] = None
    n_batch: Annotated[
        int | None, _engine(metavar="N", help="llamacpp: the most tokens in one pass.")
    ] = None
    n_gpu_layers: Annotated[
        int | None, _engine(metavar="N", help="llamacpp: layers on the GPU; -1 for all.")
    ] = None
    prefer_cpu: Annotated[bool, _engine("--prefer-cpu", help="llamacpp: use no GPU.")] = False
    cache_capacity: Annotated[
        str | None, _engine(metavar="SIZE", help="llamacpp: the KV cache, in bytes or as 2GiB.")
    ] = None
    tp: Annotated[int | None, _engine(metavar="N", help="lmdeploy: GPUs to split it over.")] = None
    session_len: Annotated[
        int | None, _engine(metavar="N", help="lmdeploy: the context, in tokens.")
    ] = None
    engine_option: Annotated[
        list[str] | None,
        _engine(metavar="NAME=VALUE", help="Any other option of structgen.load. Repeatable."),
    ] = None

    def __post_init__(self) -> None:
        self._others()  # refused before stdin is waited for

    def load(self) -> engines.Engine:
        given: dict[str, Any] = asdict(self) | {"prefer_cpu": self.prefer_cpu or None}
        for name in ("model_name", "engine", "device", "dtype", "engine_option"):
            del given[name]
        if self.cache_capacity is not None and self.cache_capacity.isdecimal():
            given["cache_capacity"] = int(self.cache_capacity)
        options = {name: value for name, value in given.items() if value is not None}
        options |= self._others()
        served = self.base_url is not None or self.engine == "openai"
        with loading(
            model_name(self.model_name, "the server's model" if served else DEFAULT_MODEL)
        ):
            return engines.load(self.model_name, self.engine, self.device, self.dtype, **options)

    def _others(self) -> dict[str, Any]:
        """No message repeats a value, which may be a key."""
        options: dict[str, Any] = {}
        for pair in self.engine_option or ():
            spelt, equals, text = pair.partition("=")
            name = spelt.strip().replace("-", "_")
            if not (equals and name.isidentifier()):
                raise OptionError("--engine-option takes NAME=VALUE, as in use_mlock=true.")
            if name == "model" or name in asdict(self):
                flag = name.removesuffix("_name").replace("_", "-")
                raise OptionError(f"--engine-option {name} has a flag of its own. Use --{flag}.")
            if name in options:
                raise OptionError(f"--engine-option {name} is given twice. Give it once.")
            try:
                options[name] = json.loads(_PYTHON_WORDS.get(text, text))
            except (ValueError, RecursionError):
                options[name] = text
        return options


def schema_files(name: str) -> list[str]:
    """What may be read to find the schema, so that no output replaces it."""
    return [name, name.rpartition(":")[0] or "schemas.py"]
