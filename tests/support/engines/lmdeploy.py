from contextlib import contextmanager

import structgen
from tests.support.stand_ins.lmdeploy import standing_in
from tests.support.stand_ins.predictor import tiny_folder


@contextmanager
def open_with_model(predict=None, **options):
    """The engine on the real pipeline, and the stand-in for TurboMind."""
    folder = tiny_folder()
    with standing_in(predict) as model:
        engine = structgen.load(folder, engine="lmdeploy", **options)
    with engine:
        yield engine, model


@contextmanager
def open_engine(**options):
    with open_with_model(**options) as (engine, _):
        yield engine
