import structgen
from tests.support.gguf import converted_model


def open_engine():
    return structgen.load(converted_model(), n_ctx=2048)
