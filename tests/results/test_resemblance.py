import pytest
from pydantic import BaseModel

from structgen import SchemaError
from structgen.results.resemblance import check_schema
from structgen.schemas.schema import Schema


class Person(BaseModel):
    name: str
    age: int


def check(source, *values, fields=()):
    records = [{"status": "ok", "value": v, "fields": dict.fromkeys(fields)} for v in values]
    failed = {"status": "failed", "value": None, "fields": {}}
    check_schema([failed, *records], Schema.of(source), "out.jsonl")


@pytest.mark.parametrize(
    ("source", "value", "fields"),
    [
        (Person, {"name": "Ada", "age": "old"}, ()),  # to be corrected
        (Person, {"name": "Ada"}, ()),  # the schema has gained a field
        (Person, "Ada (36)", ("/name", "/age")),  # a validator's work
        (Person | None, None, ()),
        (list[Person], [], ()),
        (dict[str, int], {"any": 1}, ()),
        (int, 3, ()),
    ],
)
def test_records_need_not_be_valid(source, value, fields, caplog):
    check(source, value, fields=fields)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("source", "value", "fields"),
    [
        (Person, {"name": "Lamp", "price": 3}, ("/name", "/price")),
        (Person, [{"name": "Ada", "age": 36}], ("/0/name", "/0/age")),
        (list[Person], [{"title": "Lamp"}], ("/0/title",)),
        ({"type": "object", "properties": {"total": {}}}, {"name": "Ada"}, ("/name",)),
        (int, {"name": "Ada"}, ("/name",)),
    ],
)
def test_another_schemas_records_are_refused(source, value, fields):
    with pytest.raises(SchemaError, match="record 2"):
        check(source, value, fields=fields)


def test_a_few_strangers_are_a_warning(caplog):
    check(Person, {"name": "Ada", "age": 36}, {"title": "Lamp"})
    assert 'record 3 has the fields "title"' in caplog.text
