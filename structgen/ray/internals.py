"""The private parts of Ray that we use. pyproject.toml allows only releases that were tested."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


def detected_cores() -> int:
    """As many as Ray would count for itself."""
    from ray._private.utils import get_num_cpus

    return int(get_num_cpus())


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """A Ray that starts within this listens on loopback only, and has no API server.

    That server asks the clouds' metadata addresses where it runs, even with the dashboard and the
    usage statistics turned off, and no option leaves it out. If Ray renames either of the two
    attributes, this raises, and so Ray is never started without them.
    """
    from ray._private import ray_constants
    from ray._private.node import Node

    before = Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER
    Node.start_api_server = lambda *arguments, **options: None
    # Its environment variable is read only on import, which may have happened long before.
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        yield
    finally:
        Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER = before
