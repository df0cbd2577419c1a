"""lxml's parser, held to the limits. It expands no entity, and loads nothing that a file names."""

from __future__ import annotations

import re
from typing import Any, TypeAlias

from structgen.documents.io import limits

Element: TypeAlias = Any  # of lxml

# Its encoding has been dealt with, and the parser would refuse the blank lines that often precede.
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
_PLACE = re.compile(r",? line \d+, column \d+$")


class Malformed(Exception):
    fix = "Correct it or export it again"


class HasEntities(Exception):
    fix = "Expand them with `xmllint --noent --dropdtd` if you trust it"


def parse(markup: str, place: str) -> Element:
    from lxml import etree

    if markup.count("<") + markup.count("=") > limits.MAX_TAGS:
        raise limits.too_many(place, limits.MAX_TAGS, "tags and attributes")
    markup = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), markup)
    parser: Any = etree.XMLParser(
        resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        root: Element = etree.fromstring(markup.encode(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise limits.too_deep(place, limits.MAX_NESTING) from None
        reason = " ".join(_PLACE.sub("", error.msg).split())
        cause = f"{place} is not well-formed XML at line {error.lineno} ({reason:.200})"
        raise Malformed(cause) from None
    for warning in parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        raise HasEntities(f"{place} uses entities of another file, as at line {warning.line}")
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        raise HasEntities(f"{place} declares entities in its DOCTYPE")
    return root
