import pytest
import torch

from structgen.tuning import timing
from structgen.tuning.timing import Timing, timing_of_cpu

USUAL = Timing(100e9, 2.0)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "cached_assets_path", lambda *_: tmp_path)
    return tmp_path


@pytest.fixture
def timed(cache, monkeypatch):
    def at(factor):
        monkeypatch.setattr(timing, "_timed", lambda _: Timing(*(factor * n for n in USUAL)))
        return timing_of_cpu(False)

    return at


def test_later_runs_plan_as_the_first_did(timed):
    assert [timed(factor) for factor in (1, 1.3, 0.4)] == [USUAL] * 3


def test_a_timing_from_a_busy_machine_is_replaced(timed):
    assert timed(0.001) == timing._SLOWEST
    assert [timed(1), timed(1.2)] == [USUAL] * 2


@pytest.mark.parametrize("damage", ["", "[]", '{"speed": "fast", "pace": 1}'])
def test_a_damaged_timing_is_replaced(damage, timed, cache):
    timed(1.2)
    (file,) = cache.iterdir()
    file.write_text(damage)
    assert [timed(1), timed(1.2)] == [USUAL] * 2


def test_a_cache_that_cannot_be_written_stops_nothing(timed, cache):
    cache.rmdir()
    assert timed(1) == USUAL


def test_timing_leaves_the_random_state_alone(cache):
    before = torch.get_rng_state()
    timing_of_cpu(False)
    assert torch.equal(torch.get_rng_state(), before)
