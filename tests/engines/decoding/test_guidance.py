import numpy as np
import pytest
import torch

import structgen
from structgen import Sampling
from structgen.filters import SchemaFilter
from structgen.schemas import Event
from structgen.testing import noise
from tests.support.models import plain_logits, saved, tiny_engine, tiny_model
from tests.support.slots import slot_engine

CHEERFUL, RUDE = "Be cheerful, and say hello to everyone you meet: ", "Be rude: "
SCALES = [0, 0.4, 1, 1.6, 2]


def plain_guidance(model, tokenizer, scale, count):
    prompts, output = [tokenizer.encode(CHEERFUL), tokenizer.encode(RUDE)], []
    while len(output) < count:
        positive, negative = (plain_logits(model, p + output)[-1].log_softmax(0) for p in prompts)
        token = int(torch.argmax(scale * positive + (1 - scale) * negative))
        if token in tokenizer.vocabulary.eos:
            break
        output.append(token)
    return tokenizer.vocabulary.decode(output).decode(errors="replace")


@pytest.mark.parametrize("kind", ["llama", "gpt2", "bloom"])
def test_a_batch_of_scales_agrees_with_the_plain_formula(kind, tmp_path):
    changes = {"num_key_value_heads": "unset", "head_dim": "unset"}
    model = tiny_model(kind, **changes)
    if kind == "llama":
        engine = structgen.load(saved(model, tmp_path), device="cpu", dtype="float32", batch_size=3)
    else:
        engine = tiny_engine(model, batch_size=3)
    options = {"negative_prompt": RUDE, "cfg_scale": SCALES, "max_new_tokens": 12}
    texts = engine.generate([CHEERFUL] * len(SCALES), **options)
    assert texts == [plain_guidance(model, engine.tokenizer, scale, 12) for scale in SCALES]
    assert len(set(texts)) > 2


@pytest.mark.parametrize("sampling", [Sampling(temperature=0), Sampling(seed=4, top_k=40)])
@pytest.mark.parametrize("filters", [None, [SchemaFilter(Event)]])
def test_0_is_the_negative_prompt_and_1_the_positive(sampling, filters):
    engine, options = noise(), {"filters": filters, "max_new_tokens": 150, "sampling": sampling}
    guided = engine.generate([CHEERFUL] * 2, negative_prompt=RUDE, cfg_scale=[0, 1], **options)
    if filters is None:  # quotes and loops are judged against the positive prompt
        assert guided == engine.generate([RUDE, CHEERFUL], **options)
    else:
        assert all(Event.model_validate_json(text) for text in guided)
        assert guided[1] == engine.generate(CHEERFUL, **options) != guided[0]


@pytest.mark.parametrize(
    "limits", [{"batch_size": 1}, {"step_tokens": 3}, {"cache_slots": 90}, {"has_states": True}]
)
def test_halves_that_cannot_share_a_pass_still_agree(limits):
    prompts = [f"{number} {CHEERFUL}" for number in range(4)]
    options = {"negative_prompt": [RUDE * 5, None, RUDE, ""], "cfg_scale": [2, 1, 0.5, 1]}
    options |= {"max_new_tokens": 25, "sampling": Sampling(temperature=0, ban_eos=True)}
    tight = slot_engine(**limits)
    assert tight.generate(prompts, **options) == slot_engine().generate(prompts, **options)
    assert not tight.backend.faults


def test_a_guided_stream_joins_to_the_guided_text():
    options = {"negative_prompt": RUDE, "cfg_scale": 1.5, "max_new_tokens": 30}
    text = noise().generate(CHEERFUL, **options)
    assert "".join(noise().stream(CHEERFUL, **options)) == text
    assert text != noise().generate(CHEERFUL, max_new_tokens=30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cfg_scale": 2}, "needs a negative_prompt"),
        ({"negative_prompt": "a", "cfg_scale": np.nan}, "cfg_scale is nan"),
        ({"negative_prompt": ["a", "b"], "cfg_scale": 2}, "2 entries for 1"),
        ({"negative_prompt": 3, "cfg_scale": 2}, "use a string"),
        ({"negative_prompt": "0" * 200_000, "cfg_scale": 2}, "no room"),
    ],
)
def test_bad_guidance_is_named(options, message):
    with pytest.raises(structgen.StructgenError, match=message):
        noise().generate("a", **options)
