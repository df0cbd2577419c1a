"""A real server on a free port of loopback, in a thread of the test's process."""

import threading
from contextlib import closing, contextmanager

from structgen.schemas.schema import Schema
from structgen.serving.http.app import create_app
from structgen.serving.http.limits import Limits
from structgen.serving.http.server import Server, bind, url_of
from structgen.serving.http.service import Service


@contextmanager
def serving(engine, schemas=None, api_key=None, *, any_host=False, **limits):
    """Yields its URL. Trials get ample time, unless a test is about that limit."""
    named = {name: Schema.of(each) for name, each in (schemas or {}).items()}
    service = Service(engine, named, Limits(**{"schema_seconds": 20, **limits}))
    with closing(service), bind("127.0.0.1", 0) as listener:
        server = Server(create_app(service, api_key, any_host=any_host), listener)
        ready = threading.Event()
        thread = threading.Thread(target=server.run_until_stopped, args=[ready.set], daemon=True)
        thread.start()
        assert ready.wait(30)
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join(30)
            assert not thread.is_alive()
