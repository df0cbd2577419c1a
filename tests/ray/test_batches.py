import gc
import json
import re
import runpy
from functools import partial
from pathlib import Path

import pytest

import structgen
from structgen import OptionError, SchemaError
from structgen.ray import BatchExtractor, extract
from structgen.schemas.schema import Schema
from structgen.testing import scripted
from tests.ray.stand_ins import ADA, Fussy, Person, die, loads, mortal_engine, texts

pytestmark = pytest.mark.heavy

ada = partial(scripted, [ADA])


@pytest.fixture
def data(cluster):
    import ray.data

    return ray.data


def test_rows_equal_a_plain_runs_though_a_worker_is_killed(data, tmp_path):
    given = [*texts(30), "Just once, Ada was 36.", None, " "]
    rows = data.from_items([{"id": f"{n:03}", "text": t} for n, t in enumerate(given)])
    load = partial(mortal_engine, tmp_path)

    got = extract(rows, Person, load=load, workers=2, batch_size=8).take_all()

    got.sort(key=lambda row: row["id"])
    assert [(row["id"], row["text"]) for row in got] == [
        (f"{n:03}", text) for n, text in enumerate(given)
    ]
    for row, plain in zip(got, structgen.Extractor(Person, model=ada()).map(given[:-2])):  # noqa: B905
        assert json.loads(row["value"]) == {"name": "ADA", "age": 36}
        assert json.loads(row["fields"]) == plain.to_record()["fields"]
        assert (row["status"], row["error"], row["confidence"]) == ("ok", None, plain.confidence)
        assert row["output_tokens"] == plain.usage.output_tokens
    for row in got[-2:]:
        assert (row["status"], row["value"], row["confidence"]) == ("failed", None, None)
        assert row["error"].startswith('"text" is empty')
    assert (tmp_path / "killed").exists()
    assert len(loads(tmp_path)) >= 2
    assert set(loads(tmp_path)) == {"1"}


def test_a_row_that_kills_every_worker_fails_alone(data, tmp_path):
    rows = data.from_items([{"text": "Ada, 36"}, {"text": "always"}], override_num_blocks=1)

    got = extract(rows, Person, load=partial(mortal_engine, tmp_path), workers=1).take_all()

    assert [row["status"] for row in got] == ["ok", "failed"]
    assert "was running in 4 Ray workers as they died" in got[1]["error"]


def test_a_model_that_kills_its_worker_is_not_loaded_for_ever(data):
    with pytest.raises(Exception, match="died 3 times before its model had loaded"):
        extract(data.from_items([{"text": "Ada"}]), Person, load=die).take_all()


def test_a_dataset_outlives_an_earlier_one(data):
    rows, says = data.from_items([{"text": "Ada"}]), partial(scripted, ['{"name": "Ada"}'])
    earlier, later = (extract(rows, Person, load=says, workers=1) for _ in range(2))
    del earlier
    gc.collect()
    assert [row["status"] for row in later.take_all()] == ["ok"]


def test_a_model_that_cannot_load_stops_the_job_with_its_own_message(data, tmp_path):
    with pytest.raises(Exception, match=r"The folder \S+ holds no config.json"):
        extract(data.from_items([{"text": "Ada"}]), Person, model=tmp_path).take_all()


def test_the_code_in_the_docs_runs_with_a_class_from_main(data, tmp_path, monkeypatch):
    import pyarrow as pa
    import pyarrow.parquet as pq

    page = Path(__file__).parents[2].joinpath("docs/scaling.md").read_text()
    code = "\n".join(re.findall(r"^```py\n(.*?)^```", page, re.M | re.S))
    (tmp_path / "job.py").write_text(code.replace("/data/", f"{tmp_path}/"))
    pq.write_to_dataset(pa.table({"text": ["Ada orders 12 lamps.", None]}), tmp_path / "messages")
    order = '{"customer": "Ada", "quantity": 12}'
    monkeypatch.setattr(structgen, "load", lambda *_, **__: scripted([order]))

    runpy.run_path(str(tmp_path / "job.py"), run_name="__main__")

    for folder in ("orders", "orders-by-hand"):
        written = pq.read_table(tmp_path / folder).sort_by("status")
        assert written["status"].to_pylist() == ["failed", "ok"]
        assert json.loads(written["value"][1].as_py()) == {"customer": "ADA", "quantity": 12}


@pytest.mark.parametrize("batch_format", ["numpy", "pandas", "pyarrow"])
def test_every_batch_has_the_same_columns(data, batch_format):
    import pyarrow as pa
    from ray.data.block import BlockAccessor

    extractor = BatchExtractor({}, load=partial(scripted, ['[1, "a", {"b": 1e30}]']), prefix="x_")
    tables = []
    for column in (["a"], [None], [], ["a", None], [7], [b"\xff"]):
        table = pa.table({"text": column, "status": pa.array(["new"] * len(column), "string")})
        tables.append(extractor(BlockAccessor.for_block(table).to_batch_format(batch_format)))

    joined = pa.concat_tables(table.drop_columns(["text", "status"]) for table in tables)
    assert joined["x_status"].to_pylist() == ["ok", "failed", "ok", "failed", "failed", "failed"]
    assert json.loads(joined["x_value"][0].as_py()) == [1, "a", {"b": 1e30}]
    assert '"text" is empty' in joined["x_error"][3].as_py()
    assert '"text" is 7, not a string' in joined["x_error"][4].as_py()
    assert tables[0]["status"].to_pylist() == ["new"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_field": "body"}, 'no "body" column; it has text, status'),
        ({"prefix": ""}, 'has a "status" column, and so have the results'),
        ({"model": ada()}, "A loaded engine cannot be sent"),
        ({"model": "some/model", "load": ada}, "Both model and load"),
        ({"load": "some/model"}, "use a function that returns an engine"),
        ({"load": partial(scripted, (n for n in "a"))}, "cannot be sent .*: TypeError"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"retries": -1}, "retries is -1"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(data, options, message):
    rows = data.from_items([{"text": "Ada", "status": "new"}])
    with pytest.raises(OptionError, match=message):
        extract(rows, Person, **{"prefix": "x_"} | options)


def test_a_bad_schema_is_refused_before_anything_runs(data):
    with pytest.raises(SchemaError):
        extract(data.from_items([{"text": "Ada"}]), {"type": "text"})


def test_doubts_and_the_attempt_have_columns_that_give_way_to_the_datasets(data):
    rows = data.from_items([{"text": "Due 8-9-2022, with 5 to pay.", "attempt": 1}])
    says = partial(scripted, ['{"due": "2022-09-08", "total": 5}'])

    (row,) = extract(rows, Fussy, load=says, workers=1, retries=0).take_all()

    assert (row["status"], row["needs_review"], row["attempt"]) == ("failed", True, 1)
    assert row["doubts"] == "due: ambiguous; total: check"
    assert json.loads(row["structgen.attempt"]) == {"due": "2022-09-08", "total": 5}
    assert json.loads(row["fields"])["/total"]["doubt"] == "check"


def test_gaps_and_a_locale_reach_the_workers(data):
    rows = data.from_items(
        [{"text": "Due 8-9-2022."}, {"text": "It rains."}], override_num_blocks=1
    )
    says = partial(scripted, ['{"due": "2022-09-08", "total": null}', "null"])
    examples = [{"text": "Pay 50.", "due": "", "total": 50}]
    options = {"allow_missing": True, "locale": "nl", "examples": examples}

    got = extract(rows, Schema(Fussy), load=says, workers=1, **options).take_all()

    assert [json.loads(row["value"]) for row in got] == [{"due": "2022-09-08", "total": None}, None]
    assert [(row["status"], row["doubts"]) for row in got] == [("ok", None)] * 2
