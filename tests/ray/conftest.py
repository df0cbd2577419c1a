import os
from importlib.util import find_spec

import pytest

from structgen.ray.cluster import LOCAL, connected


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """Where Ray was installed without it, each of its many processes would compile all of Ray."""
    with pytest.MonkeyPatch.context() as patch:
        if not os.path.exists(find_spec("ray").cached):
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
            patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="session")
def cluster(bytecode):
    """One private Ray with two cores, for all of the tests. Gives its address."""
    with connected(LOCAL, cpus=2):
        import ray

        yield ray.get_runtime_context().gcs_address
