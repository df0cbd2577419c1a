"""`Quote`: a string that must stand verbatim in the document."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from structgen.schemas.pydantic_internals import with_json_keyword

QUOTE_KEYWORD = "x-quote"


@dataclass(frozen=True)
class Verbatim:
    """Adds `x-quote` but keeps the plain string schema, so that `Field` constraints still apply."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        return with_json_keyword(handler(source), QUOTE_KEYWORD, True)


Quote: TypeAlias = Annotated[str, Verbatim()]
