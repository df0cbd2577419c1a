"""Everything that structgen knows about Pydantic beyond its public interface.

A core schema is public, but two things in it are not: the names of Pydantic's own validator
functions, which alone tell an e-mail address from any other string, and the `pydantic_js_*` keys
of its metadata. Nor is the way to give a model its private attributes without running its
`model_post_init`. pyproject.toml admits only the releases that this module was tested with.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

# A core schema as a plain mapping, because its kinds and keys differ between Pydantic's releases.
Core: TypeAlias = Mapping[str, Any]

_FORMATS = {
    "EmailStr._validate": "email",
    "NameEmail._validate": "name-email",
    "IPvAnyAddress._validate": "ipvanyaddress",
    "IPvAnyInterface._validate": "ipvanyinterface",
    "IPvAnyNetwork._validate": "ipvanynetwork",
    "PaymentCardNumber.validate": "card-number",
    "ByteSize._validate": "byte-size",
    "path_validator": "path",
    "fraction_validator": "fraction",
    **{f"pattern_{kind}_validator": "regex" for kind in ("either", "str", "bytes")},
    **{
        name: f"ipv{version}{kind}"
        for version in (4, 6)
        for kind in ("address", "interface", "network")
        for name in (f"ip_v{version}_{kind}_validator", f"IPv{version}{kind.title()}")
    },
}
# These functions refuse nothing that the shape of their inner schema admits.
_HARMLESS = {
    "SecretStr",
    "SecretBytes",
    "wrap_val",
    "defaultdict_validator",
    "deque_validator",
    "forbid_inf_nan_check",
    "_apply_constraint_with_incompatibility_info",
}
_LIMITS = {"gt", "ge", "lt", "le", "multiple_of", "max_digits", "decimal_places"}
_LIMITS |= {"min_length", "max_length"}


def json_keywords(schema: Core) -> dict[str, Any]:
    """The keywords, such as `description`, that annotations add to this part's JSON Schema."""
    return dict((schema.get("metadata") or {}).get("pydantic_js_updates", {}))


def with_json_keyword(schema: Core, keyword: str, value: object) -> Core:
    keywords = json_keywords(schema) | {keyword: value}
    return {**schema, "metadata": {**schema.get("metadata", {}), "pydantic_js_updates": keywords}}


def json_keywords_with_extra(schema: Core) -> dict[str, Any]:
    """The same as `json_keywords`, after `json_schema_extra` has been applied."""
    keywords = json_keywords(schema)
    extra = (schema.get("metadata") or {}).get("pydantic_js_extra")
    if isinstance(extra, dict):
        keywords |= extra
    elif extra is not None:
        with suppress(Exception):  # it may expect keywords that only the finished schema has
            extra(keywords)
    return keywords


def has_json_schema_hook(schema: Core) -> bool:
    """Whether `WithJsonSchema` or `__get_pydantic_json_schema__` supplies its JSON Schema."""
    metadata = schema.get("metadata") or {}
    return any(map(metadata.get, ("pydantic_js_functions", "pydantic_js_annotation_functions")))


def imports_a_name(schema: Core) -> bool:
    return _own_name(schema) == "import_string"


def is_time_zone(schema: Core) -> bool:
    return _own_name(schema) == "validate_str_is_valid_iana_tz"


def _own_name(schema: Core) -> str | None:
    """The function's name if it comes from Pydantic or `ipaddress`; None for anyone else's."""
    function = _function(schema)
    function = function.func if isinstance(function, partial) else function
    if str(getattr(function, "__module__", "")).partition(".")[0] not in ("pydantic", "ipaddress"):
        return None
    return str(getattr(function, "__qualname__", "")).rpartition("<locals>.")[2]


def limits_of(schema: Core) -> dict[str, Any]:
    """The constraints that Pydantic could not put on the inner schema, and checks after it."""
    function = _function(schema)
    if not isinstance(function, partial) or _own_name(schema) is None:
        return {}
    return {name: value for name, value in function.keywords.items() if name in _LIMITS}


def format_of(schema: Core) -> str | None:
    name = _own_name(schema)
    if name in ("EncodedStr.decode_str", "EncodedBytes.decode"):
        encoding = _function(schema).__self__.encoder.get_json_format()
        if encoding not in ("base64", "base64url"):
            return None
        return f"{encoding}-ascii" if name == "EncodedStr.decode_str" else str(encoding)
    found = _FORMATS.get(name or "")
    return found and found.removesuffix("address" if "any" not in found else "")


def is_understood(schema: Core) -> bool:
    """Whether the function accepts everything that the shape read from it admits."""
    if found := format_of(schema):
        return found != "card-number"  # its check digit
    return _own_name(schema) in _HARMLESS or bool(limits_of(schema))


def set_private_defaults(model: Any) -> None:
    from pydantic._internal._model_construction import init_private_attributes

    if model.__private_attributes__:
        init_private_attributes(model, None)


def _function(schema: Core) -> Any:
    return schema["function"]["function"]
