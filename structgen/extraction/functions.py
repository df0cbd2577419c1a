"""What `@extract` makes of a function: still that function to look at, an extractor to call."""

from __future__ import annotations

import copy
import functools
import inspect
import json
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from contextlib import aclosing
from itertools import zip_longest
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from structgen.documents import Document
from structgen.errors import InputError
from structgen.extraction.extractor import Extractor, unwrap
from structgen.extraction.result import Result
from structgen.extraction.texts import check_many
from structgen.filters import Filter

P = ParamSpec("P")
Q = ParamSpec("Q")
T = TypeVar("T")


class _Function(Generic[T]):
    __name__: str
    __qualname__: str

    def __init__(
        self,
        function: Callable[..., Any],
        extractor: Callable[[], Extractor[T]],
        schema: object = None,
    ) -> None:
        """With a `schema`, the function's body builds the text. Without one, its arguments do."""
        functools.update_wrapper(self, function)  # type: ignore[arg-type]
        # With these, `inspect` takes the object for a function, and an async one for async.
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(self, name, getattr(function, name))
        self._function = function
        self._extractor = extractor
        self._runs_body = schema is not None
        self._instance: tuple[object, ...] = ()
        self._signature = self.__signature__ = inspect.signature(function)
        if self._runs_body:
            self.__signature__ = self._signature.replace(return_annotation=schema)
            self.__annotations__ = {**function.__annotations__, "return": schema}

    @property
    def filters(self) -> tuple[Filter, ...]:
        return self._extractor().filters

    def __repr__(self) -> str:
        return f"<extracting function {self.__qualname__}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return (getattr, (*self._instance, self.__name__)) if self._instance else self.__qualname__

    def _bind(self, instance: object) -> Any:
        if instance is None:
            return self
        bound = object.__new__(type(self))
        bound.__dict__ = copy.copy(self.__dict__)
        bound._instance = (instance,)
        rest = list(self.__signature__.parameters.values())[1:]
        bound.__signature__ = self.__signature__.replace(parameters=rest)
        return bound

    def _text(self, *args: Any, **kwargs: Any) -> Any:
        """The document for one call; for an async body, an awaitable of it."""
        if self._runs_body:
            return self._function(*self._instance, *args, **kwargs)
        call = self._signature.bind(*self._instance, *args, **kwargs)
        call.apply_defaults()
        given = dict(call.arguments)
        if self._instance or next(iter(given), None) in ("self", "cls"):
            del given[next(iter(given))]
        if len(given) == 1:
            (only,) = given.values()
            is_missing = only is None or only != only  # a data frame's empty cell is NaN
            return only if is_missing is True or isinstance(only, Document | bytes) else _show(only)
        return "\n".join(f"{name}: {_show(value)}" for name, value in given.items())

    def _calls(self, columns: tuple[Iterable[Any], ...]) -> Iterable[tuple[Any, ...]]:
        if not columns:
            raise InputError("map got no texts. Pass one iterable for each parameter.")
        for column in columns:
            check_many(column)
        return _rows(columns)


class ExtractingFunction(_Function[T], Generic[P, T]):
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return unwrap(self.run(*args, **kwargs))

    def run(self, *args: P.args, **kwargs: P.kwargs) -> Result[T]:
        return self._extractor().run(self._text(*args, **kwargs))

    def map(self, *columns: Iterable[Any]) -> Generator[Result[T], None, None]:
        """One iterable for each parameter, as with the built-in `map`."""
        return self._extractor().map(self._text(*call) for call in self._calls(columns))

    def stream(self, *args: P.args, **kwargs: P.kwargs) -> Generator[Any, None, None]:
        return self._extractor().stream(self._text(*args, **kwargs))

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(
        self: ExtractingFunction[Concatenate[Any, Q], T], instance: object, owner: type, /
    ) -> ExtractingFunction[Q, T]: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any:
        return self._bind(instance)


class AsyncExtractingFunction(_Function[T], Generic[P, T]):
    async def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return unwrap(await self.run(*args, **kwargs))

    async def run(self, *args: P.args, **kwargs: P.kwargs) -> Result[T]:
        return await self._extractor().arun(await self._atext(*args, **kwargs))

    def map(self, *columns: Iterable[Any]) -> AsyncGenerator[Result[T], None]:
        calls = self._calls(columns)

        async def texts() -> AsyncGenerator[Any, None]:
            for call in calls:
                yield await self._atext(*call)

        return self._extractor().amap(texts())

    async def stream(self, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[Any, None]:
        async with aclosing(self._extractor().astream(await self._atext(*args, **kwargs))) as each:
            async for value in each:
                yield value

    async def _atext(self, *args: Any, **kwargs: Any) -> Any:
        text = self._text(*args, **kwargs)
        return await text if self._runs_body else text

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(
        self: AsyncExtractingFunction[Concatenate[Any, Q], T], instance: object, owner: type, /
    ) -> AsyncExtractingFunction[Q, T]: ...
    def __get__(self, instance: object, owner: type | None = None, /) -> Any:
        return self._bind(instance)


def _rows(columns: tuple[Iterable[Any], ...]) -> Generator[tuple[Any, ...], None, None]:
    missing = object()
    for index, row in enumerate(zip_longest(*columns, fillvalue=missing)):
        if any(cell is missing for cell in row):
            raise InputError(
                f"One of map's iterables ends after {index} items, and another goes on. Give "
                "them the same length."
            )
        yield row


def _show(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Document):
        if value.error is not None:
            raise InputError(value.error)
        return value.text
    from pydantic_core import to_jsonable_python

    data = to_jsonable_python(value, fallback=str)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
