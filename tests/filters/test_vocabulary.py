import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from structgen.errors import FilterError, ModelError
from structgen.filters.vocabulary import Vocabulary
from tests.support.vocabularies import VOCABULARIES, byte_level, byte_level_json

AWKWARD = st.sampled_from([b"<|im_end|>", b"</s>", b"<0x41>", b" ", "▁".encode(), b'": "'])


@pytest.mark.parametrize("build", VOCABULARIES.values())
@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(AWKWARD | st.binary() | st.text().map(str.encode)).map(b"".join))
def test_encoding_spells_exactly_the_bytes(build, data):
    pieces = [build().token_bytes[token] for token in build().encode(data)]
    assert b"".join(pieces) == data
    assert all(pieces)


def test_the_split_is_the_tokenizers_own():
    text = '{"name": "Superman", "year": 1938}'
    assert (
        byte_level().encode(text.encode()) == Tokenizer.from_str(byte_level_json()).encode(text).ids
    )


def test_control_tokens_and_padding_have_no_bytes():
    assert len(byte_level().token_bytes) == 500
    assert [t for t, piece in enumerate(byte_level().token_bytes) if not piece] == [
        *range(3),
        *range(480, 500),
    ]


def test_neither_normaliser_nor_dummy_prefix_changes_the_text():
    names = ["<unk>", "</s>", "▁", "▁a", "a", "b", "ab", "ﬁ", "f", "i"]
    tokenizer = Tokenizer(models.Unigram([(name, -1.0) for name in names], unk_id=0))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    vocabulary = Vocabulary(tokenizer.to_str(), eos=[1])

    assert [names[token] for token in vocabulary.encode("abﬁ a".encode())] == ["ab", "ﬁ", "▁a"]
    with pytest.raises(FilterError, match="no token for the byte 0x7a"):
        vocabulary.encode(b"z")


def test_unusable_tokenizers_are_refused():
    wordpiece = json.dumps({"model": {"vocab": {"a": 0}}, "decoder": {"type": "WordPiece"}})
    with pytest.raises(ModelError, match="neither byte-level nor SentencePiece"):
        Vocabulary(wordpiece, eos=[0]).decode([0])
    with pytest.raises(ModelError, match="not all among the model's 480 tokens"):
        Vocabulary(byte_level_json(), eos=[480]).decode([0])
    with pytest.raises(ModelError, match="no end-of-text token"):
        Vocabulary(byte_level_json(), eos=[])
