import gc
import weakref

import pytest

from structgen.engines.decoding.drafts import Drafter, Habits
from structgen.schemas.partial import Partial
from structgen.schemas.shape import Object, Reference
from structgen.testing.pretend import small_tokenizer

VOCABULARY = small_tokenizer().vocabulary
BEGUN = Partial().feed(b'{"name": "')
(QUOTE,), (Z,) = VOCABULARY.encode(b'"'), VOCABULARY.encode(b"Z")


def guessed(habits, shape):
    return [guess.token for guess in Drafter(habits, "", shape).guesses(BEGUN, b"", QUOTE)]


@pytest.mark.parametrize("make", [Object, lambda: Reference("tree")])
def test_habits_belong_to_one_schema_and_do_not_keep_it_in_memory(make):
    habits, shape = Habits(VOCABULARY), make()
    Drafter(habits, "", shape).learn([], BEGUN, QUOTE, Z)
    assert Z in guessed(habits, shape)
    assert Z not in guessed(habits, make())

    alive = weakref.ref(shape)
    del shape
    gc.collect()
    assert alive() is None
