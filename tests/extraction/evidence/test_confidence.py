import pytest

from structgen.extraction.evidence.confidence import confidences
from structgen.extraction.evidence.fields import Leaf
from structgen.schemas.shape import Enum


def rate(*fields, shapes=()):
    """Each field is a path, a value, its probability and its span."""
    leaves = [Leaf(tuple(path), value, shapes) for path, value, _, _ in fields]
    spans = {leaf.pointer: field[3] for leaf, field in zip(leaves, fields, strict=True) if field[3]}
    return confidences(leaves, [chance for _, _, chance, _ in fields], spans, " " * 100)


def test_nulls_and_stated_values_keep_the_models_probability():
    assert rate(("a", None, 0.6, None), ("b", "x", 0.8, (0, 1))) == pytest.approx([0.6, 0.8])


def test_an_unstated_value_is_less_sure_unless_it_is_certain():
    unsure, certain = rate(("a", "x", 0.8, None), ("b", "x", 1.0, None))
    assert (unsure < 0.2, certain) == (True, 1)


def test_a_place_that_holds_another_or_most_of_the_text_is_doubted():
    places = [(0, 9), (0, 3), (8, 12), (20, 22), (20, 22), (30, 99)]
    found = rate(*((name, "x", 0.8, place) for name, place in zip("abcdef", places, strict=True)))
    assert [sure < 0.5 for sure in found] == [True, False, False, True, True, True]


def test_a_choice_is_surer_where_the_text_names_it():
    fields = ("a", "x", 0.5, (0, 1)), ("b", "x", 0.5, None), ("c", "x", 1e-9, (2, 3))
    named, inferred, forced = rate(*fields, shapes=(Enum(("x",)),))
    assert forced < 1e-6 < inferred < 0.5 < named


def test_an_item_shares_the_first_ones_standing_unless_it_was_forced():
    first, second = rate((("a", 0), "x", 0.1, (0, 1)), (("a", 1), "y", 0.9, (2, 3)))
    assert first < second < 0.3
    assert rate((("a", 0), "x", 1.0, (0, 1)), (("a", 1), "y", 1e-9, (2, 3)))[1] < 1e-6
