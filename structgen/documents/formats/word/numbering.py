"""The numbers of clauses and list items, which a Word file does not hold but only describes."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import islice

from structgen.documents.formats.numerals import whole_number
from structgen.documents.formats.word.number_styles import IN_A_LANGUAGE, number_style
from structgen.documents.formats.word.package import Element, attribute, child, is_on, setting

_LEVELS = 9
_PLACEHOLDER = re.compile("%([1-9])")
_LONGEST_PATTERN = 100
_LONGEST_STYLE_CHAIN = 20


def _by(key: str, parent: Element | None, name: str) -> dict[str | None, Element]:
    found = () if parent is None else parent.iterchildren(f"{{*}}{name}")
    most = _LEVELS if key == "ilvl" else None  # levels are read for every paragraph: bound that
    return {attribute(each, key): each for each in islice(found, most)}


def _format(level: Element | None) -> str:
    """Newer formats stand in a wrapper, before the one that older programs show in their place."""
    found = child(level, "numFmt")
    if found is None:
        found = child(level, "AlternateContent", "Choice", "numFmt")
    name = attribute(found, "val") or "decimal"
    return attribute(found, "format") or name if name == "custom" else name


class Numbering:
    """Counts as it goes, so ask for each paragraph's label once, in order."""

    def __init__(self, numbering: Element | None, styles: Element | None) -> None:
        self.unknown: dict[str, None] = {}  # the formats for which digits had to stand in
        self._defaults = child(styles, "docDefaults", "rPrDefault")
        self._styles = _by("styleId", styles, "style")
        self._lists = _by("numId", numbering, "num")
        self._designs = _by("abstractNumId", numbering, "abstractNum")
        # Lists of one design (an abstractNum) count on from each other, unless one sets its start.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str | None, int]] = set()

    def label(self, properties: Element | None) -> str:
        list_id, depth = self._place(properties)
        design = self._design(list_id)
        if design is None or not 0 <= depth < _LEVELS:
            return ""
        overrides = _by("ilvl", self._lists[list_id], "lvlOverride")
        levels = _by("ilvl", design, "lvl")
        for key, override in overrides.items():
            if (replaced := child(override, "lvl")) is not None:
                levels[key] = replaced
        level, counts = levels.get(str(depth)), self._counts[design]

        def start(at: int) -> int:
            usual = whole_number(setting(levels.get(str(at)), "start"), 0)
            return whole_number(setting(overrides.get(str(at)), "startOverride"), usual)

        def spell(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            name = _format(levels.get(str(at)))
            if is_on(level, "isLgl") and name not in ("decimalZero", "none"):
                name = "decimal"
            language = self._language(level, properties) if name in IN_A_LANGUAGE else ""
            number = counts.get(at, start(at))
            try:
                return number_style(name, language)(number)
            except LookupError:
                where = f" in the language {language:.9}" if language else ""
                self.unknown[f'"{name:.40}"{where}'] = None
                return str(number)

        restarts = child(overrides.get(str(depth)), "startOverride") is not None
        if restarts and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        for at in range(depth):
            counts.setdefault(at, start(at))
        for at in range(depth + 1, _LEVELS):
            if depth < whole_number(setting(levels.get(str(at)), "lvlRestart"), at):
                counts.pop(at, None)
        if _format(level) == "bullet":
            return f"{'  ' * depth}- "
        pattern = (setting(level, "lvlText") or "")[:_LONGEST_PATTERN]
        return f"{_PLACEHOLDER.sub(spell, pattern).strip()} ".lstrip()

    def _language(self, level: Element | None, properties: Element | None) -> str:
        sources, style_id = [level, properties], setting(properties, "pStyle") or "Normal"
        while len(sources) < _LONGEST_STYLE_CHAIN and style_id in self._styles:
            sources.append(self._styles[style_id])
            style_id = setting(sources[-1], "basedOn") or ""
        tags = (setting(each, "rPr", "lang") for each in (*sources, self._defaults))
        return next(filter(None, tags), "en").partition("-")[0].lower()

    def _place(self, properties: Element | None) -> tuple[str | None, int]:
        """The paragraph's list and level, each its own or else its style's."""
        list_id, depth = (setting(properties, "numPr", name) for name in ("numId", "ilvl"))
        style_id = setting(properties, "pStyle")
        for _ in range(_LONGEST_STYLE_CHAIN):
            if list_id is not None or (style := self._styles.get(style_id)) is None:
                break
            list_id = setting(style, "pPr", "numPr", "numId")
            depth = depth or setting(style, "pPr", "numPr", "ilvl")
            if list_id is None:
                style_id = setting(style, "basedOn")
        if depth is None and list_id is not None and style_id is not None:
            levels = _by("ilvl", self._design(list_id), "lvl").items()
            depth = next((at for at, each in levels if setting(each, "pStyle") == style_id), None)
        return list_id, whole_number(depth, 0)

    def _design(self, list_id: str | None) -> Element | None:
        design = self._designs.get(setting(self._lists.get(list_id), "abstractNumId"))
        if (linked := setting(design, "numStyleLink")) is not None:
            list_id = setting(self._styles.get(linked), "pPr", "numPr", "numId")
            return self._designs.get(setting(self._lists.get(list_id), "abstractNumId"))
        return design
