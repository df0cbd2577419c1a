import math

import pytest
import torch

from structgen.errors import ModelError
from structgen.tuning import descent
from structgen.tuning.student import Lesson


@pytest.fixture
def descend(tmp_path, monkeypatch):
    """Each step takes as many seconds as the list says. Returns whether all went as planned."""

    def run(durations, deadline, scale=1.0):
        now, weight = [0.0], torch.zeros(1, requires_grad=True)
        monkeypatch.setattr(descent, "time", type("Clock", (), {"monotonic": lambda: now[0]}))

        def loss_at(step):
            now[0] += durations[step]
            return scale * (weight - 1).square().sum()

        lesson = Lesson(rows=[], seconds=0, deadline=deadline, seed=0, checkpoint=tmp_path / "c")
        is_whole = descent.descend([([weight], 0.01)], loss_at, len(durations), lesson)
        return is_whole, weight.item(), now[0]

    return run


def test_the_clock_changes_nothing_while_there_is_time(descend):
    assert descend([1] * 20, 20)[:2] == descend([0] * 20, math.inf)[:2]
    assert descend([4, *[0.5] * 19], 20)[0]


def test_training_ends_by_its_deadline(descend):
    is_whole, weight, seconds = descend([2] * 20, 20)
    assert (is_whole, seconds) == (False, 20)
    assert weight > 0


def test_a_run_that_lagged_and_caught_up_is_not_called_repeatable(descend):
    is_whole, weight, _ = descend([15, *[0] * 19], 20)
    assert not is_whole
    assert weight != descend([0] * 20, 20)[1]


def test_numbers_that_overflow_stop_it(descend):
    with pytest.raises(ModelError, match="broke down at step 0"):
        descend([0] * 5, 20, scale=math.nan)
