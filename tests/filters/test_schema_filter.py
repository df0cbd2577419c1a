import datetime as dt
import json
from typing import Annotated, NamedTuple

import pytest
from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field

from structgen.filters import SchemaFilter
from structgen.schemas.spelling import Unspellable


class Point(NamedTuple):
    x: int
    y: int


class Order(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    first: int = Field(validation_alias=AliasPath("items", 0))
    total: int = Field(validation_alias=AliasChoices("sum", "amount"))


@pytest.mark.parametrize(
    ("schema", "value", "written"),
    [
        (Order, {"items": [4], "amount": 9}, {"first": 4, "sum": 9}),
        (Point, {"x": 1, "y": 2}, [1, 2]),
        (dt.timedelta, 5400, "PT1H30M"),
        (dt.datetime, "2024-02-29 10:00", "2024-02-29T10:00:00"),
    ],
)
def test_any_form_that_the_type_reads_is_spelled_in_the_written_one(schema, value, written):
    assert json.loads(SchemaFilter(schema).spell(value)) == written


@pytest.mark.parametrize(
    ("schema", "value"), [(int, "many"), (Annotated[int, AfterValidator(lambda n: 2 * n)], "3")]
)
def test_a_value_is_never_spelled_as_another(schema, value):
    with pytest.raises(Unspellable):
        SchemaFilter(schema).spell(value)
