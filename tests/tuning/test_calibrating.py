import numpy as np
import pytest

from structgen.tuning.calibrating import calibrate, cross_fitted
from structgen.tuning.judging import Judged

OWN = [0, 0.1, 0.5, 0.9, 0.99, 0.9999, 1]


def overconfident(count, mean, seed):
    """Four fields that are right at different rates, with confidences that hide the difference."""
    random = np.random.default_rng(seed)
    fields, odds = random.integers(4, size=count), random.normal(mean, 2, count)
    right = random.random(count) < 1 / (1 + np.exp(-odds - np.array([-1.5, 0, 0, 1])[fields]))
    own = (1 / (1 + np.exp(-2 * odds - 2))).round(4)
    return [Judged(n, f"/{fields[n]}", False, own[n].item(), right[n]) for n in range(count)]


def same(field, right, wrong, own=1.0, is_empty=False):
    return [Judged(n, field, is_empty, own, n < right) for n in range(right + wrong)]


def calibration_error(chances, right):
    bins = np.minimum(chances * 10, 9).astype(int)
    return np.abs(np.bincount(bins, chances - right)).sum() / len(right)


@pytest.mark.parametrize(("mean", "least_accepted"), [(1.5, 0.1), (4, 0.75)])
def test_confidences_and_thresholds_hold_on_new_values(mean, least_accepted):
    made, new = calibrate(overconfident(600, mean, 0), 500, 100), overconfident(4000, mean, 1)
    right, own = np.array([v.is_right for v in new]), np.array([v.own for v in new])
    chances = np.array([made.confidence(v.field, False, v.own) for v in new])
    accepted = chances >= [made.threshold(v.field, False, 0.95) for v in new]
    assert calibration_error(chances, right) < 0.04 < calibration_error(own, right)
    assert right[accepted].mean() >= 0.93
    assert accepted.mean() >= least_accepted


def test_a_curve_never_falls_even_if_the_surer_values_were_the_wrong_ones():
    made = calibrate(same("/a", 50, 0, own=0.6) + same("/a", 0, 50), 500, 100)
    chances = [made.confidence("/a", False, own) for own in OWN]
    assert chances == sorted(chances)
    assert 0.35 < chances[-1] < 0.65


def test_a_field_with_few_values_follows_the_others_unless_it_is_mostly_wrong():
    made = calibrate(same("/a", 495, 5) + same("/few", 3, 0) + same("/bad", 1, 4), 500, 100)
    assert made.confidence("/few", False, 1) >= made.threshold("/few", False, 0.95)
    assert made.confidence("/bad", False, 1) < 0.6 < made.threshold("/bad", False, 0.95)


def test_certainty_grows_with_the_values_that_bear_it_out():
    few, many = (calibrate(same("/a", n, 0), 500, 100).confidence("/a", False, 1) for n in (5, 500))
    assert few < 0.99 < many < 1


def test_empty_answers_are_calibrated_apart():
    made = calibrate(same("/a", 100, 0) + same("/a", 50, 50, is_empty=True), 500, 100)
    assert made.confidence("/a", False, 1) > 0.98
    assert made.confidence("/a", True, 1) == pytest.approx(0.5, abs=0.05)


def test_no_value_is_measured_by_a_calibration_that_has_seen_its_row():
    values = same("/a", 12, 0) + [Judged(3, "/only", False, 1.0, False)] * 2
    pairs = list(cross_fitted(values))
    assert len(pairs) == len(values)
    assert all(("/only" in made.stated.fields) == (value.row != 3) for value, made in pairs)
