import json
import sys
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from structgen import engines
from structgen.cli.app import run
from structgen.testing import scripted
from tests.support.browser import browsing, close_chromium

# A worker takes a whole file. One of these, started last, would leave the other workers idle.
SLOW_FILES = (
    "tests/test_",
    "tests/engines/test_contract.py",
    "tests/ray/",
    "tests/review/page/",
    "tests/serving/http/test_openapi.py",
)
PERSON = {
    "title": "Person",
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
}


@dataclass
class Ran:
    code: int
    out: str
    err: str
    loads: list  # the arguments of each call of `load`

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """No test finds a page that an earlier run has recognised, or leaves one behind."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STRUCTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with a schema, a text and three rows."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "person.json").write_text(json.dumps(PERSON))
    (tmp_path / "ada.txt").write_text("Ada is 36.\n")
    rows = [{"id": n, "text": f"Ada is 36, says row {n}."} for n in ("007", 8, "c")]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path


@pytest.fixture
def cli(folder, tmp_path_factory, monkeypatch, capsys):
    """Runs a command in this process, on `engine` or else on one that `says` those texts."""

    def call(*arguments, says=('{"name": "Ada", "age": 36}',), engine=None, stdin=b""):
        loads = []
        with ExitStack() as stack:

            def load(*given, **options):
                loads.append((given, options))
                return stack.enter_context(engine or scripted(says))

            if isinstance(stdin, bytes):
                (path := tmp_path_factory.mktemp("stdin") / "bytes").write_bytes(stdin)
                stdin = path
            monkeypatch.setattr(sys, "stdin", stack.enter_context(open(stdin)))
            monkeypatch.setattr(engines, "load", load)
            code = run([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr(), loads)

    return call


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    """The folder of a tiny random text encoder."""
    from tests.support.encoders import saved_bert

    return saved_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def profile():
    with browsing() as opened:
        yield opened


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_FILES))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """One browser serves neighbouring tests that need it."""
    try:
        return (yield)
    finally:
        if nextitem is None or "profile" not in nextitem.fixturenames:
            close_chromium()
