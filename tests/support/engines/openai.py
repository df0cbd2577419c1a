"""The server engine, on a real llama-server."""

from contextlib import contextmanager

import structgen
from tests.support.gguf import llama_server


@contextmanager
def open_engine():
    with llama_server() as base_url, structgen.load("", base_url=base_url) as engine:
        yield engine
