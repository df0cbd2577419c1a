"""The few properties of CSS that say which words stand apart, from attributes and style sheets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2  # type: ignore[import-untyped, unused-ignore]

from structgen.documents.formats.html.markers import KINDS

SIDES = tuple(f"{name}-{side}" for name in ("margin", "padding") for side in ("left", "right"))

_KEYWORDS = ("display", "float", "position", "vertical-align", "flex-direction")
_WANTED = re.compile("|".join((*_KEYWORDS, "margin", "padding", "list-style", "content")), re.I)
_SHEET = re.compile(
    r"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)|<style\b([^<>]*+)>(.*?)(?:</style|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_MEDIA = re.compile(r"""media\s*=\s*("[^"]*|'[^']*|\S*)""", re.IGNORECASE)
_NOT_A_WIDE_SCREEN = re.compile(r"print|speech|\bnot\b|max-|width\s*<", re.IGNORECASE)
_EMBEDDED = re.compile(r"base64,[\w+/=]+")  # fonts and pictures are most of some sheets
_SIDE = re.compile("(margin|padding)(?:-(left|right|inline|inline-start|inline-end))?")
_PIXELS = {"px": 1, "pt": 1.33, "mm": 3.8, "cm": 38, "in": 96, "ex": 8, "ch": 8}
_FONT_PIXELS = 16
_NARROWEST_SPACE = 3  # pixels; less is only a highlight's edge
_LONGEST_ATTRIBUTE = 2**14
_DEEPEST_GROUP = 8


class Declaration(NamedTuple):
    name: str
    value: str  # for a side, only whether it has room: "wide" or ""
    is_important: bool


def style_sheets(markup: str) -> str:
    """All at once, since a sheet also styles what stands before it."""
    found = _SHEET.findall(markup) if re.search("(?i)<style", markup) else []
    sheets = (sheet for tag, sheet in found if all(map(_is_for_screens, _MEDIA.findall(tag))))
    return _EMBEDDED.sub("", "\n".join(sheets))


def rules(sheet: str) -> Iterator[tuple[str, tuple[Declaration, ...]]]:
    """Each rule's selectors, and what it declares."""
    return _rules(tinycss2.parse_stylesheet(sheet, skip_comments=True), 0)


@lru_cache(maxsize=1024)
def declarations(attribute: str) -> tuple[Declaration, ...]:
    if not _WANTED.search(attribute):
        return ()
    return tuple(_declarations(_EMBEDDED.sub("", attribute)[:_LONGEST_ATTRIBUTE]))


def _rules(nodes: Iterable[Any], depth: int) -> Iterator[tuple[str, tuple[Declaration, ...]]]:
    for node in nodes:
        if node.type not in ("qualified-rule", "at-rule") or not node.content:
            continue
        with suppress(RecursionError):  # no browser would follow such a rule either
            prelude = tinycss2.serialize(node.prelude)
            if node.type == "qualified-rule":
                if declared := tuple(_declarations(node.content)):
                    yield prelude, declared
            elif depth < _DEEPEST_GROUP and (
                node.lower_at_keyword in ("layer", "supports")
                or (node.lower_at_keyword == "media" and _is_for_screens(prelude))
            ):
                yield from _rules(tinycss2.parse_rule_list(node.content), depth + 1)


def _is_for_screens(media: str) -> bool:
    return not all(map(_NOT_A_WIDE_SCREEN.search, media.split(",")))


def _declarations(block: object) -> Iterator[Declaration]:
    for node in tinycss2.parse_blocks_contents(block):
        if node.type == "declaration":
            tokens = [each for each in node.value if each.type not in ("whitespace", "comment")]
            for name, value in _longhands(node.lower_name, tokens) if tokens else ():
                yield Declaration(name, value, node.important)


def _longhands(name: str, tokens: list[Any]) -> Iterator[tuple[str, str]]:
    words = [token.lower_value for token in tokens if token.type == "ident"]
    if name in _KEYWORDS:
        yield name, "-".join(words)  # "inline flex" is "inline-flex"
    elif name in ("list-style", "list-style-type"):
        yield from (("list-style-type", word) for word in words if word in KINDS)
    elif name == "content":
        if any(
            token.type == "string" and re.search(r"[\s,;:|·•]", token.value) for token in tokens
        ):
            yield name, "wide"
    elif side := _SIDE.fullmatch(name):
        wide = ["wide" * _is_wide(token) for token in tokens]
        if side[2] is None:  # top, right, bottom, left
            wide = (wide[3:4] or wide[1:2] or wide[:1]) + wide[1:2]
        if side[2] not in ("right", "inline-end"):
            yield f"{side[1]}-left", wide[0]
        if side[2] not in ("left", "inline-start"):
            yield f"{side[1]}-right", wide[-1]


def _is_wide(token: Any) -> bool:
    if token.type == "dimension":
        return bool(token.value * _PIXELS.get(token.lower_unit, _FONT_PIXELS) >= _NARROWEST_SPACE)
    return bool(token.type == "function" or (token.type == "percentage" and token.value > 0))
