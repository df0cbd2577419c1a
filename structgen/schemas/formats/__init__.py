"""String formats as patterns that admit only what Pydantic and jsonschema both accept."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from structgen.schemas.formats import addresses, texts, times, urls
from structgen.schemas.formats.compose import row
from structgen.schemas.formats.urls import url_pattern
from structgen.schemas.regex.tree import Regex, either

__all__ = ["FORMATS", "format_pattern", "url_pattern"]

_BUILDERS: dict[str, Callable[[], Regex]] = {
    # JSON Schema's formats.
    "date": times.date,
    "time": partial(times.time, times.OFFSET, rfc=True),
    "date-time": partial(times.date_time, times.OFFSET, rfc=True),
    "duration": times.duration,
    "email": addresses.email,
    "idn-email": addresses.email,
    "hostname": addresses.hostname,
    "idn-hostname": addresses.idn_hostname,
    "ipv4": addresses.ipv4,
    "ipv6": addresses.ipv6,
    "uri": partial(urls.uri, unicode=False),
    "uri-reference": partial(urls.uri_reference, unicode=False),
    "iri": partial(urls.uri, unicode=True),
    "iri-reference": partial(urls.uri_reference, unicode=True),
    "uri-template": urls.uri_template,
    "uuid": texts.uuid,
    "json-pointer": partial(row, texts.JSON_POINTER),
    "relative-json-pointer": partial(row, texts.RELATIVE_JSON_POINTER),
    "regex": texts.regex,
    # The formats in Pydantic's JSON Schemas.
    **{f"uuid{version}": partial(texts.uuid, version) for version in range(1, 9)},
    "name-email": addresses.name_email,
    "multi-host-uri": partial(urls.uri, unicode=False),
    "ipv4interface": lambda: addresses.interface(addresses.ipv4(), 32),
    "ipv6interface": lambda: addresses.interface(addresses.ipv6(), 128),
    "ipv4network": addresses.ipv4_network,
    "ipv6network": addresses.ipv6_network,
    "ipvanyaddress": lambda: _any_version(""),
    "ipvanyinterface": lambda: _any_version("interface"),
    "ipvanynetwork": lambda: _any_version("network"),
    "base64": partial(texts.base64, "+/"),
    "base64url": partial(texts.base64, "-_"),
    # Pydantic's types that have no format of their own.
    "any-time": partial(times.time, times.ANY_OFFSET),
    "naive-time": partial(times.time, ""),
    "aware-time": partial(times.time, times.OFFSET),
    "any-date-time": partial(times.date_time, times.ANY_OFFSET),
    "naive-date-time": partial(times.date_time, ""),
    "aware-date-time": partial(times.date_time, times.OFFSET),
    "timedelta": lambda: row("-?", times.duration()),
    "url": url_pattern,
    "http-url": partial(url_pattern, ("http", "https")),
    "base64-ascii": partial(texts.base64, "+/", ascii_only=True),
    "base64url-ascii": partial(texts.base64, "-_", ascii_only=True),
    "hex-bytes": partial(row, "([0-9a-fA-F]{2})*"),
}
FORMATS = tuple(_BUILDERS)


def format_pattern(name: str) -> Regex | None:
    """The whole strings of a format, or None if the name is unknown."""
    return _built(name) if name in _BUILDERS else None


@cache
def _built(name: str) -> Regex:
    return _BUILDERS[name]()


def _any_version(kind: str) -> Regex:
    return either(_built(f"ipv4{kind}"), _built(f"ipv6{kind}"))
