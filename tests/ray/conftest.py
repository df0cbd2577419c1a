from contextlib import ExitStack

import pytest

from structgen.ray.cluster import LOCAL, connected


@pytest.fixture(scope="session", autouse=True)
def usual_priority():
    """Ray lowers its workers' priority, so beside other tests they would hardly get a core."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_worker_niceness", "0")
        yield


@pytest.fixture(scope="session")
def cluster():
    """One private Ray with two cores, for all of the tests. Gives its address."""
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            # Workers would inherit this, so a test sees whether they were given their own share.
            patch.setenv("OMP_NUM_THREADS", "3")
            stack.enter_context(connected(LOCAL, cpus=2))
        import ray

        yield ray.get_runtime_context().gcs_address
