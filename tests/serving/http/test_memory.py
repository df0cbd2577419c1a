"""A server forgets the schemas that it has not seen for a while."""

import copy
import ctypes
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from structgen.schemas.closing.layout import is_nullable, layout
from structgen.schemas.numbers.pattern import needs_check, number_pattern
from structgen.schemas.shape import Number, Object, Property
from structgen.testing import scripted
from structgen.testing.pretend import small_tokenizer
from tests.support.serving import client_of


def test_what_is_known_of_a_shape_goes_with_it():
    number = Number("integer")
    record = Object((Property("age", number),))
    assert (is_nullable(record), needs_check(number)) == (False, False)
    assert layout(record) is layout(record) is not layout(copy.copy(record))
    assert number_pattern(pickle.loads(pickle.dumps(number))) == number_pattern(number)

    watched = [weakref.ref(number), weakref.ref(record)]
    del number, record
    gc.collect()
    assert [each() for each in watched] == [None, None]


def allocated():
    """The bytes that native code holds, as glibc counts them."""

    class Counts(ctypes.Structure):
        _fields_ = (("sizes", ctypes.c_size_t * 10),)

    if (count := getattr(ctypes.CDLL(None), "mallinfo2", None)) is None:
        pytest.skip("It needs glibc.")
    count.restype = Counts
    return count().sizes[7]


@pytest.mark.parametrize("in_prompt", [True, False])
def test_a_thread_keeps_none_of_the_words_that_it_has_read(in_prompt):
    """With a cache, these words take over 3 MB."""
    tokenizer, words = small_tokenizer(), map("".join, product("bcdfghjkmp", repeat=4))
    text = " ".join(word * 3 for word in words)
    encode = tokenizer.encode if in_prompt else lambda s: tokenizer.vocabulary.encode(s.encode())
    with ThreadPoolExecutor(1) as thread:
        thread.submit(encode, "a").result()
        before = allocated()
        thread.submit(encode, text).result()
        assert allocated() - before < 1_000_000


@pytest.mark.heavy
def test_no_cache_keeps_the_first_of_many_schemas():
    with client_of(scripted(["{}"])) as client:
        for number in range(600):
            fields = {f"{name}{number}": {"type": ["integer", "null"]} for name in "abcd"}
            schema = {"title": f"Kept{number}", "properties": fields, "required": [*fields]}
            schema |= {"type": "object"}
            form = {"format": {"type": "json_schema", "schema": schema}}
            asked = [
                ("/v1/extract", {"text": "7", "schema": schema}),
                ("/v1/responses", {"input": "7", "text": form}),
            ]
            path, body = asked[number % 2]
            assert client.post(path, json=body).status_code == 200
        gc.collect()
        titles = {each.title for each in gc.get_objects() if type(each) is Object}
    assert "Kept599" in titles
    assert not titles & {f"Kept{number}" for number in range(50)}
