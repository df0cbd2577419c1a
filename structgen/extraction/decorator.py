"""`@extract`: a function's signature is the schema, and its docstring the instruction."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, Unpack, get_type_hints, overload

from structgen.errors import SchemaError
from structgen.extraction.extractor import Extractor
from structgen.extraction.functions import AsyncExtractingFunction, ExtractingFunction
from structgen.extraction.options import Options, WholeOptions
from structgen.extraction.tuned import tuned_folder

P = ParamSpec("P")
T = TypeVar("T")


class _UsesReturnType(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Coroutine[Any, Any, T]], /
    ) -> AsyncExtractingFunction[P, T]: ...
    @overload
    def __call__(self, function: Callable[P, T], /) -> ExtractingFunction[P, T]: ...


class _MayGiveNone(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Coroutine[Any, Any, T]], /
    ) -> AsyncExtractingFunction[P, T | None]: ...
    @overload
    def __call__(self, function: Callable[P, T], /) -> ExtractingFunction[P, T | None]: ...


class _UsesSchema(Protocol[T]):
    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, str]], /
    ) -> AsyncExtractingFunction[P, T]: ...
    @overload
    def __call__(self, function: Callable[P, str], /) -> ExtractingFunction[P, T]: ...


class _Undefined(SchemaError):
    """The return type names something that may yet be defined further down."""


@overload
def extract(  # type: ignore[overload-overlap]
    schema: type[T], /, *, allow_missing: Literal[False] = False, **options: Unpack[WholeOptions]
) -> _UsesSchema[T]: ...
@overload
def extract(  # type: ignore[overload-overlap]
    schema: type[T], /, **options: Unpack[Options]
) -> _UsesSchema[T | None]: ...
@overload
def extract(  # type: ignore[overload-overlap]
    function: Callable[P, Coroutine[Any, Any, T]],
    /,
    *,
    allow_missing: Literal[False] = False,
    **options: Unpack[WholeOptions],
) -> AsyncExtractingFunction[P, T]: ...
@overload
def extract(  # type: ignore[overload-overlap]
    function: Callable[P, Coroutine[Any, Any, T]], /, **options: Unpack[Options]
) -> AsyncExtractingFunction[P, T | None]: ...
@overload
def extract(  # type: ignore[overload-overlap]
    function: Callable[P, T],
    /,
    *,
    allow_missing: Literal[False] = False,
    **options: Unpack[WholeOptions],
) -> ExtractingFunction[P, T]: ...
@overload
def extract(  # type: ignore[overload-overlap]
    function: Callable[P, T], /, **options: Unpack[Options]
) -> ExtractingFunction[P, T | None]: ...
@overload
def extract(schema: object, /, **options: Unpack[Options]) -> _UsesSchema[Any]: ...
@overload
def extract(
    *, allow_missing: Literal[False] = False, **options: Unpack[WholeOptions]
) -> _UsesReturnType: ...
@overload
def extract(**options: Unpack[Options]) -> _MayGiveNone: ...
def extract(target: object = None, /, **options: Unpack[Options]) -> Any:
    """Make a function extract a value. The options are those of `Extractor`.

    As `@extract`, the return type is the schema and the arguments are the text; the body never
    runs. As `@extract(Schema)`, the body builds the text.
    """
    if inspect.isroutine(target) or isinstance(target, functools.partial):
        return _decorate(target, None, options)

    def decorator(function: Callable[..., Any]) -> Any:
        return _decorate(function, target, options)

    return decorator


def _decorate(function: Callable[..., Any], schema: object, options: Options) -> Any:
    if not inspect.isfunction(function):
        raise SchemaError(
            f"@extract decorates a function, not {function!r:.60}. Put it directly above the def."
        )
    names = sys._getframe(2).f_locals  # of the scope with the def, for annotations in strings
    # A tuned model has learnt its task, so there a docstring is only for people to read.
    docstring = None if tuned_folder(options.get("model")) else inspect.getdoc(function)
    instructions = filter(None, (docstring, options.get("instructions")))
    settings: Options = {**options, "instructions": "\n".join(instructions) or None}

    @functools.cache
    def extractor() -> Extractor[Any]:
        return Extractor(_return_type(function, names) if schema is None else schema, **settings)

    with suppress(_Undefined):
        extractor()
    kind = AsyncExtractingFunction if inspect.iscoroutinefunction(function) else ExtractingFunction
    return kind(function, extractor, schema)


def _return_type(function: Callable[..., Any], names: dict[str, Any]) -> object:
    annotation = function.__annotations__.get("return")
    if annotation in (None, "None"):
        raise SchemaError(
            f"{function.__qualname__} has no return type to use as the schema. Annotate it, as in "
            f"`def {function.__name__}(text: str) -> Hero`, or write @extract(Hero)."
        )
    # Only this annotation is resolved: the others may name imports made for type checkers.
    holder = SimpleNamespace(__annotations__={"return": annotation})
    try:
        scope = inspect.unwrap(function).__globals__
        return get_type_hints(holder, scope, dict(names), include_extras=True)["return"]
    except NameError as error:
        raise _Undefined(
            f"The return type of {function.__qualname__} cannot be resolved: {error}. Define or "
            "import it at run time."
        ) from None
