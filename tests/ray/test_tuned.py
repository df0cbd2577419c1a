"""A tuned folder on Ray."""

import json
from dataclasses import dataclass

import pytest

from structgen import Document
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.ray import RayOptions, results
from structgen.cli.options.task import TaskOptions
from structgen.ray import BatchExtractor
from tests.support import tuned
from tests.support.tuned import TEXT, VALUE, doubts, write_folder

pytestmark = pytest.mark.heavy


@dataclass(frozen=True)
class WithItsStudent(ModelOptions):
    def for_extraction(self):
        tuned.install(setattr)  # in the worker
        return super().for_extraction()


@pytest.fixture
def model(tmp_path, monkeypatch):
    tuned.install(monkeypatch.setattr)
    return str(write_folder(tmp_path / "model"))


def test_workers_run_the_folder_with_its_schema_and_the_precision(cluster, model):
    options = WithItsStudent(model, device="cpu")
    task = TaskOptions(precision=0.9).for_model(options)
    (result,) = results(task, options, RayOptions(cluster, 1), [Document(TEXT)])
    assert (result.data, doubts(result.to_record())) == (VALUE, {"/total": "unsure"})


def test_a_batch_gets_its_doubts(model):
    (row,) = BatchExtractor(None, model=model, precision=0.9)({"text": [TEXT]}).to_pylist()
    assert json.loads(row["value"]) == VALUE
    assert doubts({"fields": json.loads(row["fields"])}) == {"/total": "unsure"}
