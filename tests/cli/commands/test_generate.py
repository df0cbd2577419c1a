import json
import os
import threading
import time

import pytest

from structgen import Sampling
from structgen.documents import Document
from structgen.engines.chat import Framing
from structgen.errors import Unavailable
from structgen.filters import ChoiceFilter, PrefixFilter, RegexFilter
from structgen.jobs.completions import Completer
from structgen.testing import noise
from tests.support.speaking import FIM, last_turn, speaking

LONG = "On and on it goes. " * 30
ADULT = """
from pydantic import BaseModel, field_validator
print("imported")
class Adult(BaseModel):
    age: int
    @field_validator("age")
    @classmethod
    def of_age(cls, age):
        assert age >= 18, "too young"
        return age
"""


def write_rows(path, *rows):
    path.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in rows))


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize(
    ("arguments", "stdin", "out"),
    [
        (["zoë "], b"", "ZOË \n"),
        ([], "zoë\n  two\n".encode(), "ZOË\n  TWO\n"),
        (["-", "--encoding", "cp1251"], "да".encode("cp1251"), "ДА\n"),
        (["ab", "--echo"], b"", "abAB\n"),
        (["one two three", "--stop", "O T", "--stop", "never"], b"", "ONE TW\n"),
        (["one", "--stop", "ONE"], b"", "\n"),
    ],
)
def test_one_prompt_prints_its_text(cli, arguments, stdin, out, stream):
    ran = cli("generate", *arguments, stream, stdin=stdin, engine=speaking(str.upper))
    assert (ran.code, ran.out, ran.err) == (0, out, "")


def test_a_system_message_or_chat_brings_in_the_template(cli):
    for arguments, system in ((["--chat"], ""), (["--system", "S"], "<|start|>system\nS<|end|>\n")):
        assert cli("generate", "Hi", *arguments, engine=(engine := speaking())).out == "Fine.\n"
        assert engine.prompts == [f"{system}<|start|>user\nHi<|end|>\n<|start|>assistant\n"]


def test_every_option_reaches_the_request(cli):
    line = (
        "generate Hi --prefix F --prefix G --regex [A-Z].+ --choice Fine. --choice Good. "
        "--prefer-eos --max-tokens 9 --stop X --stop-token 5 --no-add-bos --truncate-prompt "
        "--negative-prompt Bye --cfg-scale 1.5 --temperature 0.7 --top-k 4 --top-p 0.9 --top-a 0.1 "
        "--min-p 0.2 --repetition-penalty 1.1 --ban-eos --seed 3"
    )
    ran = cli(*line.split(), engine=(engine := speaking()))
    assert (ran.code, ran.out) == (0, "Fine.\n")
    limits = {"top_k": 4, "top_p": 0.9, "top_a": 0.1, "min_p": 0.2, "repetition_penalty": 1.1}
    filters = (PrefixFilter(["F", "G"]), RegexFilter("[A-Z].+"), ChoiceFilter(["Fine.", "Good."]))
    expected = {
        "filters": filters,
        "prefer_eos": True,
        "max_tokens": 9,
        "stop_strings": ("X",),
        "stop_tokens": {5},
        "add_bos": False,
        "truncate_prompt": True,
        "negative_prompt": "Bye",
        "cfg_scale": 1.5,
        "sampling": Sampling(temperature=0.7, ban_eos=True, seed=3, **limits),
    }
    assert {name: getattr(engine.requests[0], name) for name in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "sampling"),
    [
        ("", None),
        ("--repetition-penalty 2", Sampling(temperature=0, repetition_penalty=2)),
        ("--seed 7", Sampling(seed=7)),
        ("--seed 8 --top-k 5", Sampling(seed=8, top_k=5)),
    ],
)
def test_it_is_greedy_unless_asked_and_agrees_with_python(cli, arguments, sampling):
    ran = cli("generate", "Hi", "--max-tokens", 20, *arguments.split(), engine=noise())
    assert ran.out == noise().generate("Hi", max_new_tokens=20, sampling=sampling) + "\n"


def test_in_a_chat_the_negative_prompt_is_another_system_message(cli):
    engine = speaking(lambda prompt: f"No {last_turn(prompt)}" if "rude" in prompt else "Yes")
    guided = ["--system", "kind", "--negative-prompt", "rude", "--cfg-scale", 0]
    assert cli("generate", "tea", *guided, engine=engine).out == "No tea\n"


def test_echo_puts_an_infilling_into_its_gap(cli):
    arguments = ["generate", "f(<FILL>)", "--capability", "infilling", "--echo"]
    for stream in ("--stream", "--no-stream"):
        assert cli(*arguments, stream, engine=speaking("x", controls=FIM)).out == "f(x)\n"
    ran = cli(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert "no infilling tokens" in ran.err


def test_a_cut_or_closed_text_is_said_to_be(cli):
    ran = cli("generate", "Hi", "--max-tokens", 5, engine=speaking(LONG))
    assert (ran.code, "--max-tokens" in ran.err) == (0, True)
    ran = cli("generate", "Hi", engine=speaking(LONG, context_length=20))
    assert (ran.code, ran.out[:5], "context is full" in ran.err) == (1, LONG[:5], True)
    says = [json.dumps({"name": LONG, "age": 36})]
    ran = cli("generate", "Hi", "-s", "person.json", "--max-tokens", 30, says=says)
    assert (ran.code, list(json.loads(ran.out))) == (1, ["name", "age"])
    assert ran.err.startswith("Truncated: The text was closed early: the token budget")


def test_a_long_prompt_is_truncated_only_when_asked(cli):
    ran = cli("generate", LONG, engine=speaking(context_length=50))
    assert (ran.code, ran.out, "--truncate-prompt" in ran.err) == (1, "", True)
    ran = cli("generate", LONG, "--truncate-prompt", engine=speaking(context_length=50))
    assert (ran.code, ran.out) == (0, "Fine.\n")


def test_a_value_that_a_validator_refuses_is_never_printed(cli, folder):
    (folder / "adult.py").write_text(ADULT)
    ran = cli("generate", "Tim", "-s", "adult.py:Adult", "--stream", says=['{"age": 3}'])
    assert (ran.code, ran.out, "too young" in ran.err) == (1, "", True)


def test_a_file_gives_a_record_for_each_prompt_and_a_bad_one_costs_one(cli, folder):
    def answer(prompt):
        assert prompt != "crash"
        return LONG[:60] if prompt == "slow" else prompt.upper()

    rows = [{"id": "a", "prompt": "slow"}, "{broken", {"id": "c", "prompt": LONG}]
    rows += [{"id": "d", "prompt": "crash"}, {"id": "e", "prompt": 4}, {"id": "f", "prompt": "b\n"}]
    write_rows(folder / "p.jsonl", *rows)
    ran = cli("generate", "-f", "p.jsonl", engine=speaking(answer, context_length=100))
    assert [(r["id"], r["status"], r["text"]) for r in ran.records] == [
        ("a", "ok", LONG[:60]),
        *((name, "failed", None) for name in (None, "c", "d", "e")),
        ("f", "ok", "B\n"),
    ]
    assert ran.records[-1] == {
        "id": "f",
        "source": "p.jsonl:6",
        "status": "ok",
        "text": "B\n",
        "ending": "complete",
        "error": None,
        "usage": {"input_tokens": 2, "output_tokens": 2},
    }
    assert ran.code == 1
    assert "2 ok, 4 failed. First failed: p.jsonl:2" in ran.err


def test_a_plain_file_has_a_prompt_a_line_and_runs_as_batches(cli, folder):
    prompts = [f"prompt number {number}" for number in range(60)]
    (folder / "p.txt").write_text("\r\n".join(["", *prompts]), encoding="utf-8-sig")
    ran = cli("generate", "-f", "p.txt", engine=(engine := speaking(str.upper, batch_size=8)))
    assert [(r["id"], r["text"].lower()) for r in ran.records] == list(enumerate(prompts, 2))
    assert engine.counters.passes < sum(r["usage"]["output_tokens"] for r in ran.records) / 2


def test_prompts_are_read_only_as_needed_and_leaving_frees_the_rest():
    engine = speaking(lambda prompt: "Fine." if prompt == "0" else LONG, batch_size=2, pause=0.002)
    completer = Completer(engine, Framing(engine, None, "completion", {}), None, echo=False)
    records = completer.records(Document(str(number)) for number in range(1000))
    assert next(records)["text"] == "Fine."
    records.close()
    assert 1 < len(engine.futures) <= 16
    assert all(future.cancelled() for future in engine.futures[1:])


def test_a_pipe_is_answered_before_it_ends(cli, folder):
    reading, writing = os.pipe()
    answered, output = [], folder / "out.jsonl"

    def converse():
        with open(writing, "wb", buffering=0) as pipe:
            pipe.write(b"one\n")
            for _ in range(2000):
                if output.exists() and b"ONE" in output.read_bytes():
                    answered.append(True)
                    break
                time.sleep(0.01)
            pipe.write(b"two\n")

    threading.Thread(target=converse).start()
    ran = cli("generate", "-f", "-", "-o", "out.jsonl", stdin=reading, engine=speaking(str.upper))
    texts = [json.loads(line)["text"] for line in output.read_text().splitlines()]
    assert (ran.code, texts, answered) == (0, ["ONE", "TWO"], [True])


def test_records_under_a_schema_have_the_value(cli, folder):
    ada = {"name": "Ada", "age": 36}
    cli("generate", "-f", "rows.jsonl", "-s", "person.json", "-o", "all.json")
    assert [r["value"] for r in json.loads((folder / "all.json").read_text())] == [ada] * 3
    assert (
        cli("generate", "Hi", "-s", "person.json", "--format", "jsonl").records[0]["value"] == ada
    )
    cli("generate", "Hi", "-s", "person.json", "-o", "one.json")
    assert json.loads((folder / "one.json").read_text()) == ada


def test_a_budget_that_fits_no_value_stops_the_run(cli):
    ran = cli("generate", "-f", "rows.jsonl", "-s", "person.json", "--max-tokens", 2)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)


def test_a_file_named_as_the_prompt_gets_a_hint(cli):
    assert "--file" in cli("generate", "ada.txt").err


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_only_a_terminal_gets_controls_spelt_out(cli, stream):
    text = "a\x1b[2J\x9b\x07\rb\r\n\tc\n"
    assert cli("generate", "Hi", stream, engine=speaking(text)).out == text
    keyboard, terminal = os.openpty()
    try:
        cli("generate", "Hi", stream, "-o", os.ttyname(terminal), engine=speaking(text))
        shown = b""
        while not shown.endswith(b"c\r\n"):
            shown += os.read(keyboard, 1000)
        assert shown == rb"a\x1b[2J\x9b\x07\rb" + b"\r\n\tc\r\n"
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize(
    ("arguments", "placed", "options"),
    [
        ("", (None, None), {}),
        ("--base-url http://127.0.0.1:1/v1", (None, None), {"base_url": "http://127.0.0.1:1/v1"}),
        (
            "-m m.gguf --n-ctx 64 --n-threads 2 --n-batch 8 --n-gpu-layers 0 --prefer-cpu",
            ("m.gguf", None),
            {"n_ctx": 64, "n_threads": 2, "n_batch": 8, "n_gpu_layers": 0, "prefer_cpu": True},
        ),
        ("--cache-capacity 2GiB", (None, None), {"cache_capacity": "2GiB"}),
        ("--cache-capacity 4096", (None, None), {"cache_capacity": 4096}),
        (
            "--engine lmdeploy --tp 2 --session-len 9",
            (None, "lmdeploy"),
            {"tp": 2, "session_len": 9},
        ),
        (
            "--engine-option use-mmap=False --engine-option seed=3 --engine-option note=a=b",
            (None, None),
            {"use_mmap": False, "seed": 3, "note": "a=b"},
        ),
    ],
)
def test_load_gets_only_what_was_given(cli, arguments, placed, options):
    assert cli("generate", "Hi", *arguments.split()).loads == [((*placed, "auto", "auto"), options)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "stdin is empty"),
        ("Hi -f ada.txt", "one of the two"),
        ("H\udcffi", "not valid UTF-8"),
        ("-f missing.txt", "does not exist"),
        ("-f rows.jsonl --text-field body", 'they have "id", "text"'),
        ("-f ada.txt --text-field body", "are for rows"),
        ("-f rows.jsonl --stream", "--stream"),
        ("-f rows.jsonl -o rows.jsonl --overwrite", "is the input"),
        ("Hi -s person.json -o person.json --overwrite", "is the input"),
        ("Hi -o ada.txt", "--overwrite"),
        ("Hi --id-field key", "--file"),
        ("Hi --system S --echo", "--echo"),
        ("Hi --system S --capability python", "no system message"),
        ("Hi --chat --capability python", "contradicts"),
        ("Hi --capability poetry", "infilling"),
        ("Hi --capability infilling", "<FILL>"),
        ("Hi --schema Hreo", "Hero"),
        ("Hi --parser lmfe", "--schema"),
        ("Hi --regex (", "RegexFilter"),
        ("Hi --stop=", "--stop is empty"),
        ("Hi --max-tokens 0", "--max-tokens"),
        ("Hi --temperature -1", "--temperature is -1"),
        ("Hi --top-p 2", "--top-p is 2"),
        ("Hi --min-p nan", "--min-p is nan"),
        ("Hi --cfg-scale 2", "--negative-prompt"),
        ("Hi --negative-prompt Bye", "--cfg-scale"),
        ("Hi --negative-prompt Bye --cfg-scale inf", "--cfg-scale is inf"),
        ("Hi --engine-option seed", "NAME=VALUE"),
        ("Hi --engine-option n_ctx=4", "--n-ctx"),
        ("Hi --engine-option model=m", "--model"),
        ("Hi --engine-option seed=1 --engine-option seed=2", "twice"),
    ],
)
def test_what_cannot_work_is_refused_before_a_model_loads(cli, arguments, words):
    ran = cli("generate", *arguments.split())
    assert (ran.code, ran.out, ran.loads, ran.err.count("\n")) == (2, "", [], 1)
    assert words in ran.err


def test_help_lists_options_under_headings(cli):
    shown = cli("generate", "--help").out
    places = [shown.index(w) for w in ("Filters:", "--regex", "Model:", "--base-url", "Engine:")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "command", ["generate Hi", "generate Hi --stream", "generate -f -", "chat"]
)
def test_an_engine_that_can_serve_nothing_stops_the_run(cli, command):
    def answer(prompt):
        raise Unavailable("The key was refused.")

    ran = cli(*command.split(), stdin=b"a\n\nb\n", engine=speaking(answer))
    assert (ran.code, ran.out, ran.err) == (2, "", "Error: The key was refused.\n")
