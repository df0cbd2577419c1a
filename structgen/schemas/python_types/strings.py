"""Strings, bytes, and the types that JSON writes in a format of their own."""

from __future__ import annotations

import re
from dataclasses import replace

from structgen.errors import SchemaError
from structgen.schemas.formats import format_pattern, url_pattern
from structgen.schemas.formats.compose import row
from structgen.schemas.pydantic_internals import Core
from structgen.schemas.python_types.place import Place
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.tree import (
    ANY_CHAR,
    ANYTHING,
    Regex,
    both,
    chars,
    concat,
    either,
    negate,
    repeat,
)
from structgen.schemas.shape import Shape, String, Union

CONSTRAINTS = ("pattern", "strip_whitespace", "to_lower", "to_upper", "ascii_only")

_ASCII = repeat(chars([(0, 0x7F)]))
_SPACE = r"[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x", re.ASCII: "a"}
_REAL = r"(0|[1-9][0-9]{0,15})(\.[0-9]{1,17})?"
_NORMAL_URL = r"[^:]+://([a-z0-9-]+\.)*[a-z][a-z0-9-]*(:[0-9]+)?/[A-Za-z0-9._~/?#%&=+,;:@!$*()-]*"
_OWN_FORMATS = {
    "fraction": f"-?({_REAL}|[0-9]{{1,18}}/[1-9][0-9]{{0,17}})",
    "complex": f"-?{_REAL}(j|[+-]{_REAL}j)?",
    "card-number": "[0-9]*",
    "byte-size": f"{_REAL} ?([bB]|[kKMGTPE]i?B)?",
    "path": r"[^\x00]*",
}


def read_string(schema: Core, place: Place) -> Shape:
    defaults = {key.removeprefix("str_"): v for key, v in place.config.items() if key[:4] == "str_"}
    schema = {**defaults, **schema}
    least, most = place.lengths(schema)
    sources = place.stated(schema, "pattern")
    parts = [_pattern(source, place) for source in sources]
    hints = [getattr(source, "pattern", source) for source in sources]
    if place.format:
        parts.append(named(place.format))
    if any(place.stated(schema, "ascii_only")):
        parts.append(_ASCII)

    # Pydantic strips and recases a string before checking it, so admit only what that keeps as is.
    if any(place.stated(schema, "strip_whitespace")) and (least or parts or place.counted):
        parts.append(negate(either(row(_SPACE, ANYTHING), row(ANYTHING, _SPACE))))
    if place.counted or (place.limits and sources):
        if any(place.stated(schema, "to_lower")):
            parts.append(row(r"[^\p{Lu}\p{Lt}]*"))
        elif any(place.stated(schema, "to_upper")):
            parts.append(row(r"[^\p{Ll}\p{Lt}]*"))

    hint = place.format or " and ".join(hints) or None
    return String(least, most, both(*parts) if parts else None, place.quote, hint)


def read_bytes(schema: Core, place: Place) -> Shape:
    least, most = place.lengths(schema)
    encoding = place.format or place.config.get("val_json_bytes", "utf8")
    if encoding == "hex":
        return String(pattern=repeat(row("[0-9a-f]{2}"), least, most), hint="hex")
    if encoding != "utf8":
        symbols = "+/" if place.format == "base64" else "_-"
        return String(pattern=_base64(symbols, least, most), hint=encoding)
    if most is None:
        return String(least, quote=place.quote)
    # The limit counts bytes, and a character has up to four.
    widths = {1: 0x7F, 2: 0x7FF, 3: 0xFFFF, 4: 0x10FFFF}
    return Union(
        tuple(
            String(least, most // width, repeat(chars([(0, last)])), place.quote)
            for width, last in widths.items()
            if least <= most // width
        )
    )


def read_url(schema: Core, place: Place) -> Shape:
    pattern = url_pattern(
        schema.get("allowed_schemes"),
        host_required=bool(schema.get("host_required")) or schema["type"] == "multi-host-url",
        strict=bool(schema.get("strict", place.config.get("strict"))),
    )
    least, most = place.lengths(schema)
    if place.limits:
        # These limits count the URL once it is normalised, so it must not grow in the process.
        pattern = both(pattern, row(_NORMAL_URL))
        place.findings.may_refuse |= least > 0
    elif most is not None:
        # A URL's own limit counts bytes, and a character has up to four.
        pattern = both(pattern, either(_ASCII, repeat(ANY_CHAR, 0, most // 4)))
    return String(least, most, pattern, place.quote, "url")


def read_uuid(schema: Core, place: Place) -> Shape:
    return formatted(f"uuid{schema.get('version') or ''}", place)


def read_named(schema: Core, place: Place) -> Shape:
    """A kind whose strings have the format of the same name."""
    if any(schema.get(bound) is not None for bound in ("gt", "ge", "lt", "le")):
        raise place.error(f"bounds on a {schema['type']} cannot be enforced", "Use a Decimal")
    return formatted(schema["type"], place)


def formatted(name: str, place: Place) -> Shape:
    return read_string({}, replace(place, format=name, config={}))


def named(name: str) -> Regex:
    return format_pattern(name) or row(_OWN_FORMATS[name])


def _pattern(source: str | re.Pattern[str], place: Place) -> Regex:
    if not isinstance(source, str):
        flags = "".join(letter for flag, letter in _FLAGS.items() if source.flags & flag)
        source = f"(?{flags}){source.pattern}" if flags else source.pattern
    try:
        parsed = parse_pattern(source)
    except SchemaError as error:
        raise SchemaError(f"{place.path}: {error}") from None
    place.findings.may_refuse |= not parsed.exact
    return parsed.regex


def _base64(symbols: str, least: int, most: int | None) -> Regex:
    """Three bytes to a group. The spare bits of a last, padded group must be zero."""
    digit = f"[A-Za-z0-9{symbols}]"
    endings = ("", f"{digit}[AQgw]==", f"{digit}{{2}}[AEIMQUYcgkosw048]=")
    options = []
    for rest, ending in enumerate(endings):
        fewest = max(0, -((rest - least) // 3))
        groups = repeat(row(f"{digit}{{4}}"), fewest, None if most is None else (most - rest) // 3)
        options.append(concat(groups, row(ending)))
    return either(*options)
