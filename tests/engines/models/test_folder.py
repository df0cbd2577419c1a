import pytest
from transformers import AutoTokenizer

from structgen.engines.models.folder import fetch, load_tokenizer
from structgen.errors import ModelError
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


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """What a download would add to the folder, and a record of whether there was one."""
    files, downloads = [], []

    def snapshot_download(name, *, local_files_only, revision, **options):
        if not local_files_only:
            downloads.append(revision)
            if not files:
                raise RuntimeError("404")
            for file in files:
                (tmp_path / file).touch()
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return files, downloads


def test_the_hub_is_asked_only_until_every_shard_is_there(hub, tmp_path):
    files, downloads = hub
    for file in ("config.json", "tokenizer_config.json", "output-00001-of-00002.safetensors"):
        (tmp_path / file).touch()
    files.append("output-00002-of-00002.safetensors")
    assert fetch("some/model", "4.0bpw") == fetch("some/model", "4.0bpw") == tmp_path
    assert downloads == ["4.0bpw"]


def test_a_branch_without_weights_points_to_revision(hub):
    hub[0].append("measurement.json")
    with pytest.raises(ModelError, match=r"branch main.*revision"):
        fetch("some/model", None)


def test_an_unknown_model_is_not_found(hub):
    with pytest.raises(ModelError, match="not found"):
        fetch("some/model", None)
