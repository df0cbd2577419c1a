import json
import pickle

import pytest

from structgen import ModelError
from structgen.extraction.calibration import KNOTS, Calibration, Curve, Curves, position


def flat(chance, values):
    return Curve([chance] * len(KNOTS), [1.0] * values)


def calibration(labelled_rows=500, measured_rows=100, **fields):
    stated = Curves({f"/{name}": curve for name, curve in fields.items()}, other=flat(0.7, 0))
    return Calibration(stated, Curves({}, flat(0.98, 0)), labelled_rows, measured_rows)


def accepted(made, precision):
    return [
        field
        for field in made.stated.fields
        if made.confidence(field, False, 1.0) >= made.threshold(field, False, precision)
    ]


def test_a_curve_is_read_between_its_knots_and_at_both_ends():
    curve = Curve([index / 40 for index in range(41)], [])
    assert [curve.at(own) for own in (0, 0.5, 1)] == [0, 0.5, 1]
    assert curve.at(0.9) == round(position(0.9) / 40, 4) == 0.6099


def test_a_field_has_its_own_curve_or_that_of_its_map_or_the_shared_one():
    made = calibration(**{"a": flat(0.9, 1), "prices/*": flat(0.8, 1), "prices/sum": flat(0.6, 1)})
    fields = "/a", "/prices/tea", "/prices/sum", "/prices/tea/cup", "/new"
    assert [made.confidence(field, False, 1) for field in fields] == [0.9, 0.8, 0.6, 0.7, 0.7]
    assert made.confidence("/a", True, 1) == 0.98


def test_sure_values_carry_less_sure_ones_as_far_as_the_precision_allows():
    made = calibration(sure=flat(0.995, 300), fair=flat(0.92, 300), poor=flat(0.85, 300))
    assert accepted(made, 0.9) == ["/sure", "/fair", "/poor"]
    assert accepted(made, 0.95) == ["/sure", "/fair"]
    assert accepted(made, 0.96) == accepted(made, 0.99) == ["/sure"]
    assert accepted(made, 0.999) == []


def test_a_bad_field_does_not_ride_on_the_others():
    made = calibration(sure=flat(0.999, 1000), bad=flat(0.7, 5))
    assert accepted(made, 0.95) == ["/sure"]
    assert made.confidence("/new", False, 1) < made.threshold("/new", False, 0.95)


def test_a_value_that_is_likely_wrong_is_never_accepted():
    steep = Curve([0.3] * 30 + [0.999] * 11, [0.6] + [1.0] * 500)
    assert calibration(a=steep).threshold("/a", False, 0.9) >= 0.5


def test_a_small_sample_carries_less_but_accepts_what_is_sure_enough_alone():
    few, many = (calibration(a=flat(0.99, n), b=flat(0.92, n)) for n in (10, 100))
    assert (accepted(few, 0.95), accepted(many, 0.95)) == (["/a"], ["/a", "/b"])


def test_the_shortfall_says_how_many_more_rows_are_needed():
    made = calibration(200, 40, a=flat(0.99, 40))
    assert made.shortfall(0.9) is None
    assert "takes 59 measured values, and this model has 40" in made.shortfall(0.95)
    assert "about 95 more rows" in made.shortfall(0.95)
    assert calibration(295, 59, a=flat(0.99, 59)).shortfall(0.95) is None
    assert "about 25 more rows" in calibration(4, 4).shortfall(0.9)


def test_only_few_rows_are_all_measured_so_many_values_take_five_times_as_many():
    made = calibration(50, 50, a=flat(0.99, 50))
    assert (made.rows_lacking(0.95), made.rows_lacking(0.99)) == (59 - 50, 5 * 299 - 50)


def test_it_is_read_as_it_was_written(tmp_path):
    assert Calibration.read(tmp_path) is None
    (made := calibration(a=flat(0.9, 3))).write(tmp_path)
    read = pickle.loads(pickle.dumps(Calibration.read(tmp_path)))
    assert read == made
    assert read.threshold("/a", False, 0.8) == made.threshold("/a", False, 0.8)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-20],
        lambda text: "[]",
        lambda text: text.replace("0.9,", "", 1),
        lambda text: text.replace("0.9,", "NaN,", 1),
        lambda text: text.replace("0.9,", "9,", 1),
        lambda text: json.dumps(json.loads(text) | {"labelled_rows": 0}),
    ],
)
def test_a_damaged_file_is_refused_in_one_line(tmp_path, damage):
    calibration(a=flat(0.9, 3)).write(tmp_path)
    file = tmp_path / "calibration.json"
    file.write_text(damage(file.read_text()))
    with pytest.raises(ModelError, match=r"^.*calibration\.json is damaged \(.+\)\. Copy .*\Z"):
        Calibration.read(tmp_path)


def test_ever_new_precisions_do_not_take_ever_more_memory():
    made = calibration(a=flat(0.9, 1))
    first = made.threshold("/a", False, 0.8)
    for step in range(1, 500):
        made.threshold("/a", False, step / 500)
    assert len(made._thresholds) < 100
    assert made.threshold("/a", False, 0.8) == first
