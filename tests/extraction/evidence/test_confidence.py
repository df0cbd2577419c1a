import pytest

from structgen.extraction.evidence.confidence import confidences
from structgen.extraction.evidence.fields import Leaf
from structgen.schemas.shape import Enum, String


def rate(*fields, shapes=(), text=" " * 100):
    """Each field is a path, a value, its probability and its span."""
    leaves = [Leaf(tuple(path), value, shapes) for path, value, _, _ in fields]
    spans = {leaf.pointer: field[3] for leaf, field in zip(leaves, fields, strict=True) if field[3]}
    return confidences(leaves, [chance for _, _, chance, _ in fields], spans, text)


def test_nulls_and_stated_values_keep_the_models_probability():
    assert rate(("a", None, 0.6, None), ("b", "x", 0.8, (0, 1))) == pytest.approx([0.6, 0.8])


def test_an_unstated_value_is_less_sure_unless_it_is_certain():
    unsure, certain = rate(("a", "x", 0.8, None), ("b", "x", 1.0, None))
    assert (unsure < 0.2, certain) == (True, 1)


def test_a_place_that_holds_another_or_most_of_the_text_is_doubted():
    places = [(0, 9), (0, 3), (8, 12), (20, 22), (20, 22), (30, 99)]
    found = rate(*((name, name, 0.8, place) for name, place in zip("abcdef", places, strict=True)))
    assert [sure < 0.5 for sure in found] == [True, False, False, True, True, True]


def test_a_choice_is_surer_where_the_text_names_it():
    fields = ("a", "x", 0.5, (0, 1)), ("b", "x", 0.5, None), ("c", "x", 1e-9, (2, 3))
    named, inferred, forced = rate(*fields, shapes=(Enum(("x",)),))
    assert forced < 1e-6 < inferred == 0.5 < named


def test_an_item_shares_the_first_ones_standing_unless_it_was_forced():
    first, second = rate((("a", 0), "x", 0.1, (0, 1)), (("a", 1), "y", 0.9, (2, 3)))
    assert first < second < 0.3
    assert rate((("a", 0), "x", 1.0, (0, 1)), (("a", 1), "y", 1e-9, (2, 3)))[1] < 1e-6


def test_a_value_is_surer_beside_the_name_of_its_field():
    text = "Ask Ada. The meeting is fixed. Host: Bob. See you all there, and bring some cake."
    far, near = rate((["guest"], "Ada", 0.5, (4, 7)), (["host"], "Bob", 0.5, (37, 40)), text=text)
    assert far == 0.5 < 0.9 < near


def test_of_two_fields_with_one_value_the_first_is_doubted_most():
    first, second, third = rate(("a", 4, 0.9, (0, 1)), ("b", 4, 0.9, (0, 1)), ("c", 5, 0.9, (2, 3)))
    assert first < second < third < 0.9
    assert rate(("a", 4, 0.9, (0, 1)), ("b", 4, 0.9, (2, 3))) == pytest.approx([0.9, 0.9])


def test_a_longer_quote_is_less_sure():
    fields = ("a", "x", 0.9, (0, 1)), ("b", "x y", 0.9, (2, 5)), ("c", "x y z", 0.9, (6, 11))
    one, two, three = rate(*fields, shapes=(String(quote=True),))
    assert one > two > three
