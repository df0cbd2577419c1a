import pytest

from structgen.ray.cluster import LOCAL, connected


@pytest.fixture(scope="session")
def cluster():
    """One private Ray with two cores, for all of the tests. Gives its address."""
    with connected(LOCAL, cpus=2):
        import ray

        yield ray.get_runtime_context().gcs_address
