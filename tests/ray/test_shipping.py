import json
import pickle
import shutil
import subprocess
import sys

import pytest

from structgen.cli.options.task import TaskOptions
from structgen.ray.shipping import Parcel

pytestmark = pytest.mark.heavy

PEOPLE = """
from __future__ import annotations
from dataclasses import dataclass
from pydantic import field_validator
{imports}

@dataclass
class Person:
    name: Name

    @field_validator("name")
    @classmethod
    def tidy(cls, name):
        return spelling_rules.tidy(name)

Name = str
"""
ELSEWHERE = """
import pickle, sys
for task in pickle.load(sys.stdin.buffer).open():
    value = task.schema.validate('{"name": "Ada"}')
    print(task.schema.name, task.schema.to_json(value), len(task.example_rows))
"""


def test_tasks_open_where_none_of_their_files_are(tmp_path):
    folder = tmp_path / "mine"
    for name, imports in [
        ("plain", "import spelling_rules"),
        ("never_imported", "import spelling_rules"),
        ("relative_package", "from . import spelling_rules"),
    ]:
        (folder / name).mkdir(parents=True)
        (folder / name / "people.py").write_text(PEOPLE.format(imports=imports))
        (folder / name / "spelling_rules.py").write_text("def tidy(name):\n    return name + '!'")
        if name != "plain":
            (folder / name / "__init__.py").touch()
    schemas = [f"{path}:Person" for path in folder.glob("*/people.py")]
    (folder / "untitled.json").write_text('{"type": "object"}')
    (examples := folder / "a.jsonl").write_text(
        json.dumps({"text": "A", "expected": {"name": "A"}})
    )
    tasks = [
        TaskOptions(name, examples=str(examples)) for name in [*schemas, f"{folder}/untitled.json"]
    ]
    for task in tasks:
        task.check()
    parcel = pickle.dumps(Parcel(tasks))
    shutil.rmtree(folder)

    ran = subprocess.run([sys.executable, "-c", ELSEWHERE], input=parcel, capture_output=True)

    expected = ["Person {'name': 'Ada!'} 1"] * 3 + ["untitled {'name': 'Ada'} 1"]
    assert ran.stdout.decode().splitlines() == expected, ran.stderr.decode()
    assert "never_imported" not in sys.modules
