"""`--ray` from its options to its results, on a real Ray and a scripted model."""

import itertools
import threading
from contextlib import closing

import pytest

from structgen import BudgetError, Document, InputError, ModelError
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.ray import RayOptions, results
from structgen.cli.options.task import TaskOptions
from structgen.ray import deaths
from structgen.testing import scripted
from tests.ray.stand_ins import ADA, Mortal, Stillborn, loads, texts

pytestmark = pytest.mark.heavy

PERSON = "tests.ray.stand_ins:Person"


@pytest.fixture
def on_ray(cluster, tmp_path):
    def run(documents, task=None, model=None, workers=2):
        task, model = task or TaskOptions(PERSON), model or Mortal(folder=str(tmp_path))
        return results(task, model, RayOptions(cluster, workers), documents)

    return run


def documents(count):
    return [Document(text, id=n, source=f"rows:{n}") for n, text in enumerate(texts(count))]


def records(results):
    return [result.to_record() for result in results]


def plainly(documents, task=None):
    with scripted([ADA]) as engine:
        return records((task or TaskOptions(PERSON)).extractor(engine).map(documents))


def test_records_equal_a_plain_runs_though_a_worker_is_killed(on_ray, tmp_path, caplog):
    given = documents(100)
    given[3] = Document("", id=3, error="Row 3 is torn.")
    given[80] = Document("Just once, Ada was 36.", id=80, pages=(0, 5))

    got = list(on_ray(given))

    assert records(got) == plainly(given)
    assert [result.document for result in got] == given
    assert (got[0].value, got[3].status) == ({"name": "ADA", "age": 36}, "failed")
    assert (tmp_path / "killed").exists()
    assert set(loads(tmp_path)) == {"1"}
    assert "A Ray worker died" in caplog.text
    assert "This model is pretended." in caplog.text


def test_a_document_that_kills_every_worker_fails_alone(on_ray, monkeypatch):
    monkeypatch.setattr(deaths, "SUSPECT", 1)
    monkeypatch.setattr(deaths, "GUILTY", 2)
    given = documents(6)
    given[2] = Document("Ada is always 36.", source="rows:2")

    got = records(on_ray(given, workers=1))

    fatal = got.pop(2)
    assert (fatal["status"], fatal["value"]) == ("failed", None)
    assert fatal["error"].startswith("rows:2 was running in 2 Ray workers as they died.")
    assert got == plainly(given[:2] + given[3:])


def test_endless_input_is_read_only_a_little_ahead(on_ray):
    numbers = itertools.count()
    with closing(on_ray((Document("Ada, 36", id=n) for n in numbers), workers=1)) as running:
        assert [result.id for result in itertools.islice(running, 10)] == list(range(10))
    assert next(numbers) <= 10 + 8 * scripted([ADA]).batch_size


def test_results_come_while_input_stalls_and_before_its_error(on_ray):
    answered = threading.Event()

    def pipe():
        yield Document("Ada, 36", id=1)
        assert answered.wait(60)
        yield Document("Ada, 36", id=2)
        raise InputError("The pipe broke.")

    running = on_ray(pipe(), workers=1)
    assert next(running).id == 1
    answered.set()
    assert next(running).id == 2
    with pytest.raises(InputError, match="The pipe broke"):
        next(running)


def test_a_model_that_cannot_load_stops_the_job_with_its_own_message(on_ray, tmp_path):
    with pytest.raises(ModelError, match=r"^The folder \S+ holds no config.json"):
        next(on_ray(documents(1), model=ModelOptions(str(tmp_path)), workers=1))


def test_a_model_that_kills_its_worker_is_not_loaded_for_ever(on_ray, monkeypatch):
    monkeypatch.setattr(deaths, "ATTEMPTS", 2)
    with pytest.raises(ModelError, match="died 2 times before its model had loaded"):
        next(on_ray(documents(1), model=Stillborn(), workers=1))


def test_a_budget_that_nothing_fits_stops_the_job(on_ray):
    with pytest.raises(BudgetError, match="Person needs at least"):
        next(on_ray(documents(1), TaskOptions(PERSON, max_tokens=1), workers=1))
