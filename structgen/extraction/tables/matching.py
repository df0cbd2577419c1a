"""Which column gives which field, as far as code can tell.

A column earns points for a field by its heading, by the part that it plays in the table's
arithmetic, and by what its cells hold.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.evidence.spans.glossary import Meaning, meaning
from structgen.extraction.tables.answers import Item
from structgen.extraction.tables.bodies import Body
from structgen.extraction.tables.cells import Cell
from structgen.extraction.tables.lists import ListOfObjects, besides_null
from structgen.extraction.tables.values import is_words, read
from structgen.schemas.shape import Array, Object, Property

SAME_WORDS, SAME_ROLE, BY_NUMBERS, SHARED_WORDS, LEAST = 1.0, 0.9, 0.8, 0.6, 0.5
_WITH_OTHER_WORDS = 0.2  # off a role, for a heading such as "List price"
_EACH_SHARED_WORD = 0.03
_CLEAR_LEAD = 0.02
_CELLS_TRIED = 40
_OPPOSITES = (("net", "gross"), ("rate", "amount"))


@dataclass(eq=False)
class Match:
    target: ListOfObjects
    body: Body
    columns: dict[Property, int] = field(default_factory=dict)
    points: dict[Property, float] = field(default_factory=dict)
    # For the fields that code could not place: the free columns that they can read, best first.
    candidates: dict[Property, list[int]] = field(default_factory=dict)
    tied: set[Property] = field(default_factory=set)  # several columns fit these equally
    asked: set[Property] = field(default_factory=set)  # the model gives these for each row
    common: Item = field(default_factory=dict)  # stated once, outside the table, for all its rows

    @property
    def score(self) -> float:
        return sum(self.points.values())

    @property
    def is_plain(self) -> bool:
        """Whether the table is surely the list, and not one that shares a heading with it."""
        members, placed = self.target.item.properties, self.points.keys()
        width = max(len(line.cells) for line in self.body.items)
        wordy = list(filter(takes_words, members))
        return (
            len(placed) >= min(2, len(members))
            and max(self.points.values()) >= BY_NUMBERS - _WITH_OTHER_WORDS
            and (2 * len(placed) >= len(members) or 3 * len(placed) > 2 * width)
            and (not wordy or not placed.isdisjoint(wordy))
        )

    @property
    def open_fields(self) -> list[Property]:
        return [each for each in self.target.item.properties if each not in self.columns]


def takes_words(member: Property) -> bool:
    return any(map(is_words, besides_null(member.shape)))


def takes_values(member: Property) -> bool:
    """Whether it is a number, a date or a time."""
    options = besides_null(member.shape)
    return bool(options) and all(map(kinds_of, options))


def names_a_column(targets: Iterable[ListOfObjects], text: str) -> bool:
    said = meaning(text)
    members = (member for target in targets for member in target.item.properties)
    return (said.is_plain and said.role is not None) or any(
        _by_words(member, said) >= SHARED_WORDS for member in members
    )


def match(target: ListOfObjects, body: Body) -> Match:
    found = Match(target, body)
    columns = [_Column(body, at) for at in sorted({at for row in body.items for at in row.cells})]
    members = [
        member
        for member in target.item.properties
        if not any(isinstance(each, Array | Object) for each in besides_null(member.shape))
    ]
    points = {
        (member, column.at): earned
        for member in members
        for column in columns
        if (earned := column.points(member)) is not None
    }
    while points and (best := max(points.values())) >= LEAST:
        member, at = max(points, key=points.__getitem__)
        rivals = [c for (m, c), n in points.items() if m is member and n > best - _CLEAR_LEAD]
        found.points[member] = best
        if len({columns_text(body, each) for each in rivals}) > 1:
            found.tied.add(member)
            found.candidates[member] = rivals
        else:
            found.columns[member] = at
        points = {(m, c): n for (m, c), n in points.items() if m is not member and c != at}
    for member, at in sorted(points, key=lambda pair: -points[pair]):
        found.candidates.setdefault(member, []).append(at)
    return found


def columns_text(body: Body, at: int) -> tuple[str, ...]:
    return tuple(row.cells[at].text if at in row.cells else "" for row in body.items)


class _Column:
    def __init__(self, body: Body, at: int) -> None:
        self.at = at
        self._body = body
        self._cells: list[Cell] = [row.cells[at] for row in body.items if at in row.cells]
        del self._cells[_CELLS_TRIED:]
        heading = body.listing.headings.get(at, "")
        is_percent = 2 * sum(cell.is_percent for cell in self._cells) > len(self._cells)
        self._said = meaning(f"{heading} %" if is_percent else heading)
        self._holds_values = 2 * sum(cell.is_value for cell in self._cells) > len(self._cells)

    def points(self, member: Property) -> float | None:
        """None if the column cannot give the field."""
        name, said = meaning(member.name), self._said
        role = _role(member)
        wanted = name.concepts | meaning(member.description or "").concepts
        readable = sum(read(member, cell) is not None for cell in self._cells) / len(self._cells)
        by_heading = max(_by_words(member, said), self._by_role(name, role))
        if _are_opposed(wanted if role != "tax" else name.concepts, said.concepts):
            return None
        if readable < 0.5 and (takes_values(member) or by_heading < LEAST):
            return None
        if role == "description" and self._holds_values and self.at != self._body.label:
            return None
        product = self._body.product
        # Whatever its heading says, the product is no factor, and no factor is the amount.
        is_product = product is not None and self.at == product.amount
        if (
            product
            and role in product._fields
            and self.at in product
            and is_product != (role == "amount")
        ):
            return None
        by_cells = self._by_cells(member, role, readable)
        if role and said.role not in (None, role) and not (by_cells or by_heading):
            return None
        shared = (wanted & said.concepts) | (meaning(member.description or "").words & said.words)
        return by_heading + by_cells + _EACH_SHARED_WORD * len(shared)

    def _by_role(self, name: Meaning, role: str | None) -> float:
        said, body = self._said, self._body
        if role is None or said.role is None:
            return 0.0
        if role == said.role:
            is_summed_price = role == "price" and body.summed == self.at  # so it is the line's
            return SAME_ROLE - _WITH_OTHER_WORDS * (is_summed_price or not said.is_plain)
        # A plain "price" may be that of the line.
        is_money = {role, said.role} == {"price", "amount"}
        is_per_unit = "unit" in name.concepts | said.concepts or body.product is not None
        return LEAST if is_money and not is_per_unit else 0.0

    def _by_cells(self, member: Property, role: str | None, readable: float) -> float:
        body, product, own_role = self._body, self._body.product, self._said.role
        if product is not None and role in product._fields:
            # Two factors may be swapped, so their headings decide.
            is_swapped = {role, own_role} == {"quantity", "price"}
            return BY_NUMBERS if getattr(product, role) == self.at and not is_swapped else 0.0
        if role == "amount":
            if body.summed != self.at or own_role == "tax":
                return 0.0
            # One number may be repeated for any reason.
            return BY_NUMBERS if sum(bool(cell.number) for cell in self._cells) > 1 else LEAST
        if role == "description":
            return LEAST if body.label == self.at and own_role not in ("code", "unit") else 0.0
        if role == "date" and takes_values(member):
            return LEAST
        is_narrow = not takes_words(member) and not takes_values(member) and not self._holds_values
        return BY_NUMBERS if is_narrow and readable == 1 else 0.0


def _role(member: Property) -> str | None:
    """None for a name such as `shipping_cost`, whose other words may matter."""
    name = meaning(member.name)
    if name.role is not None:
        return name.role if name.is_plain else None
    described = meaning(member.description or "")
    return described.role if described.is_plain else None


def _by_words(member: Property, said: Meaning) -> float:
    name, heading = meaning(member.name), _stems(said.words)
    own = _stems(name.words)
    if not heading or not own:
        return 0.0
    if own == heading or "".join(sorted(own)) == "".join(sorted(heading)):
        return SAME_WORDS
    if name.role and said.role and name.role != said.role:
        return 0.0
    described = _stems(meaning(member.description or "").words)
    is_shared = (
        own <= heading
        or heading <= own
        or (heading <= described and len(max(heading, key=len)) > 3)
    )
    return SHARED_WORDS if is_shared else 0.0


def _stems(words: frozenset[str]) -> set[str]:
    return {word.removesuffix("s") for word in words if len(word) > 1}


def _are_opposed(wanted: frozenset[str], said: frozenset[str]) -> bool:
    return any(
        {one} == wanted & {one, other} and {other} == said & {one, other}
        for pair in _OPPOSITES
        for one, other in (pair, pair[::-1])
    )
