import numpy as np
import pytest
from pydantic import BaseModel
from transformers import AutoConfig, AutoModel

from structgen import Extractor
from structgen.engines import sentences
from structgen.errors import ContextError
from tests.support.models import SMALL, tiny_tokenizer
from tests.support.speaking import speaking
from tests.support.students import near_by_words


class Note(BaseModel):
    topic: str | None


ANSWER = '{"topic": null}'


def rows(*texts):
    return [(text, {"topic": text.split()[0]}) for text in texts]


def shown(request):
    return [message["content"] for message in request.prompt[1:-1:2]]


@pytest.fixture
def _words(monkeypatch):
    near_by_words(monkeypatch)


@pytest.mark.usefixtures("_words")
class TestNearest:
    def test_each_document_gets_its_own_with_the_nearest_last(self):
        engine = speaking(ANSWER)
        examples = rows("red wine", "red car", "blue car", "white wine")
        extractor = Extractor(Note, model=engine, examples=examples, nearest=2)

        list(extractor.map(["a blue car", "red wine or white wine wine red"]))

        first, second = engine.requests
        assert shown(first) == ["red car", "blue car"]
        assert shown(second) == ["white wine", "red wine"]
        assert first.shared_messages == 1
        assert first.prompt[0] == second.prompt[0]

    def test_examples_and_pieces_together_fit_the_context(self, caplog):
        engine = speaking(ANSWER, context_length=1000)
        examples = rows(*(f"t{n} " + "fox " * 40 for n in range(9)), "long " * 900)
        extractor = Extractor(Note, model=engine, examples=examples, nearest=8)

        result = extractor.run("The fox ran on. " * 60 + "Its topic is foxes.")

        assert result.status != "failed", result.error
        assert "1 of the 10 examples are never shown" in caplog.text
        assert len(engine.requests) > 2
        assert all(0 < len(shown(request)) < 8 for request in engine.requests)
        assert max(engine.count_tokens(request.prompt) for request in engine.requests) < 900

    def test_if_none_fits_that_is_said(self):
        engine = speaking(ANSWER, context_length=1000)
        with pytest.raises(ContextError, match="Use shorter examples"):
            Extractor(Note, model=engine, examples=rows("long " * 900), nearest=1).run("a")


def test_the_warning_that_only_some_examples_fit_names_nearest(caplog):
    examples = rows(*(f"t{n} " + "fox " * 40 for n in range(20)))
    Extractor(Note, model=speaking(ANSWER, context_length=1000), examples=examples).run("a")
    assert "--nearest" in caplog.text


def test_a_texts_vector_does_not_depend_on_its_batch(tmp_path, monkeypatch):
    AutoModel.from_config(AutoConfig.for_model("bert", **SMALL)).save_pretrained(tmp_path)
    tokenizer = tiny_tokenizer()
    tokenizer.pad_token = tokenizer.eos_token
    tokenizer.save_pretrained(tmp_path)
    monkeypatch.setattr(sentences, "SENTENCE_MODEL", str(tmp_path))
    texts = ["long " * 9000, "李 \ud800", *(f"text {n}" for n in range(40))]

    vectors = sentences.sentence_vectors(texts)

    alone = np.vstack([sentences.sentence_vectors([text]) for text in texts])
    np.testing.assert_allclose(vectors, alone, atol=1e-5)
    assert (vectors @ vectors.T).argmax(1).tolist() == list(range(len(texts)))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
