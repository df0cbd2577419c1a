from contextlib import contextmanager
from unittest import mock

import structgen
from tests.support.stand_ins.exllamav2 import library, standing_in
from tests.support.stand_ins.predictor import tiny_folder


@contextmanager
def open_with_model(predict=None, *, flash_attention=True, **options):
    """The engine on the real generator, and the stand-in for its model."""
    folder = tiny_folder()
    with standing_in(predict, flash_attention=flash_attention) as model:
        engine = structgen.load(folder, engine="exllamav2", **options)
    # After a fault, a new generator looks for flash-attn again.
    with mock.patch.object(library().attn, "has_flash_attn_with_paged", flash_attention), engine:
        yield engine, model


@contextmanager
def open_engine(**options):
    with open_with_model(**options) as (engine, _):
        yield engine
