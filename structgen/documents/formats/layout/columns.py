"""Reading order: columns of prose are read one after the other, and tables across.

Both are text on either side of an empty strip. Prose has many words to a line, fills its width and
runs on from line to line; a table has short cells or rules between its rows. Distances are in ems.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from structgen.documents.formats.layout.geometry import (
    LIST_MARKER,
    UNORDERED,
    Line,
    Rules,
    Word,
    lines_of,
    median,
    runs_leftwards,
    spans_of,
)
from structgen.documents.printed import UNSPACED

_GUTTER = 0.7
_MARGIN_GAP = 3.2  # between the body and a header or footer
_SECTION_GAP = 2.0
_PROSE_PITCH = 1.55
_PROSE_WORDS = 4
_STRIPS_TRIED = 16
_MOST_SPLITS = 12


def reading_order(words: list[Word], rules: Rules, depth: int = 0) -> list[list[Line]]:
    """Blocks, each of which is read from top to bottom."""
    lines = lines_of(words)
    if len(lines) > 2 and depth < _MOST_SPLITS:
        em = median([word.size for word in words])
        tried = set()
        for x, run in sorted(_gutters(lines, em), key=lambda found: -len(found[1])):
            inside = _words(lines[run.start : run.stop])
            left, right = [w for w in inside if w.left < x], [w for w in inside if w.left >= x]
            if (run, len(left)) in tried:
                continue
            tried.add((run, len(left)))
            if left and right and _are_columns(left, right, x, rules, em):
                sides = [right, left] if runs_leftwards(inside) else [left, right]
                parts = [_words(lines[: run.start]), *sides, _words(lines[run.stop :])]
                return [block for part in parts for block in reading_order(part, rules, depth + 1)]
    return [lines] if lines else []


def _words(lines: list[Line]) -> list[Word]:
    return [word for line in lines for word in line.words]


def _gutters(lines: list[Line], em: float) -> Iterator[tuple[float, range]]:
    """Possible gaps between columns: an `x`, and a run of lines that have no word there."""
    spans = [spans_of(line.words, _GUTTER * em) for line in lines]
    edges = Counter(
        round(x) for row in spans for left, right in row for x in (left - em / 3, right + em / 3)
    )
    inner = range(round(min(row[0][0] for row in spans)), round(max(row[-1][1] for row in spans)))
    for x in [x for x, count in edges.most_common() if count > 1 and x in inner][:_STRIPS_TRIED]:
        free = [not any(left <= x <= right for left, right in row) for row in spans]
        for is_free, indexes in groupby(range(len(lines)), free.__getitem__):
            if is_free and len(run := list(indexes)) > 2:
                for part in _parts(lines, range(run[0], run[-1] + 1), em):
                    yield x, part


def _parts(lines: list[Line], run: range, em: float) -> set[range]:
    """The ranges to try as columns: the run without its header and footer, and each section."""
    gaps = {at: (lines[at].base - lines[at - 1].base) / em for at in run[1:]}
    wide = [at for at, gap in gaps.items() if gap > _MARGIN_GAP]
    start = max([run.start, *(at for at in wide if at <= run.start + 2)])
    stop = min([run.stop, *(at for at in wide if at >= run.stop - 2)])
    cuts = [run.start, *(at for at, gap in gaps.items() if gap > _SECTION_GAP), run.stop]
    parts = {range(start, stop), *(range(*ends) for ends in pairwise(cuts))}
    return {part for part in parts if len(part) > 2}


def _are_columns(left: list[Word], right: list[Word], x: float, rules: Rules, em: float) -> bool:
    # What costs least is asked first, as most gaps are those of tables.
    bases = [word.base for word in left + right]
    if len({round(y / em) for y in rules.heights(x, min(bases), max(bases))}) > 1:
        return False
    drawn = sorted(
        [(word.order, word.left < x) for word in left + right if word.order != UNORDERED]
    )
    switches = sum([before[1] != after[1] for before, after in pairwise(drawn)])
    sides: list[list[list[Line]]] = []
    for words in (right, left):
        sides.insert(0, [])
        for column in _columns(words, em):
            sides[0].append(column)
            if switches > max(2, len(column) / 6) and not _is_wordy(column):
                return False  # as it would below
    columns = sides[0] + sides[1]
    if not sides[0] or not sides[1] or not any(map(_is_wordy, columns)):
        return False
    if not drawn and _start_rows_together(lines_of(left), lines_of(right), em):
        return False
    shortest = min(map(len, columns))
    # Drawing that keeps crossing the gap suggests a table. It is prose only if it crosses on nearly
    # every line, and both sides read as running text.
    if switches > max(2, shortest / 6):
        plainly = all(_is_wordy(column) and _runs_on(column) for column in columns)
        return plainly and shortest > 3 and switches > 1.5 * shortest
    if all(map(_is_wordy, columns)):
        return any(map(_runs_on, columns)) or all(_is_set_as_prose(each, em) for each in columns)
    return any(
        len(side) == 1 and _stands_alone(side[0], lines_of(other), em)
        for side, other in zip(sides, (right, left), strict=True)
    )


def _start_rows_together(left: list[Line], right: list[Line], em: float) -> bool:
    """Whether the paragraphs of both sides begin at the same heights, as only a table's do."""
    pitches = [line.base - above.base for side in (left, right) for above, line in pairwise(side)]
    least = median(sorted(pitches)[: len(pitches) // 2 + 1] or [0]) + em / 5
    starts = [
        [line.base for above, line in pairwise(side) if line.base - above.base > least]
        for side in (left, right)
    ]
    level = sum(any(abs(one - other) < em / 4 for other in starts[1]) for one in starts[0])
    return level > 1 and level >= 0.75 * max(map(len, starts))


def _columns(words: list[Word], em: float) -> Iterator[list[Line]]:
    for start, end in reversed(spans_of(words, _GUTTER * em)):
        column = [word for word in words if start <= word.left <= end]
        if not all(LIST_MARKER.fullmatch(word.text) for word in column):
            yield lines_of(column)


def _full_lines(column: list[Line]) -> list[bool]:
    width = max(line.right for line in column) - min(line.left for line in column)
    return [line.right - line.left >= 0.7 * width for line in column]


def _is_wordy(column: list[Line]) -> bool:
    counts = (len(line.words) + len(UNSPACED.findall(line.text)) // 2 for line in column)
    return median(counts) >= _PROSE_WORDS and 2 * sum(_full_lines(column)) >= len(column)


def _continuations(column: list[Line]) -> list[bool]:
    """For each line, whether it goes on with a sentence from the line above."""
    return [False] + [
        full
        and above.text[-1] not in ".!?。"
        and line.text[0].isalpha()
        and not line.text[0].isupper()
        for full, (above, line) in zip(_full_lines(column), pairwise(column), strict=False)
    ]


def _runs_on(column: list[Line]) -> bool:
    return len(column) > 2 and sum(_continuations(column)) >= 0.3 * len(column)


def _is_set_as_prose(column: list[Line], em: float) -> bool:
    """Lines that lie close together, or are whole sentences."""
    pitches = [line.base - above.base for above, line in pairwise(column)]
    sentences = sum(line.text.endswith((".", "。")) for line in column)
    return not pitches or median(pitches) <= _PROSE_PITCH * em or sentences == len(column)


def _stands_alone(column: list[Line], beside: list[Line], em: float) -> bool:
    """Whether `column` is prose beside a sidebar. In a table, both would start rows together."""
    if len(column) < 4 or len(beside) < 3 or not (_is_wordy(column) and _runs_on(column)):
        return False
    starts = [line.base for line, on in zip(column, _continuations(column), strict=True) if not on]
    level = sum(any(abs(line.base - start) < em / 5 for start in starts) for line in beside)
    return level < 0.6 * len(beside)
