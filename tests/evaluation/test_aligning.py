import random
from itertools import permutations

import pytest

from structgen.evaluation.aligning import aligned_right, best_total
from structgen.evaluation.scoring import compare, facts

PEN, INK = {"what": "pen", "price": 1}, {"what": "ink", "price": 2}


@pytest.mark.parametrize(
    ("answer", "label", "right"),
    [
        ([INK, PEN], [PEN, INK], 4),
        ([PEN | {"price": 2}, INK | {"price": 1}], [PEN, INK], 2),
        ([PEN, PEN], [PEN, INK], 2),
        ([{"what": " PEN", "price": 1.001, "note": None}], [INK, PEN], 2),
        ([{"a": [PEN]}, {"a": [INK]}], [{"a": [PEN, INK]}], 2),
        ({"a": "x"}, {"a": ["y", "x"]}, 1),
        (None, None, 0),
        (None, [PEN], 0),
    ],
)
def test_a_value_counts_only_in_its_own_item(answer, label, right):
    assert aligned_right(answer, label) == right


def test_the_best_total_is_that_of_trying_every_pairing():
    rng = random.Random(0)
    for _ in range(300):
        rows, columns = rng.randint(1, 5), rng.randint(1, 5)
        gains = [[rng.randrange(6) for _ in range(columns)] for _ in range(rows)]
        totals = (
            sum(row[column] for row, column in zip(gains, order, strict=False) if column < columns)
            for order in permutations(range(max(rows, columns)))
        )
        assert best_total(gains) == max(totals)


def test_aligning_finds_the_best_order_and_never_beats_pooling():
    rng = random.Random(0)

    def items():
        return [{key: rng.choice([None, 1, 2]) for key in "abc"} for _ in range(4)]

    for _ in range(60):
        answer, label = items(), items()
        in_some_order = max(
            sum(len(compare(facts(a), facts(b)).right) for a, b in zip(order, label, strict=True))
            for order in permutations(answer)
        )
        pooled = len(compare(facts(answer), facts(label)).right)
        assert aligned_right(answer, label) == in_some_order <= pooled
