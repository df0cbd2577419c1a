"""A tuned folder whose student and calibration are simple enough to work out by hand."""

import datetime as dt
import json
import re
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from structgen import Quote
from structgen.batching.work import OneStep
from structgen.extraction import methods
from structgen.extraction.calibration import Calibration
from structgen.extraction.method import Answer, Method
from structgen.extraction.tuned import TunedFolder
from structgen.schemas.schema import Schema


class Bill(BaseModel):
    payer: Quote | None
    total: Decimal | None
    due: dt.date | None
    tags: list[str]


TEXT = "payer: Ada\ntotal: 7.50\ntags: a\ntags: b\n"
VALUE = {"payer": "Ada", "total": "7.50", "due": None, "tags": ["a", "b"]}


class LineReader(Method):
    """Reads `field: value` lines. It is 0.8 sure of each, and 0.6 of a field without any."""

    scores_know_the_text = True
    longest_text = 50
    loads = []  # noqa: RUF012

    def __init__(self, settings, model):
        super().__init__(settings, model)
        self.loads.append(settings)

    @classmethod
    def takes(cls, model):
        return TunedFolder.find(model) is not None

    def start(self, question):
        data, scores = {}, {}
        for name in Bill.model_fields:
            found = re.findall(rf"^{name}: (.+)", question.text, re.M)
            data[name] = found if name == "tags" else next(iter(found), None)
            scores[f"/{name}"] = 0.8 if found else 0.6
            scores |= {f"/{name}/{index}": 0.8 for index in range(len(found))}
        return OneStep.done(Answer(json.dumps(data), scores))


class Gains:
    """A calibration that adds a fixed amount for each field, and a tenth to what is empty."""

    def __init__(self, gains):
        self.gains = gains

    def confidence(self, field, is_empty, own):
        return own + (0.1 if is_empty else self.gains[field])

    def threshold(self, field, is_empty, precision):
        return 0 if is_empty else precision

    def shortfall(self, precision):
        return "Label 200 more rows." if precision > 0.98 else None


def install(patch):
    """`patch` is like `setattr`."""

    def read(folder):
        file = folder / "gains.json"
        return Gains(json.loads(file.read_text())) if file.exists() else None

    patch(methods, "METHODS", [LineReader, *methods.METHODS])
    patch(Calibration, "read", read)
    patch(LineReader, "loads", [])


def write_folder(path, schema=Bill, *, student="encoder", calibrated=True):
    (path := Path(path)).mkdir()
    TunedFolder.for_task(
        path, Schema.of(schema), student=student, base="b", instructions="Read.", holds_texts=False
    ).write()
    if calibrated:
        (path / "gains.json").write_text('{"/payer": 0.19, "/total": -0.3, "/tags": 0.15}')
    return path


def doubts(record):
    return {at: each["doubt"] for at, each in record["fields"].items() if each["doubt"]}
