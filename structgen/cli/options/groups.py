"""Options that several commands share are declared once, as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def expand_groups(command: Callable[..., int | None], *others: Any) -> Callable[..., int | None]:
    """Show Typer the fields of each dataclass parameter, and hand `command` the instances.

    The fields of the `others` are options too, which `command` does not get.
    """
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in _parameters(command):
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += _parameters(parameter.annotation)
        else:
            flat.append(parameter)
    flat += (unused := [each for group in others for each in _parameters(group)])

    def expanded(**values: Any) -> int | None:
        for parameter in unused:
            del values[parameter.name]
        for name, group in groups.items():
            values[name] = group(**{p.name: values.pop(p.name) for p in _parameters(group)})
        return command(**values)

    expanded.__doc__ = command.__doc__
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    expanded.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return expanded


def _parameters(function: Any) -> list[inspect.Parameter]:
    signature = inspect.signature(function, eval_str=True)
    return [each.replace(kind=each.KEYWORD_ONLY) for each in signature.parameters.values()]


def stated(group: Any, *left_out: str) -> dict[str, Any]:
    """The options of a group that differ from their defaults."""
    values = ((field, getattr(group, field.name)) for field in fields(group))
    return {f.name: value for f, value in values if value != f.default and f.name not in left_out}
