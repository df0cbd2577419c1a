"""Pydantic refuses `typing.TypedDict` before Python 3.12, so it is given the backport instead."""

from __future__ import annotations

import operator
import types
import typing
from functools import reduce
from typing import Any

import typing_extensions


def backported(kind: Any, copies: dict[Any, Any] | None = None) -> Any:
    """`kind`, with each `typing.TypedDict` in it replaced by a `typing_extensions` copy."""
    copies = {} if copies is None else copies
    if typing.is_typeddict(kind):
        return copies.get(kind) or _copy(kind, copies)
    origin, given = typing.get_origin(kind), typing.get_args(kind)
    arguments = tuple(backported(argument, copies) for argument in given)
    if all(map(operator.is_, arguments, given)):
        return kind
    if origin is types.UnionType:
        return reduce(operator.or_, arguments)
    return origin[arguments if len(arguments) > 1 else arguments[0]]


def _copy(kind: Any, copies: dict[Any, Any]) -> Any:
    make: Any = typing_extensions.TypedDict
    copy = copies[kind] = make(kind.__name__, {})  # filled in later, as it may contain itself
    hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    copy.__annotations__ = {name: backported(hint, copies) for name, hint in hints.items()}
    for name in ("__doc__", "__module__", "__required_keys__", "__optional_keys__"):
        setattr(copy, name, getattr(kind, name))
    if hasattr(kind, "__pydantic_config__"):
        copy.__pydantic_config__ = kind.__pydantic_config__
    return copy
