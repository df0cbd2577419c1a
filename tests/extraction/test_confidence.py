import pytest

from structgen.extraction.confidence import confidences
from structgen.extraction.fields import Leaf


def rate(*fields):
    leaves = [Leaf(path, value, ()) for path, value, _, _ in fields]
    spans = {leaf.pointer: field[3] for leaf, field in zip(leaves, fields, strict=True) if field[3]}
    return confidences(leaves, [chance for _, _, chance, _ in fields], spans)


def test_nulls_booleans_and_stated_values_keep_the_models_probability():
    found = rate((("a",), None, 0.6, None), (("b",), True, 0.7, None), (("c",), "x", 0.8, (0, 1)))
    assert found == pytest.approx([0.6, 0.7, 0.8])


def test_unstated_and_contested_values_are_less_sure_unless_certain():
    unstated, outer, inner, later, certain = rate(
        (("a",), "x", 0.8, None),
        (("b",), "x", 0.8, (0, 9)),
        (("c",), "x", 0.8, (2, 3)),
        (("d",), "x", 0.8, (8, 12)),
        (("e",), "x", 1.0, None),
    )
    assert unstated < outer == inner == later < 0.5
    assert certain == pytest.approx(1)


def test_an_item_inherits_the_doubt_of_the_first_in_its_list():
    first, second = rate((("a", 0), "x", 0.1, (0, 1)), (("a", 1), "y", 0.9, (2, 3)))
    assert first < second < 0.5
