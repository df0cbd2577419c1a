"""Each family against transformers. What works for it is the table in docs/engines.md."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import structgen
from structgen.engines.backends.torch.llama.decoder import LlamaBackend
from structgen.engines.backends.torch.pretrained.hybrid import HybridBackend
from structgen.engines.backends.torch.pretrained.plain import PlainBackend
from structgen.engines.models.folder import load_tokenizer
from structgen.engines.request import Request
from structgen.engines.sampling import GREEDY
from structgen.engines.tuned import adapted_engine
from structgen.tuning.machine import this_machine
from structgen.tuning.students.adapting import Adapting
from structgen.tuning.students.samples import Tokens
from tests.support.families import FAMILIES, NULLS, SHORT_LENGTH, model_of
from tests.support.models import (
    CHATML,
    assert_plain_logits,
    plain_logits,
    record_logits,
    saved,
    tiny_engine,
    tiny_model,
)

DOCS = Path(__file__).parents[4] / "docs" / "engines.md"
EXACT = {"device": "cpu", "dtype": "float32", "batch_size": None}
SYSTEM = {"role": "system", "content": "Here is some information: 12345678901234567890"}
TEXTS = ["Hi", "0987654321" * 2, "xyz", "0987654321" * 7, "abc"]
NEW_TOKENS = 12
RUNS = {
    LlamaBackend: "packed, own decoder",
    HybridBackend: "packed, with states",
    PlainBackend: "plain",
}
HYBRIDS = ["Qwen3.5", "LFM2"]


def requests(texts):
    chats = [[SYSTEM, {"role": "user", "content": text}] for text in texts]
    return [
        Request(chat, max_tokens=NEW_TOKENS, sampling=GREEDY, shared_messages=1) for chat in chats
    ]


def greedy(model, tokenizer, request):
    tokens = tokenizer.encode(request.prompt)
    output = model.generate(
        torch.tensor([tokens]),
        do_sample=False,
        max_new_tokens=NEW_TOKENS,
        eos_token_id=list(tokenizer.vocabulary.eos),
        use_cache=False,
    )
    return tokenizer.vocabulary.decode(output[0, len(tokens) :].tolist()).decode(errors="replace")


def learns(base, folder):
    """Whether an adapter that was trained on a text makes the engine find it likelier."""
    folder.mkdir()
    adapting = Adapting(str(base), this_machine(), seed=0, copy_to=folder / "base")
    ids = list(range(20, 40))
    optimiser = torch.optim.Adam(adapting.weights, 3e-3)
    for _ in range(4):
        optimiser.zero_grad()
        adapting.loss([Tokens(ids, [len(ids) - 1])]).backward()
        optimiser.step()
    adapting.save(folder)
    chances = []
    for engine in (
        structgen.load(base, **EXACT),
        adapted_engine(str(folder / "base"), folder, **EXACT),
    ):
        engine.tokenizer.encode = lambda *_: ids[:-1]
        seen = record_logits(engine)
        engine.generate("", max_new_tokens=1)
        chances.append(seen[0][1].log_softmax(-1)[ids[-1]])
    return chances[1] > chances[0] + 0.01


@pytest.mark.parametrize("name", FAMILIES)
def test_greedy_output_is_that_of_transformers_and_the_docs_say_what_works(name, tmp_path):
    model = model_of(name)
    engine = structgen.load(base := saved(model, tmp_path / "model"), **EXACT)
    seen = record_logits(engine)
    texts = [future.result().text for future in engine.submit(requests(TEXTS))]
    assert texts == [greedy(model, engine.tokenizer, each) for each in requests(TEXTS)]
    for context, row, _ in seen[::7]:
        torch.testing.assert_close(row, plain_logits(model, context)[-1], atol=3e-3, rtol=0)

    before = engine.counters.tokens
    engine.submit(requests(["new"]))[0].result()
    shares = engine.counters.tokens - before < engine.count_tokens(requests(["new"])[0].prompt)
    works = (shares, engine.drafts, learns(base, tmp_path / "tuned"))
    cells = [name, RUNS.get(type(engine.backend), "packed"), *("yes" if x else "no" for x in works)]
    assert f"| {' | '.join(cells)} |" in DOCS.read_text().splitlines()


def test_the_docs_list_no_other_family():
    table = DOCS.read_text().partition("| Family |")[2].partition("\n\n")[0]
    assert [line.split(" | ")[0][2:] for line in table.splitlines()[2:]] == list(FAMILIES)


@pytest.mark.parametrize("name", [*HYBRIDS, "Gemma 4", "Phi-4-mini", "BLOOM"])
def test_a_long_prompt_takes_few_calls_of_the_model(name):
    engine, calls = tiny_engine(model_of(name)), []
    engine.backend.model.register_forward_pre_hook(lambda *_: calls.append(1))
    prompt = "0987654321" * 100
    assert engine.count_tokens(prompt) >= 1000
    engine.generate(prompt, max_new_tokens=1)
    assert len(calls) <= 3


@pytest.mark.parametrize("name", [*HYBRIDS, "Mamba", "BLOOM"])
def test_a_fork_goes_back_to_a_kept_state_and_few_states_stay(name):
    model = model_of(name)
    engine = tiny_engine(model)
    seen, held, launch = record_logits(engine), [], engine.backend.launch
    engine.backend.launch = lambda feeds: held.append(len(engine.backend.states)) or launch(feeds)
    extractor = structgen.Extractor(
        NULLS, model=engine, examples=[("delta", dict.fromkeys("abcd"))]
    )
    extractor.run("first")
    before, texts = engine.counters.tokens, [f"alpha beta {n}" for n in range(8)]
    results = list(extractor.map(texts))
    assert engine.counters.rejected > 0 == engine.counters.preemptions
    assert engine.counters.tokens - before < sum(each.usage.input_tokens for each in results) / 2
    assert max(held) <= 2 * len(texts) + 8
    assert_plain_logits(model, seen, tolerance=3e-3)


@pytest.mark.parametrize("name", [*HYBRIDS, "BLOOM"])
def test_a_pass_that_fails_leaves_the_states_usable(name):
    model = model_of(name)
    engine, passes = tiny_engine(model), []

    def fail_some(*_):
        passes.append(1)
        if len(passes) == 4:
            raise MemoryError

    engine.backend.model.lm_head.register_forward_hook(fail_some)
    texts = [future.result().text for future in engine.submit(requests(TEXTS))]
    assert len(passes) > 4
    assert texts == [greedy(model, engine.tokenizer, each) for each in requests(TEXTS)]


@pytest.mark.parametrize("name", ["Qwen3.5", "BLOOM"])
def test_a_system_message_and_earlier_turns_are_not_read_again(name):
    """As Qwen's does, the template opens a reply otherwise than it shows an earlier one."""
    model, system = model_of(name), "0123456789" * 20
    engine = tiny_engine(model, CHATML + "<think></think>")
    seen = record_logits(engine)
    chats = [[SYSTEM | {"content": system}, {"role": "user", "content": text}] for text in "abcd"]
    engine.generate(chats, max_new_tokens=3)
    assert engine.counters.tokens < 2 * engine.count_tokens(chats[0])
    chat, read = engine.chat(system, max_new_tokens=3), []
    for digit in "1234":
        before = engine.counters.tokens
        chat.send(digit * 100)
        read.append(engine.counters.tokens - before)
    assert max(read) < 180
    assert_plain_logits(model, seen, tolerance=3e-3)


def test_a_template_that_is_kept_apart_serves_the_model_and_its_copy(tmp_path):
    folder = saved(model_of("Mistral 3 (its text model)"), tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": CHATML}))
    Adapting(str(folder), this_machine(), seed=0, copy_to=tmp_path / "copy")
    expected = tiny_engine().tokenizer.encode([SYSTEM])
    for each in (folder, tmp_path / "copy"):
        assert structgen.load(each, **EXACT).tokenizer.encode([SYSTEM]) == expected
        assert load_tokenizer("it", each).encode([SYSTEM]) == expected


def test_a_text_that_grows_past_phis_short_length_is_computed_anew_beside_short_ones():
    model = model_of("Phi-4-mini")
    engine = tiny_engine(model)
    seen = record_logits(engine)
    prompts = ["0" * (SHORT_LENGTH - 5), "0" * (SHORT_LENGTH + 9), "0" * 30]
    engine.generate(
        prompts, max_new_tokens=12, sampling=structgen.Sampling(temperature=0, ban_eos=True)
    )
    assert {SHORT_LENGTH, SHORT_LENGTH + 1} <= {len(context) for context, _, _ in seen}
    for context, row, _ in seen:
        torch.testing.assert_close(row, plain_logits(model, context)[-1], atol=1e-3, rtol=0)


def test_a_tied_head_that_is_stored_all_the_same_stays_on_our_decoder(tmp_path):
    """As in Qwen3-0.6B."""
    model = tiny_model("qwen3", tie_word_embeddings=True)
    tensors = load_file(file := saved(model, tmp_path) / "model.safetensors")
    save_file(tensors | {"lm_head.weight": model.lm_head.weight.detach().clone()}, file)
    engine = structgen.load(tmp_path, **EXACT)
    seen = record_logits(engine)
    engine.generate("Hi", max_new_tokens=3)
    assert isinstance(engine.backend, LlamaBackend)
    assert_plain_logits(model, seen)
