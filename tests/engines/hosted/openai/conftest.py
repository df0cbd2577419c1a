from contextlib import ExitStack

import pytest

import structgen
from structgen.engines.hosted.openai import faults
from tests.support.mock_server import MockServer


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("STRUCTGEN_MODEL", raising=False)
    monkeypatch.setattr(faults, "_FIRST_WAIT", 0.001)


@pytest.fixture
def serve():
    """Gives a mock with that script, and an engine on it."""
    with ExitStack() as stack:

        def start(*script, pages=None, model="tiny", **options):
            mock = stack.enter_context(MockServer(*script, pages=pages))
            return mock, stack.enter_context(structgen.load(model, base_url=mock.url, **options))

        yield start
