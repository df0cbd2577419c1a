import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from structgen.schemas.quoting import Quotes, chunks, occurrences
from structgen.schemas.regex.parse import parse_pattern
from structgen.schemas.regex.search import matches


@pytest.mark.parametrize(
    "pieces",
    [
        ["Cafe\u0301", ",", " ", " ", "B12", "-", "x"],
        ["東", "京", "タ", "ワ", "ー", "か\u3099", "iPhone", "を", "２０２４", "年"],
        ["ที่", "นี่", " ", "서", "울", "에", " ", "नमस्ते", " ", "می\u200cروم"],
        ["و", "القاهرة", " ", "بِ", "مصر", " ", "في", " ", "ו", "ב", "חיפה", " ", "של"],
        ["a", "👨\u200d👩\u200d👧", "👍🏽", "🇩🇪", "🇫🇷", "!"],
        ["a", "\ud800", "b", "\r", "\n", " ", "\u0301"],
    ],
)
def test_chunks_are_words_or_single_characters(pieces):
    assert chunks("".join(pieces)) == pieces


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_chunks_lose_nothing_and_keep_whitespace_apart(document):
    pieces = chunks(document)
    assert "".join(pieces) == document
    assert all(len(piece) == 1 for piece in pieces if any(map(str.isspace, piece)))


def test_a_quote_is_whole_chunks_with_no_whitespace_at_its_ends():
    document = "the cat, then the cat\ud800 sat"
    assert occurrences(document, "the") == [(0, 3), (14, 17)]
    assert occurrences(document, "cat, then") == [(4, 13)]
    for text in ["", "he", "the ", " cat", "cat\ud800 sat", "\ud800", "dog"]:
        assert occurrences(document, text) == []


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.text("ab1 ,東\ud800", max_size=12),
    st.text("ab1 東", max_size=2),
    st.integers(0, 4),
    st.none() | st.integers(1, 6),
    st.sampled_from([None, "1", "^[ab]+$", "a.*東$"]),
)
def test_completions_are_all_the_legal_quotes_shortest_first(document, prefix, least, most, source):
    pattern = source and parse_pattern(source).regex
    pieces = chunks(document)
    runs = {"".join(pieces[a:b]) for b in range(len(pieces) + 1) for a in range(b)}
    expected = {
        run.removeprefix(prefix)
        for run in runs
        if run == run.strip() and "\ud800" not in run and run.startswith(prefix)
        if least <= len(run) <= (most or len(run)) and (not pattern or matches(pattern, run))
    }

    found = list(Quotes(document).completions(prefix, least, most, pattern))

    assert sorted(found) == sorted(expected)
    assert found == sorted(found, key=len)
