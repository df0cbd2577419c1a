"""URIs that both RFC 3986 validators and browsers' URL parsers accept, and Pydantic's URLs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from structgen.schemas.formats.addresses import ipv4, ipv6, top_level_domain, unicode_label
from structgen.schemas.formats.compose import row
from structgen.schemas.numbers.digits import whole_between
from structgen.schemas.regex.tree import (
    EMPTY,
    NOTHING,
    Regex,
    both,
    either,
    literal,
    negate,
    optional,
    repeat,
)

_PLAIN = "a-zA-Z0-9._~!$&'()*+,;=\\-"
_UNICODE = "\xa1-\u167f\u1681-\u1fff\u2010-\u2027\u2030-\u205e\u2070-\u2fff\u3001-\ud7ff"
_UNICODE += "\uf900-\ufdcf\uff01-\uffef\U00010000-\U0001fffd\U00020000-\U0002fffd"
_TOLERATED = "\\[\\]|{}^"  # no RFC allows them, but they are common in queries
_SCHEME = "[a-zA-Z][a-zA-Z0-9+.-]{0,63}"
_NEEDS_HOST = "(?i)https?|wss?|ftp"
_FILE = "(?i)file"


def url_pattern(
    schemes: Iterable[str] | None = None, *, host_required: bool = False, strict: bool = False
) -> Regex:
    """A Pydantic URL with one of these schemes. In strict mode it refuses credentials."""
    scheme = row(_SCHEME) if schemes is None else either(*map(literal, schemes))
    return _absolute(scheme, True, host_required, not strict, "" if strict else _TOLERATED)


def uri(*, unicode: bool) -> Regex:
    return _absolute(row(_SCHEME), unicode, False, True, "")


def uri_reference(*, unicode: bool) -> Regex:
    letters = _UNICODE * unicode
    # A colon in the first segment would read as the end of a scheme.
    relative = row(repeat(_character(letters + "@"), 1), _path(letters))
    rooted = row("/", optional(_rootless(letters)))
    network = row("//", _authority(unicode, credentials=True), _path(letters))
    path = either(EMPTY, relative, rooted, network)
    return either(uri(unicode=unicode), row(path, _query_and_fragment(letters)))


def uri_template() -> Regex:
    variable = r"[a-zA-Z0-9_]+(\.[a-zA-Z0-9_]+)*(\*|:[1-9][0-9]{0,2})?"
    expression = row(r"\{[+#./;?&]?", variable, repeat(row(",", variable)), r"\}")
    return repeat(either(row(r"[a-zA-Z0-9._~!$&()*+,;=:/?#@\[\]-]|%[0-9a-fA-F]{2}"), expression))


@cache
def _absolute(
    scheme: Regex, unicode: bool, host_required: bool, credentials: bool, tolerated: str
) -> Regex:
    letters = _UNICODE * unicode
    path = _path(letters)
    file, needs_host = row(_FILE), row(_NEEDS_HOST)
    options = [row(both(scheme, negate(file)), "://", _authority(unicode, credentials), path)]
    if not host_required:
        hostless = either(row("/?", _rootless(letters)), row("///", _rootless(letters)))
        options.append(row(both(scheme, negate(either(file, needs_host))), ":", hostless))
        options.append(row(both(scheme, file), "://(localhost)?/", optional(_rootless(letters))))
    return row(either(*options), _query_and_fragment(letters + tolerated))


@cache
def _authority(unicode: bool, credentials: bool) -> Regex:
    # Whether the rest of an `xn--` label is valid Punycode is more than a pattern can tell.
    label = both(row("[a-zA-Z0-9_][a-zA-Z0-9_-]{0,62}"), negate(row("(?is)xn--.*")))
    last = both(label, row("(?s)[a-zA-Z].*"))
    if unicode:
        label, last = either(label, unicode_label()), either(last, top_level_domain(unicode=True))
    host = either(row(repeat(row(label, r"\.")), last), ipv4(), row(r"\[", ipv6(), r"\]"))
    user = row(repeat(_character(""), 1), optional(row(":", repeat(_character("")))), "@")
    port = optional(row(":", whole_between(0, 65535)))
    return row(optional(user if credentials else NOTHING), host, port)


def _character(extra: str) -> Regex:
    return row(f"[{_PLAIN}{extra}]|%[0-9a-fA-F]{{2}}")


def _path(letters: str) -> Regex:
    return optional(row("/", repeat(_character(letters + ":@/"))))


def _rootless(letters: str) -> Regex:
    return row(_character(letters + ":@"), repeat(_character(letters + ":@/")))


def _query_and_fragment(letters: str) -> Regex:
    text = repeat(_character(letters + ":@/?"))
    return row(optional(row(r"\?", text)), optional(row("#", text)))
