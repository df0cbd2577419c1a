"""Each direction of writing on a page is laid out on its own, the commonest first."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from structgen.documents.formats.layout.blocks import Block, block_of
from structgen.documents.formats.layout.columns import reading_order
from structgen.documents.formats.layout.frame import Frame
from structgen.documents.formats.layout.geometry import Rules, Word
from structgen.documents.formats.layout.struck import struck_out
from structgen.documents.printed import Placed, Point, Words
from structgen.documents.tables.aligned import Aligned

_DIRECTIONS = 24
_BLOCK_BREAK = "\n\n"


def laid_out(
    placed: Iterable[Placed],
    strokes: Sequence[tuple[Point, Point]],
    entries: Sequence[tuple[str, tuple[float, float, float, float]]],
    rotation: float,
) -> tuple[str, list[Aligned], Words, float]:
    """The text, its tables and words, and the angle of most of it."""
    groups = _by_direction(placed)
    frames = [Frame.of(group, rotation) for group in groups]
    groups[0] += [frames[0].entry(text, *corners) for text, corners in entries]
    words, rules = [], []
    for frame, group in zip(frames, groups, strict=True):
        own, boxes = frame.words(group), frame.rules(strokes)
        own, boxes = struck_out(own, boxes) if boxes else (own, boxes)
        words.append(own)
        rules.append(Rules(boxes))
    if len(frames) > 1:
        _take_in_headings(words, frames, rules)
    order = sorted(range(len(frames)), key=lambda at: -len(words[at]))
    blocks = [
        block_of(lines, rules[at]) for at in order for lines in reading_order(words[at], rules[at])
    ]
    text = _BLOCK_BREAK.join([block.text for block in blocks])
    return text, list(_tables(blocks)), Words.pack(_found(text, blocks)), frames[order[0]].angle


def _by_direction(placed: Iterable[Placed]) -> list[list[Placed]]:
    groups: dict[int, list[Placed]] = defaultdict(list)
    for word in placed:
        groups[round(word.angle / math.tau * _DIRECTIONS) % _DIRECTIONS].append(word)
    return sorted(groups.values(), key=len, reverse=True) or [[]]


def _take_in_headings(words: list[list[Word]], frames: list[Frame], rules: list[Rules]) -> None:
    from structgen.documents.formats.layout.turned import with_headings  # few pages need it

    for at in (0, 1):  # the headings of a small table may have more words than its rows
        for other in range(len(frames)):
            words[at], words[other] = with_headings(
                words[at], frames[at], rules[at], words[other], frames[other]
            )


def _tables(blocks: list[Block]) -> Iterator[Aligned]:
    at = 0
    for block in blocks:
        for table in block.tables:
            rows = [row.moved(at.__add__) for row in table.rows] if at else table.rows
            yield table._replace(rows=rows)
        at += len(block.text) + len(_BLOCK_BREAK)


def _found(text: str, blocks: list[Block]) -> Iterator[tuple[int, Placed]]:
    at = 0
    for block in blocks:
        for word in block.words:
            for placed in word.parts or (word.placed,):
                if (start := text.find(placed.text, at)) >= 0:
                    at = start + len(placed.text)
                    yield start, placed
