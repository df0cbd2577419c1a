from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.extraction.long.splitting import split


def count(text):
    return len(text.encode()) // 3 + 1


def pieces(text, most):
    return [text[start:end] for start, end in split(text, most, count)]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["word", " ", ". ", "\n", "\n\n", "語", "x" * 90, " " * 200, "👩‍👩‍👧"])
    ),
    st.integers(1, 20),
    st.integers(32, 80),
)
def test_pieces_fit_and_leave_nothing_out(parts, repeats, most):
    text = "".join(parts) * repeats + "end"
    ranges = list(split(text, most, count))
    assert all(count(text[start:end]) <= most for start, end in ranges)
    assert all(a[0] < b[0] for a, b in pairwise(ranges))
    covered = {at for start, end in ranges for at in range(start, end)}
    assert not "".join(char for at, char in enumerate(text) if at not in covered).strip()


@pytest.mark.parametrize(
    ("unit", "ending"),
    [
        ("One line.\nAnother. And more\n\n", "\n\n"),
        ("a row, 12\n", "\n"),
        ("It rains, and pours. ", ". "),
        ("今日は、雨です。", "。"),
        ("words ", " "),
        ("é́", "é́"),
    ],
)
def test_pieces_end_at_the_best_boundary_and_overlap(unit, ending):
    ranges = list(split(unit * 300, 150, count))
    assert len(ranges) > 2
    assert all(piece.endswith(ending) for piece in pieces(unit * 300, 150))
    assert all(second[0] < first[1] for first, second in pairwise(ranges))


def test_the_text_is_counted_a_bounded_number_of_times():
    counted, text = [], "A sentence of some length. " * 20_000
    list(split(text, 200, lambda piece: counted.append(len(piece)) or count(piece)))
    assert len(text) / 2 < sum(counted) < 4 * len(text)
