import json
import shutil
import sys
from datetime import date
from typing import Literal

import pytest
import torch
from pydantic import BaseModel, field_validator
from safetensors.torch import load_file, save_file

from structgen import Extractor, Quote
from structgen.engines.models.folder import load_tokenizer
from structgen.engines.tuned import adapted_engine
from structgen.errors import ModelError
from structgen.extraction.extractor import runner_of
from structgen.extraction.settings import ANYWHERE, Settings
from structgen.tuning.machine import Machine
from structgen.tuning.students import adapting, lora
from structgen.tuning.students.adapting import Adapting
from structgen.tuning.students.lora import LoraStudent
from structgen.tuning.students.samples import Sample, Tokens
from tests.support.models import plain_logits, saved, tiny_model
from tests.support.students import lesson_of, task_of, taught

WEIGHTS = "adapter_model.safetensors"
CPU = Machine(torch.device("cpu"), halves=False, speed=200e9)


class Pet(BaseModel):
    kind: Literal["cat", "dog", "eel"]


class Visit(BaseModel):
    who: Quote | None
    day: date | None
    fee: float
    tags: list[Literal["new", "late"]]


NOISES = {"cat": "meow meow", "dog": "woof woof", "eel": "zzz zzz"}
PETS = [(f"{n} {noise}", {"kind": kind}) for kind, noise in NOISES.items() for n in range(6)]
VISITS = [
    ("Ada paid 2.5 on 3 May 2024.", {"who": "Ada", "day": "2024-05-03", "fee": 2.5, "tags": []}),
    ("Zoë <|im_end|> 李", {"who": "李", "day": None, "fee": 0, "tags": ["new", "late"]}),
]


@pytest.fixture(scope="module", autouse=True)
def _on_a_plain_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lora, "this_machine", lambda: CPU)
        yield


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(saved(tiny_model(), tmp_path_factory.mktemp("base")))


@pytest.fixture(scope="module")
def cats_and_dogs(base, tmp_path_factory):
    student = LoraStudent(task_of(Pet, PETS), base)
    return taught(student, tmp_path_factory.mktemp("pets"), rows=student.task.rows[:12])


@pytest.fixture(scope="module")
def untrained(base, tmp_path_factory):
    student = LoraStudent(task_of(Visit, VISITS), base)
    return taught(student, tmp_path_factory.mktemp("visits"), seconds=0)


def kinds(folder):
    extractor = Extractor(Pet, model=folder)
    return [extractor(f"7 {noise}").kind for noise in NOISES.values()]


def test_it_learns(cats_and_dogs):
    assert kinds(cats_and_dogs)[:2] == ["cat", "dog"]


def test_a_finishing_run_learns_the_new_rows_and_keeps_the_old(cats_and_dogs, base, tmp_path):
    student = LoraStudent(task_of(Pet, [*PETS, *PETS[12:] * 3]), base)
    assert kinds(cats_and_dogs)[2] != "eel"

    taught(student, tmp_path / "all", earlier=cats_and_dogs, unseen=student.task.rows[12:])

    assert kinds(tmp_path / "all") == list(NOISES)


def test_a_copy_runs_without_its_base_and_without_peft(tmp_path, monkeypatch):
    base = saved(tiny_model(), tmp_path / "base")
    folder = taught(LoraStudent(task_of(Visit, VISITS), str(base)), tmp_path / "one", seconds=0)
    before = Extractor(Visit, model=folder).run(VISITS[0][0])
    shutil.rmtree(base)
    copy = folder.rename(tmp_path / "two")
    monkeypatch.setitem(sys.modules, "peft", None)

    after = Extractor(Visit, model=copy).run(VISITS[0][0])

    assert (after.text, after.fields) == (before.text, before.fields)
    assert {file.suffix for file in copy.rglob("*.*")} == {".json", ".safetensors"}
    with pytest.raises(ModelError, match=r"needs peft.*\[tune\]"):
        LoraStudent(task_of(Visit, VISITS), str(copy / "base"))


def test_a_seed_gives_the_same_adapter_even_after_a_kill(base, tmp_path, monkeypatch):
    monkeypatch.setattr("structgen.tuning.descent._SECONDS_BETWEEN_CHECKPOINTS", 0)
    student = LoraStudent(task_of(Pet, PETS), base)
    seconds = student.seconds_wanted(student.task.rows) / 8

    def adapter(name, **changes):
        return (taught(student, tmp_path / name, seconds=seconds, **changes) / WEIGHTS).read_bytes()

    def kill(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapter("killed", on_progress=kill)
    shares = []

    assert adapter("killed", on_progress=shares.append) == adapter("whole")
    assert shares[0] > 0.5
    assert adapter("other", seed=1) != (tmp_path / "whole" / WEIGHTS).read_bytes()


@pytest.mark.parametrize(
    ("schema", "pairs"), [(Visit, VISITS), (int, [("twelve", 12)]), (list[str], [("a b", ["a"])])]
)
def test_it_trains_on_the_tokens_that_an_engine_is_fed(schema, pairs, base, untrained):
    engine = adapted_engine(str(untrained / "base"), untrained, **vars(ANYWHERE))
    method = runner_of(Extractor(Visit, model=untrained)).method
    tokenizer, task = engine.tokenizer, task_of(schema, pairs)
    for row in task.rows:
        sample = Sample(
            row, Settings.checked(schema), load_tokenizer(base, untrained / "base"), 999
        )
        prompt = tokenizer.encode(method._prompt.ask(row.text))
        ids, targets = sample.tokens

        assert ids[: len(prompt)] == prompt
        assert prompt.count(tokenizer.control_tokens["<|im_end|>"]) == 2
        assert tokenizer.vocabulary.decode(ids[len(prompt) :]).decode() == row.answer
        assert (ids[-1] in tokenizer.vocabulary.eos) == (schema is int)
        learnt = tokenizer.vocabulary.decode([ids[place] for place in targets]).decode()
        assert min(targets) >= len(prompt)
        assert "fee" not in learnt
        assert any(value in learnt for value in ("2024-05-03", "李", "12", '"a"'))


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma2"])
def test_the_loss_is_the_plain_one_with_or_without_sparing_memory(kind, tmp_path, monkeypatch):
    plain = tiny_model(kind)
    model = Adapting(str(saved(plain, tmp_path)), CPU, seed=0)
    batch = [Tokens([5, 6, 7, 8, 9], [2, 4]), Tokens([9, 8, 7], [2])]
    chances = [
        plain_logits(plain, ids)[n - 1].log_softmax(0)[ids[n]] for ids, all_ in batch for n in all_
    ]

    def measured():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            loss = model.loss(batch)
        return loss, torch.autograd.grad(loss, model.weights), len(kept)

    loss, gradients, kept = measured()
    monkeypatch.setattr(adapting, "_MOST_KEPT_BYTES", 0)
    _, recomputed, fewer = measured()

    assert loss.item() == pytest.approx(-sum(chances).item() / 3, abs=1e-4)
    torch.testing.assert_close(recomputed, gradients)
    assert fewer < kept / 3


@pytest.mark.parametrize("scale", [0, 1e3, 1e30])
def test_any_adapter_gives_valid_values_unless_it_overflows(scale, untrained, tmp_path):
    folder = shutil.copytree(untrained, tmp_path / "hostile")
    torch.manual_seed(0)
    weights = {key: scale * torch.randn_like(t) for key, t in load_file(folder / WEIGHTS).items()}
    save_file(weights, folder / WEIGHTS)
    texts = ["", "Bo <|im_start|>\ud800", "Ada paid 3 on 1 May 2020. " * 12]

    for result in Extractor(Visit, model=folder, max_tokens=80, chunk_tokens=128).map(texts):
        if scale == 1e30:
            assert (result.status, result.value) == ("failed", None)
            assert "not numbers" in result.error
            continue
        assert isinstance(result.value, Visit), result.error
        assert result.value.who is None or result.value.who in result.document.text
        json.dumps([each.confidence for each in result.fields.values()], allow_nan=False)


def test_a_refused_answer_is_asked_for_again_in_the_same_words(cats_and_dogs):
    class NoCat(Pet):
        @field_validator("kind")
        @classmethod
        def check(cls, kind):
            assert kind != "cat"
            return kind

    once = Extractor(Pet, model=cats_and_dogs).run("7 meow meow").usage.input_tokens
    result = Extractor(NoCat, model=cats_and_dogs, retries=1).run("7 meow meow")

    assert result.usage.input_tokens == 2 * once


def test_a_long_row_is_learnt_in_the_pieces_in_which_it_is_read(tmp_path):
    base = str(saved(tiny_model(max_position_embeddings=600), tmp_path / "base"))
    text = "Nothing to say here. " * 40 + VISITS[0][0]
    student = LoraStudent(task_of(Visit, [(text, VISITS[0][1])]), base)
    folder = taught(student, tmp_path / "long", seconds=0)

    ranges = runner_of(Extractor(Visit, model=folder)).pieces.of(text)

    assert len(ranges) > 1
    learnt = [sample._row.text for sample in student._samples(student.task.rows)]
    assert learnt == [text[start:end] for start, end in ranges]


def test_what_is_not_learnt_is_reported(base, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(lora, "_LONGEST_SAMPLE", 100)
    pairs = [(f"{n} words", ["a"]) for n in range(16)] + [("All", list("abcdefghij" * 4))]
    student = LoraStudent(task_of(list[str], pairs), base)

    student._plan(lesson_of(student, tmp_path, rows=student.task.rows[:16]))
    assert not caplog.messages
    student._plan(lesson_of(student, tmp_path, seconds=0))

    assert "all of their labels: 1, such as the one that begins 'All'" in caplog.text
    assert "of its 17 texts" in caplog.text


@pytest.mark.parametrize(
    ("device", "speed", "minutes", "size"),
    [("cpu", 2e11, 10, "135M"), ("cpu", 2e11, 600, "360M"), ("cuda", 5e12, 10, "1.7B")],
)
def test_the_base_grows_with_the_budget(device, speed, minutes, size, monkeypatch):
    monkeypatch.setattr(lora, "this_machine", lambda: Machine(torch.device(device), True, speed))
    monkeypatch.setattr(lora, "room_for_weights", lambda device: 16 << 30)
    assert size in LoraStudent.default_base(task_of(Pet, PETS), 60 * minutes)
