"""The list of commands, and the one place where errors become a line and an exit code."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from structgen.cli import exits
from structgen.cli.commands import (
    chat,
    eval,
    export,
    extract,
    generate,
    review,
    schema,
    serve,
    tune,
)
from structgen.cli.display.messages import say, showing_warnings
from structgen.cli.options import project
from structgen.cli.options.groups import expand_groups
from structgen.cli.options.ray import with_address
from structgen.cli.options.sections import SectionedCommand
from structgen.errors import StructgenError

COMMANDS: dict[str, Callable[..., int | None]] = {
    "extract": extract.extract,
    "eval": eval.evaluate,
    "tune": tune.tune,
    "schema": schema.schema,
    "generate": generate.generate,
    "chat": chat.chat,
    "review": review.review,
    "export": export.export,
    "serve": serve.serve,
}


def run(arguments: Sequence[str]) -> int:
    """Run a command line. A command returns its exit code, or None for success."""
    command = typer.main.get_command(_app())
    try:
        # Not `command.main`, which prints usage errors as several lines and exits by itself.
        context = command.make_context("structgen", with_address(command, arguments) or ["--help"])
        with context, showing_warnings():
            code: int | None = command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", "structgen")
        say(f"Error: {error.format_message()} See `{where} --help`.")
        return exits.REFUSED
    except StructgenError as error:
        say(f"Error: {error}")
        return exits.REFUSED
    except BrokenPipeError:
        return exits.PIPE_CLOSED
    except KeyboardInterrupt:
        return exits.INTERRUPTED
    return code or exits.OK


def _app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, function in COMMANDS.items():
        if name in project.COMMANDS:
            expanded = expand_groups(function, project.ProjectOptions)
            app.command(name, cls=project.ProjectCommand)(expanded)
        else:
            app.command(name, cls=SectionedCommand)(expand_groups(function))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"structgen {version('structgen')}", flush=True)
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn text into typed values with a language model that you run."""
