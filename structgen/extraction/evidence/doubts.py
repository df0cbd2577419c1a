"""The doubts that come from the text: it does not state a value, or states it in two ways."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from structgen.extraction.evidence import Evidence, doubted
from structgen.extraction.evidence.fields import Leaf
from structgen.extraction.evidence.kinds import kinds_of
from structgen.extraction.evidence.spans.conventions import Conventions


def not_stated(fields: Mapping[str, Evidence], leaves: Iterable[Leaf]) -> dict[str, Evidence]:
    """A small number loses its span: if the text has it somewhere, that is by chance."""
    from structgen.extraction.evidence.spans.mentions import is_bare

    marked = dict(fields)
    for leaf in leaves:
        own = fields[leaf.pointer]
        marked[leaf.pointer] = doubted(
            replace(own, span=None) if is_bare(leaf) else own, "not_stated"
        )
    return marked


def ambiguous(
    fields: Mapping[str, Evidence], leaves: Iterable[Leaf], text: str, conventions: Conventions
) -> dict[str, Evidence]:
    from structgen.extraction.evidence.spans.statements import statements

    placed = {
        leaf.pointer: (span, kinds)
        for leaf in leaves
        if (span := fields[leaf.pointer].span)
        if (kinds := {kind for shape in leaf.shapes for kind in kinds_of(shape)})
    }
    wanted = {kind for _, kinds in placed.values() for kind in kinds}
    found = statements(text, conventions, wanted) if wanted else []
    unclear = [each for each in found if each.is_ambiguous]
    return {
        **fields,
        **{
            at: doubted(fields[at], "ambiguous")
            for at, ((start, end), kinds) in placed.items()
            if any(each.kind in kinds and each.start < end and start < each.end for each in unclear)
        },
    }
