import pytest

from structgen.documents.labelled import labelled_rows
from structgen.schemas.schema import Schema
from structgen.tuning.rows import Rows


def rows_of(real, taught=0):
    rows = Rows(Schema.of(int))
    rows.add(labelled_rows([(f"real {n}", n) for n in range(real)], rows.schema))
    shown, withheld = rows.for_a_teacher()
    pairs = [(f"taught {n}", n) for n in range(taught)]
    rows.add(labelled_rows(pairs, rows.schema), is_taught=True)
    return rows, shown, withheld


@pytest.mark.parametrize(("count", "size"), [(4, 1), (11, 3), (100, 20), (1600, 300)])
def test_each_row_is_kept_aside_once(count, size):
    rows, *_ = rows_of(count)
    folds = rows.folds(0)
    assert sorted(n for fold in folds for n in fold) == list(range(count))
    assert len(folds[0]) == size
    assert folds == rows.folds(0) != rows.folds(1)


@pytest.mark.parametrize(("real", "seen"), [(10, 2), (40, 10), (200, 30)])
@pytest.mark.parametrize("seed", [0, 1])
def test_no_row_that_the_teacher_saw_judges_its_student(real, seen, seed):
    rows, shown, withheld = rows_of(real, taught=50)
    judging = {rows.given[n].text for fold in rows.folds(seed) for n in fold}
    assert len(shown) == seen
    assert judging == {row.text for row in withheld}
    assert judging.isdisjoint(row.text for row in shown)


def test_a_few_real_rows_are_all_shown_and_the_teachers_rows_judge_too():
    rows, shown, withheld = rows_of(9, taught=11)
    assert (len(shown), withheld, sum(map(len, rows.folds(0)))) == (9, [], 20)
