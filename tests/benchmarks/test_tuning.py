import json

from benchmarks.peers.trained import classes, spans, tagged_values, text_fields
from benchmarks.tasks import Row
from benchmarks.tuning_tables import own_table
from structgen.schemas.schema import Schema

QUOTE = {"type": "string", "x-quote": True}


def record(**fields):
    return {"type": "object", "properties": fields, "additionalProperties": False}


def test_peers_get_the_quotes_and_choices_of_a_schema():
    lines = {"type": "array", "items": record(count=QUOTE, price={"type": "number"})}
    schema = Schema(record(shop=QUOTE, paid={"type": ["boolean", "null"]}, lines=lines))

    assert list(text_fields(schema.shape)) == [
        ("/shop", True, False),
        ("/paid", False, False),
        ("/lines/count", True, True),
    ]


def test_labels_become_spans_and_classes_and_spans_become_values():
    expected = {"shop": "Aldi", "paid": None, "lines": [{"count": "1"}, {"count": "1"}]}
    row, fields = Row("a", "Aldi 1 egg 1 ham 1 Aldi", expected), {"/shop": False}
    fields["/lines/count"] = True

    found = spans(row, fields)
    entities = [(field, row.text[start:end]) for start, end, field in found]

    assert [start for start, _, _ in found] == [0, 19, 5, 11]
    assert classes(row, ["/paid"]) == {"/paid": json.dumps(None)}
    assert tagged_values([[("/shop", "Lidl"), *entities]], fields, [row]) == [
        {"shop": ["Aldi"], "lines/count": ["1", "1"]}
    ]


def test_tasks_are_pooled_by_value_but_for_f1():
    def task(f1, confidences, accepted, right):
        tuned = {"rows": 9, "seconds": 60, "peak_bytes": 2e9, "report": {"student": "encoder"}}
        score = {"f1": f1, "confidences": confidences, "answered": len(confidences)}
        score |= {"accepted": accepted, "accepted_right": right, "documents_per_second": 50}
        return {"tune": tuned, "score": score}

    tasks = {"a": task(1, [(0.75, True)] * 3, 3, 3), "b": task(0, [(0.75, False)], 0, 0)}

    assert "| 0.500 | 0.000 | 75.0% | 100.0% |" in own_table(tasks).splitlines()[-1]
