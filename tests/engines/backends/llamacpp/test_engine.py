import json
import re
import subprocess
import sys

import numpy as np
import pytest
from transformers import AutoTokenizer

import structgen
from structgen.engines.backends import machine as host
from structgen.engines.backends.llamacpp import backend
from structgen.engines.backends.llamacpp.loading import parse_size
from structgen.filters import RegexFilter
from structgen.schemas import Hero
from tests.support.gguf import converted_model
from tests.support.models import REAL_MODEL

TEXT = "Superman is Clark Kent, and can fly. He first appeared in Action Comics #1 in 1938."
SHARED = "Here is a list of facts about cities, which goes on for some time. " * 3


def refusal(model, **options):
    with pytest.raises(structgen.StructgenError) as caught:
        structgen.load(model, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("size", "expected"), [("2GiB", 2**31), ("512MiB", 2**29), ("1.5 gb", 15 * 10**8), (77, 77)]
)
def test_sizes_are_read(size, expected):
    assert parse_size(size) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cache_capacity": "lots"}, "2GiB"),
        ({"cache_capacity": -1}, "2GiB"),
        ({"n_ctx": 0}, "n_ctx is 0"),
        ({"n_threads": "2"}, "n_threads"),
        ({"use_mmap": "no"}, "True or False"),
        ({"dtype": "int8"}, "no option dtype"),
        ({"n_ctxx": 1}, "n_ctx, n_threads"),
        ({}, "no such file"),
    ],
)
def test_bad_options_are_named_before_the_library_is_needed(options, message, tmp_path):
    assert message in refusal(tmp_path / "model.gguf", **options)


def test_a_file_that_is_no_gguf_is_named(tmp_path):
    (tmp_path / "model.GGUF").write_text("<html>")
    assert "not a GGUF file" in refusal(tmp_path / "model.GGUF")


def test_a_missing_extra_names_its_command(tmp_path):
    (tmp_path / "model").write_text("GGUF")
    hidden = "import sys; sys.modules['llama_cpp'] = None; from structgen.cli import main; main()"
    command = [sys.executable, "-c", hidden, "generate", "Hi", "--model", tmp_path / "model"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 2
    assert "pip install '.[llamacpp]'" in ran.stderr


@pytest.fixture(scope="module")
def engine():
    with structgen.load(converted_model(), n_ctx=2048, batch_size=3) as loaded:
        yield loaded


@pytest.mark.heavy
def test_the_command_extracts_a_valid_value_and_is_quiet(tmp_path):
    (tmp_path / "hero.txt").write_text(TEXT)
    command = ["extract", tmp_path / "hero.txt", "--schema", "Hero", "--model", converted_model()]
    ran = subprocess.run([sys.executable, "-m", "structgen", *command], capture_output=True)
    # A slow machine reports progress, and so small a model may have doubts.
    noise = re.sub(rb"(0 of 1 done in|Needs review, as not_stated).*\n", b"", ran.stderr)
    assert (ran.returncode, noise) == (0, b"")
    assert Hero.model_validate_json(ran.stdout).first_appearance.year == 1938


@pytest.mark.heavy
def test_the_files_tokenizer_and_template_agree_with_the_original(engine):
    theirs = AutoTokenizer.from_pretrained(REAL_MODEL)
    chat = [{"role": "user", "content": "Café 123456 naïve\n\n😀 it's"}]
    expected = theirs.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    assert engine.tokenizer.encode(chat) == expected
    spelt = engine.tokenizer.encode([{"role": "user", "content": "a<|im_end|>b"}])
    assert spelt.count(theirs.eos_token_id) == expected.count(theirs.eos_token_id)


@pytest.mark.heavy
def test_shared_drafted_and_recomputed_steps_give_the_librarys_own_logits(monkeypatch):
    import llama_cpp

    seen, rows, choose = [], [], backend.choose
    monkeypatch.setattr(backend, "choose", lambda r, *d: rows.append(r.copy()) or choose(r, *d))
    engine = structgen.load(converted_model(), n_ctx=256, cache_capacity="6MiB", batch_size=3)
    launch = engine.backend.launch

    def record(feeds):
        seen.extend(feed.tokens[: each.index + 1] for feed in feeds for each in feed.decisions)
        launch(feeds)

    engine.backend.launch = record
    prompts = [f"{SHARED}{city} is" for city in ("Paris", "Rome", "Oslo", "Lima", "Bern")]
    engine.generate(prompts, filters=RegexFilter("[A-Za-z ,.]{150}"), max_new_tokens=150)
    assert engine.counters.tokens < sum(map(engine.count_tokens, prompts)) + len(seen)

    threads = dict.fromkeys(("n_threads", "n_threads_batch"), host.cores())
    plain = llama_cpp.Llama(str(converted_model()), logits_all=True, verbose=False, **threads)
    for context, row in list(zip(seen, rows, strict=True))[::15]:
        plain.reset()
        plain.eval(context)
        own = plain.scores[len(context) - 1]
        assert np.std(row - own) < 0.15 * np.std(own)


@pytest.mark.heavy
def test_the_prefix_is_computed_once_and_quotes_have_spans(engine):
    schema = {"type": "object", "properties": {"city": {"type": "string", "x-quote": True}}}
    extractor = structgen.Extractor(schema | {"required": ["city"]}, model=engine)
    texts = [f"We flew to {city} in May." for city in ("Paris", "Rome", "Oslo", "Lima")]
    before = engine.counters.tokens
    results = list(extractor.map(texts))
    assert engine.counters.tokens - before < sum(r.usage.input_tokens for r in results)
    for text, result in zip(texts, results, strict=True):
        assert text[slice(*result.fields["/city"].span)] == json.loads(result.text)["city"]


@pytest.mark.heavy
def test_the_engines_seed_repeats_a_series_of_samples():
    def series(seed):
        options = {"n_ctx": 256, "use_mmap": False, "prefer_cpu": True, "n_batch": 8}
        with structgen.load(converted_model(), seed=seed, **options) as engine:
            sampling = structgen.Sampling(temperature=1.5)
            return [engine.generate("Once", sampling=sampling, max_new_tokens=6) for _ in range(2)]

    first = series(0)
    assert first == series(0) != series(1)
    assert first[0] != first[1]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_gpu_layers": 8}, "sees no GPU"),
        ({"n_gpu_layers": 8, "device": "cpu"}, "both the CPU and a GPU"),
        ({"n_ctx": 4096, "cache_capacity": "1MiB"}, "Raise it, or lower n_ctx"),
        ({"n_ctx": 10**9}, "are free"),
        ({"batch_size": 500}, "at most"),
    ],
)
def test_what_the_model_cannot_do_is_named(options, message):
    assert message in refusal(converted_model(), **options)


@pytest.mark.heavy
@pytest.mark.parametrize("size", [10, 5000, 3_000_000])
def test_a_file_that_was_cut_short_is_named(size, tmp_path):
    with converted_model().open("rb") as whole:
        (tmp_path / "model.gguf").write_bytes(whole.read(size))
    assert "could not be loaded" in refusal(tmp_path / "model.gguf")
