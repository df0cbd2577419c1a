"""The free slots of the KV cache."""

from __future__ import annotations

from bisect import bisect_left

from structgen.engines.decoding.backend import Extent


class FreeSlots:
    """Hands out the lowest slots that fit, so memory that is not needed is never touched."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._gaps = [Extent(0, count)]

    def take(self, length: int) -> Extent:
        """`length` neighbouring slots or, failing that, the largest gap. Some must be free."""
        fitting = next((gap for gap in self._gaps if gap.length >= length), None)
        gap = fitting or max(self._gaps, key=lambda gap: gap.length)
        taken = min(length, gap.length)
        index = self._gaps.index(gap)
        rest = Extent(gap.start + taken, gap.length - taken)
        self._gaps[index : index + 1] = [rest] if rest.length else []
        self.count -= taken
        return Extent(gap.start, taken)

    def give_back(self, start: int, length: int) -> Extent:
        """Returns the whole gap that they are now part of."""
        self.count += length
        low = high = bisect_left(self._gaps, (start, 0))
        end = start + length
        if high < len(self._gaps) and self._gaps[high].start == end:
            end += self._gaps[high].length
            high += 1
        if low and sum(self._gaps[low - 1]) == start:
            low -= 1
            start = self._gaps[low].start
        self._gaps[low:high] = [gap := Extent(start, end - start)]
        return gap
