import tempfile
from contextlib import contextmanager

import structgen
from tests.support.models import saved, tiny_model


@contextmanager
def open_engine():
    with (
        tempfile.TemporaryDirectory() as folder,
        structgen.load(saved(tiny_model(), folder), device="cpu", dtype="float32") as engine,
    ):
        yield engine
