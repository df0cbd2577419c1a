"""Files unlike the converted model: SentencePiece, a small vocabulary, odd or no templates."""

import pytest

import structgen
from structgen.engines.chat import Framing
from structgen.errors import ContextError, InputError, ModelError
from structgen.filters import ChoiceFilter, RegexFilter, SchemaFilter
from structgen.schemas import Hero

pytestmark = pytest.mark.heavy

CHAT = [{"role": "user", "content": "the <s> hero"}]


@pytest.fixture
def load(tmp_path):
    from tests.support.tiny_gguf import write_gguf

    def loaded(file=None, **options):
        path = write_gguf(tmp_path / "tiny.gguf", **file or {})
        return structgen.load(path, n_threads=1, **options)

    return loaded


def test_a_value_is_valid_without_a_chat_template(load):
    with load() as engine:
        text = engine.generate(CHAT, filters=SchemaFilter(Hero), max_new_tokens=200)
    assert Hero.model_validate_json(text)


def test_forced_text_gains_no_space_and_loses_no_byte(load):
    texts = ["the é😀", " the", "\na▁b"]
    with load() as engine:
        assert engine.generate(["a"] * 3, filters=[[ChoiceFilter([t])] for t in texts]) == texts


def test_a_stream_of_byte_tokens_joins_to_the_text(load):
    options = {"sampling": structgen.Sampling(seed=1, ban_eos=True), "max_new_tokens": 60}
    with load() as engine:
        assert "".join(engine.stream("a", **options)) == engine.generate("a", **options)


@pytest.mark.parametrize("options", [{}, {"batch_size": 1}, {"cache_capacity": "32KiB"}])
def test_guidance_at_zero_is_the_negative_prompt_however_little_room_there_is(load, options):
    prompts = [f"{'the a cat ' * 14}{number}" for number in range(3)]
    negatives = [f"{'Rude one ' * 15}{number}" for number in range(3)]
    with load(flash_attn=False, **options) as engine:
        guided = engine.generate(prompts, negative_prompt=negatives, cfg_scale=0, max_new_tokens=12)
        assert guided == engine.generate(negatives, max_new_tokens=12)


@pytest.mark.parametrize("start", ["", "{{ bos_token }}"])
def test_a_chat_begins_with_one_bos_whether_or_not_its_template_writes_it(load, start):
    with load({"template": start + "{{ messages[0].content }}"}) as engine:
        tokens, bos = engine.tokenizer.encode(CHAT), engine.tokenizer.bos
    assert (tokens[0], tokens.count(bos)) == (bos, 1)


@pytest.mark.parametrize("template", ["chatml", "{{ messages[0].content + 1 }}"])
def test_a_template_that_is_of_no_use_is_named(load, template):
    with load({"template": template}) as engine:
        with pytest.raises(ModelError, match=r"chat template.*as a string"):
            engine.generate(CHAT)
        assert engine.generate("a", filters=RegexFilter("[a-z]{3}")).isalpha()


def test_a_character_without_a_token_is_named(load):
    with load({"byte_tokens": False}) as engine:
        with pytest.raises(InputError, match="no token for '😀'"):
            engine.generate("a 😀")
        assert engine.generate("<s>a", filters=ChoiceFilter(["the é"])) == "the é"


def test_a_file_without_a_tokenizer_is_named(load):
    with pytest.raises(ModelError, match="no tokenizer"):
        load({"vocabulary": False})


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({}, "a model with a longer context"),
        ({"n_ctx": 256}, "raise n_ctx"),
        ({"cache_capacity": "32KiB"}, "raise cache_capacity"),
    ],
)
def test_a_long_prompt_names_what_limits_it(load, options, fix):
    with load(**options) as engine, pytest.raises(ContextError, match=fix):
        engine.generate("x" * 2000)


@pytest.mark.parametrize("space", ["", "▁"])
def test_code_llamas_infilling_marks_are_found_in_either_spelling(load, space):
    names = [f"{space}<{name}>" for name in ("PRE", "SUF", "MID")]
    with load({"controls": names}) as engine:
        request = Framing(engine, None, "infilling", {}).request("a<FILL>b")
        marks = [engine.control_tokens[name] for name in names]
        assert [t for t in engine.tokenizer.encode(request.prompt) if t in marks] == marks
