"""Selectors of tags, classes, ids and attributes, which need no knowledge of what comes later."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_NAME = r"(?:[\w-]|\\.)++"
_PIECE = re.compile(
    rf"\s*+(?P<combinator>[>+~])\s*+|(?P<space>\s++)|(?P<key>[.#]?{_NAME})|\*"
    rf"""|\[(?P<attribute>[\w-]++)(?:(?P<test>[*^]?)=["']?(?P<value>[^]"']*+)["']?)?]"""
    # A rule for all but the last of some siblings parts them, and the last needs no parting.
    r"|:not\((?::(?:first|last)-(?:child|of-type)|\[hidden])\)|::?(?P<added>before|after)\b"
)
_LONGEST = 1000


class Step(NamedTuple):
    """What one element of a selector must be."""

    combinator: str  # how it stands to the step before: " ", ">", "+" or "~"; "" for the first
    keys: list[str]  # as `keys_of` spells them
    attributes: list[tuple[str, re.Pattern[str]]]

    def fits(self, keys: set[str], attributes: Mapping[str, str]) -> bool:
        return keys.issuperset(self.keys) and all(
            name in attributes and value.search(attributes[name]) for name, value in self.attributes
        )


class Selector(NamedTuple):
    steps: list[Step]
    adds_content: bool  # it is for `::before` or `::after`

    @property
    def specificity(self) -> tuple[int, int, int]:
        signs = [key[0] for step in self.steps for key in step.keys]
        ids, classes = signs.count("#"), signs.count(".")
        attributes = sum(len(step.attributes) for step in self.steps)
        return ids, classes + attributes, len(signs) - ids - classes


def keys_of(tag: str, attributes: Mapping[str, str]) -> set[str]:
    keys = {"*", tag, *(f".{name}" for name in attributes.get("class", "").split())}
    return keys | {f"#{attributes['id']}"} if "id" in attributes else keys


def selectors(text: str) -> Iterator[Selector]:
    """Those of a list that can be followed. Others, such as `a:hover`, are left out."""
    for each in re.findall(r"(?:[^,(]|\([^)]*+\)?)+", text):
        if len(each) < _LONGEST and each.strip() and not _PIECE.sub("", each):
            yield _selector(each.strip())


def _selector(text: str) -> Selector:
    steps, adds_content = [Step("", [], [])], False
    for piece in _PIECE.finditer(text):
        if piece["combinator"] or piece["space"]:
            steps.append(Step(piece["combinator"] or " ", [], []))
        elif key := piece["key"]:
            steps[-1].keys.append(key.replace("\\", "") if key[0] in ".#" else key.lower())
        elif name := piece["attribute"]:
            shape = {None: "{}", "*": "{}", "^": "^{}", "": r"^{}\Z"}[piece["test"]]
            value = re.compile(shape.format(re.escape(piece["value"] or "")))
            steps[-1].attributes.append((name.lower(), value))
        adds_content |= bool(piece["added"])
    return Selector(steps, adds_content)
