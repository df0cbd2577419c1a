"""`structgen schema`: what the model will be held to, and what it will be told."""

import json
from typing import Annotated

from typer import Argument, Option

from structgen.cli.display.messages import printable, prints_to_stderr
from structgen.cli.options.task import (
    SCHEMA_HELP,
    AllowMissing,
    Examples,
    Instructions,
    TaskOptions,
)
from structgen.errors import OptionError
from structgen.extraction.examples import read_examples
from structgen.extraction.generative.prompt import build_prompt
from structgen.jobs.output import sending


def schema(
    name: Annotated[str | None, Argument(help=SCHEMA_HELP, show_default=False)] = None,
    instructions: Instructions = None,
    examples: Examples = None,
    allow_missing: AllowMissing = False,
    json_only: Annotated[bool, Option("--json", help="Print the JSON Schema alone.")] = False,
) -> None:
    """Show a schema and the prompt made from it.

    Loads no model. Without a name, lists the built-in schemas.
    """
    shapes_prompt = instructions is not None or examples is not None
    if name is None:
        if json_only or shapes_prompt or allow_missing:
            raise OptionError("These options need a schema. Name one: `structgen schema Hero`.")
        _show(_built_ins())
        return
    if json_only and shapes_prompt:
        raise OptionError("--json prints no prompt. Drop it, or --instructions and --examples.")

    task = TaskOptions(name, instructions, examples, allow_missing=allow_missing)
    with prints_to_stderr():
        task.check()
        worked = read_examples(task.example_rows, task.schema)
    if json_only:
        _show(json.dumps(task.schema.json_schema, indent=2))
        return
    messages = build_prompt(task.schema, instructions, worked).ask("<the document>")
    sections = ["# JSON Schema", json.dumps(task.schema.json_schema, indent=2, ensure_ascii=False)]
    sections += ["# Prompt", *(f"[{each['role']}]\n{each['content']}" for each in messages)]
    _show("\n\n".join(sections))


def _built_ins() -> str:
    from structgen.schemas.builtin import BUILT_IN

    return "\n".join(
        f"{name:<9} {', '.join(kind.model_fields)}" for name, kind in sorted(BUILT_IN.items())
    )


def _show(text: str) -> None:
    with sending() as send:
        send(f"{printable(text)}\n".encode())
