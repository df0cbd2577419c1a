"""`--help` with a heading for each kind of option."""

from collections.abc import Callable
from functools import partial
from typing import Any

from typer import Option
from typer.core import TyperCommand


def section(heading: str) -> Callable[..., Any]:
    """An `Option` that is listed under `heading`."""
    return partial(Option, rich_help_panel=heading)


class SectionedCommand(TyperCommand):
    """Typer shows headings only through Rich, which is slow to import and reads help as markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                kind = "Arguments" if parameter.param_type_name == "argument" else "Options"
                heading = getattr(parameter, "rich_help_panel", None) or kind
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
