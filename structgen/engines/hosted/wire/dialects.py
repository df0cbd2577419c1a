"""Which parts of JSON Schema each kind of server takes. The rest is checked afterwards."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The defaults are what every known server takes, though not all enforce it."""

    strict: bool = False  # the root is an object, and an absent property is written as null
    reorders: bool = False  # it moves optional properties behind the required ones
    limits: bool = True  # patterns, counts and bounds, as opposed to bare structure
    string_lengths: bool = True
    float_bounds: bool = True
    multiples: bool = False
    tuples: bool = False
    formats: frozenset[str] = frozenset()  # for strings whose pattern is too long to send
    escaped_patterns: bool = False  # a pattern is matched against the JSON text, escapes and all
    quotes: bool = False  # it takes a long pattern, and a new one for each request is cheap
    largest_count: int = 1999  # llama.cpp cannot repeat a rule more often


GENERIC = Dialect()
BARE = Dialect(limits=False)
# Ollama converts schemas with llama.cpp's code.
OLLAMA = Dialect(reorders=True, float_bounds=False, tuples=True, escaped_patterns=True)
LLAMA_SERVER = replace(OLLAMA, quotes=True)
XGRAMMAR = Dialect(tuples=True, formats=frozenset({"email", "hostname", "ipv6", "uri"}))
LMDEPLOY = XGRAMMAR
OPENAI = Dialect(
    strict=True,
    string_lengths=False,
    multiples=True,
    formats=frozenset({"date", "date-time", "duration", "email", "hostname", "ipv6", "time"}),
)


def bare(dialect: Dialect) -> Dialect:
    """For a server that has refused the limits of a schema."""
    return replace(BARE, strict=dialect.strict, reorders=dialect.reorders)
