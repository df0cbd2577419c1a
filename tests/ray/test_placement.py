import pytest

from structgen import OptionError
from structgen.ray.placement import Placement, check_sizes, divide

HEAD = {}
GPUS = {"CPU": 64, "GPU": 8}


@pytest.mark.parametrize(
    ("nodes", "workers", "gpus", "expected"),
    [
        ([{"CPU": 2}], None, None, (1, 2, 0)),
        ([{"CPU": 2}], 2, None, (2, 1, 0)),
        ([HEAD, {"CPU": 16}, {"CPU": 8}], None, None, (6, 4, 0)),
        ([{"CPU": 6}, {"CPU": 6}], 3, None, (3, 3, 0)),  # 4 cores each would not fit
        ([{"CPU": 16}], 1, None, (1, 16, 0)),
        ([{"CPU": 4}, GPUS, GPUS], None, None, (16, 4, 1)),
        ([GPUS], None, 0, (16, 4, 0)),
        ([GPUS], None, 2, (4, 4, 2)),
        ([GPUS], None, 0.3, (24, 2, 0.3)),
        ([{"CPU": 2, "GPU": 4}], None, None, (4, 0, 1)),
    ],
)
def test_workers_fit_the_nodes(nodes, workers, gpus, expected):
    assert divide(nodes, workers, gpus) == Placement(*expected)


def test_more_workers_than_fit_wait_only_where_the_cluster_can_grow(caplog):
    assert divide([HEAD], 10, None) == Placement(10, 4, 0)
    assert "room for 0 workers with a core each, not 10" in caplog.text
    with pytest.raises(OptionError, match="room for 8 workers with 1 GPU each, not 9"):
        divide([GPUS], 9, None, may_grow=False)


def test_a_cluster_with_no_room_is_refused():
    with pytest.raises(OptionError, match="room for 0 workers with 1 GPU each"):
        divide([{"CPU": 8}], None, 1)


@pytest.mark.parametrize(
    ("workers", "gpus"), [(0, None), (1.5, None), (1, -1), (1, 1.5), (1, float("nan")), (1, "1")]
)
def test_impossible_sizes_are_refused(workers, gpus):
    with pytest.raises(OptionError, match="use "):
        check_sizes(workers, gpus)


def test_a_worker_computes_on_the_cores_that_it_leaves_unreserved(monkeypatch):
    monkeypatch.setenv("STRUCTGEN_MODEL", "some/model")
    options = Placement(2, 4, 1).actor_options(spare_cores=1)
    assert (options["num_cpus"], options["num_gpus"]) == (3, 1)
    variables = options["runtime_env"]["env_vars"]
    assert variables == {"OMP_NUM_THREADS": "4", "STRUCTGEN_MODEL": "some/model"}
