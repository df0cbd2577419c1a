import json
import sys
from pathlib import Path

import pytest

from structgen.errors import SchemaError
from structgen.schemas import Hero
from structgen.schemas.lookup import find_schema

MODELS = """\
from __future__ import annotations
import dataclasses
from pydantic import BaseModel
from {neighbour} import Size
print("loading")

class Crate(BaseModel):
    lid: Lid

@dataclasses.dataclass
class Lid:
    size: Size
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("crate_")]:
        del sys.modules[name]


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize(
    ("file", "neighbour", "name"),
    [
        ("sub/json.py", "crate_sizes", "sub/json.py:Crate"),
        ("schemas.py", "crate_sizes", "Crate"),
        ("crate_models.py", "crate_sizes", "crate_models:Crate"),
        ("crate_package/models.py", ".crate_sizes", "crate_package/models.py:Crate"),
    ],
)
def test_a_class_is_found_with_its_neighbours(file, neighbour, name, capsys):
    write(file, MODELS.format(neighbour=neighbour))
    write(Path(file).with_name("crate_sizes.py"), "Size = int")
    if neighbour.startswith("."):
        write(Path(file).with_name("__init__.py"), "")
    path = list(sys.path)

    assert find_schema(name).validate('{"lid": {"size": 2}}').lid.size == 2
    assert (sys.path, capsys.readouterr().out) == (path, "")


def test_the_working_directory_comes_before_the_built_ins():
    assert find_schema("Hero").source is Hero
    write("schemas.py", "Hero = list[int]")
    assert find_schema("Hero").source == list[int]
    assert find_schema("Invoice").name == "Invoice"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_files_in_any_usual_encoding(encoding):
    Path("city.json").write_text(json.dumps({"const": "Århus"}, ensure_ascii=False), encoding)

    schema = find_schema("city.json")

    assert (schema.name, schema.shape.values) == ("city", ("Århus",))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hero", "Did you mean Hero?"),
        ("Zebra", "Choose from Contact, Event"),
        ("good.py:Bx", "Did you mean Box?"),
        ("good.py", "as in good.py:Box"),
        ("god.py:Box", "does not exist. Did you mean good.py?"),
        ("raises.py:Box", "raises.py, line 2: ZeroDivisionError"),
        ("exits.py:Box", "SystemExit"),
        ("syntax.py:Box", "SyntaxError.*line 1"),
        ("crate_absent:Box", "No module named 'crate_absent'"),
        ("broken.json", "not valid JSON.*line 1, column 2"),
        ("list.json", "must hold a JSON Schema"),
        ("folder.json", "cannot be read"),
    ],
)
def test_a_bad_name_gets_one_helpful_line(name, message):
    write("good.py", "class Box: ...")
    write("raises.py", "\n1 / 0")
    write("exits.py", "raise SystemExit(3)")
    write("syntax.py", "class")
    write("broken.json", "{")
    write("list.json", "[]")
    Path("folder.json").mkdir()

    with pytest.raises(SchemaError, match=message) as caught:
        find_schema(name)
    assert "\n" not in str(caught.value)
