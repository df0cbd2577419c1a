"""The validator functions that are Pydantic's own, whose meaning a shape can state."""

from __future__ import annotations

from functools import partial
from typing import Any

from structgen.schemas.python_types.place import Core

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


def own_name(schema: Core) -> str | None:
    """The function's name if it comes from Pydantic or `ipaddress`; None for anyone else's."""
    function = _function(schema)
    function = function.func if isinstance(function, partial) else function
    if str(getattr(function, "__module__", "")).partition(".")[0] not in ("pydantic", "ipaddress"):
        return None
    return str(getattr(function, "__qualname__", "")).rpartition("<locals>.")[2]


def limits_of(schema: Core) -> dict[str, Any]:
    """The constraints that Pydantic could not put on the inner schema, and checks after it."""
    function = _function(schema)
    if not isinstance(function, partial) or own_name(schema) is None:
        return {}
    return {name: value for name, value in function.keywords.items() if name in _LIMITS}


def format_of(schema: Core) -> str | None:
    name = own_name(schema)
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
    return own_name(schema) in _HARMLESS or bool(limits_of(schema))


def _function(schema: Core) -> Any:
    return schema["function"]["function"]
