"""`Quote`: a string that must stand verbatim in the document."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

QUOTE_KEYWORD = "x-quote"


@dataclass(frozen=True)
class Verbatim:
    """Marks the schema and leaves it a plain string's, so `Field` constraints apply directly."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        schema = handler(source)
        metadata = schema.get("metadata", {})
        keywords = {**metadata.get("pydantic_js_updates", {}), QUOTE_KEYWORD: True}
        return {**schema, "metadata": {**metadata, "pydantic_js_updates": keywords}}


Quote: TypeAlias = Annotated[str, Verbatim()]
