"""The one call of jsonschema that is not in its public interface.

pyproject.toml admits only the releases that it was tested with.
"""

from __future__ import annotations

from typing import Any

from structgen.schemas.shape import Json


def subschema_accepts(validator: Any, resolver: Any, value: Json, subschema: object) -> bool:
    """The public `evolve` would resolve a `$ref` from the root, and not from the nearest `$id`."""
    return next(validator.descend(value, subschema, resolver=resolver), None) is None
