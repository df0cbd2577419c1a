import pytest
from transformers import AutoTokenizer

from structgen.engines.models.folder import load_tokenizer
from tests.support.models import tiny_model, tiny_tokenizer
from tests.support.vocabularies import byte_level_json, sentencepiece_json

CHAT = [{"role": "user", "content": "Hello in Zürich"}]


@pytest.mark.parametrize("source", [byte_level_json, sentencepiece_json])
def test_a_tokenizer_splits_as_transformers_does(tmp_path, source):
    tiny_model().config.save_pretrained(tmp_path)
    tiny_tokenizer(source=source()).save_pretrained(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    ours = load_tokenizer("tiny", tmp_path)
    assert ours.encode(CHAT) == theirs.apply_chat_template(CHAT)["input_ids"]
    assert theirs.eos_token_id in ours.vocabulary.eos
