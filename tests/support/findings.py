"""Findings of `tune` without any training: each answer and its confidences are simply given."""

import json

from structgen import Evidence, Result
from structgen.documents import Document
from structgen.documents.labelled import LabelledRow
from structgen.evaluation.labels import read_label
from structgen.evaluation.running import score_row
from structgen.extraction.evidence.fields import leaves
from structgen.schemas.schema import Schema
from structgen.tuning.findings import Findings, Trial


def labelled(labels):
    return [
        LabelledRow(n, f"Private text {n}.", label, f"/home/ada/rows.jsonl, line {n + 1}")
        for n, label in enumerate(labels)
    ]


def scored(schema, rows, answers):
    """An answer is a value and its confidence: one for all fields, or one for each pointer."""
    schema, found = Schema.of(schema), {}
    for index, (value, sure) in enumerate(answers):
        if not isinstance(sure, dict):
            sure = {leaf.pointer: sure for leaf in leaves(schema.shape, value)}
        result = Result(
            document=Document(rows[index].text),
            status="ok",
            data=value,
            text=json.dumps(value),
            fields={pointer: Evidence(confidence=own) for pointer, own in sure.items()},
        )
        found[index] = score_row(result, read_label(rows[index], rows[index].text, schema), schema)
    return found


def findings(schema, labels, answers, *, untuned=None, others=(), recited=(), **changes):
    """The answers are those to the first rows."""
    rows = labelled(labels)

    def trial(student, given, rate):
        return Trial(
            student=student,
            base=f"acme/{student}-base",
            answers=scored(schema, rows, given),
            documents_per_second=rate,
            seconds=1.0,
        )

    usual = {"taught": frozenset(), "teacher": None, "notes": []}
    usual |= {"holds_texts": False, "holds_values": []}
    return Findings(
        schema=Schema.of(schema),
        rows=rows,
        chosen=trial("encoder", answers, 80.0),
        others=[trial("lora", given, 5.0) for given in others],
        untuned=None if untuned is None else trial("untuned", untuned, 0.25),
        recited=scored(schema, rows, recited),
        seed=0,
        device="cpu",
        seconds=130.0,
        **usual | changes,
    )
