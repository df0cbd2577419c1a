import json
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

from structgen.extraction.calibration import Calibration
from structgen.schemas.schema import Schema
from structgen.tuning.concluding import conclude
from structgen.tuning.judging import judge
from tests.support.findings import findings, labelled, scored


class Line(BaseModel):
    name: str
    price: Decimal | None = None


class Order(BaseModel):
    kind: Literal["sale", "refund", "gift"] = "sale"
    note: str | None = None
    lines: list[Line] = []
    extras: dict[str, int] = {}


class Person(BaseModel):
    name: str
    city: str | None = None


PEOPLE = [{"name": f"Secret {n}", "city": None} for n in range(200)]


def answers(count, wrong=(), own=0.6):
    return [
        ({"name": "Bo", "city": None}, own) if n in wrong else (PEOPLE[n], 1.0)
        for n in range(count)
    ]


def verdicts(label, answer):
    rows = labelled([label])
    values = judge(scored(Order, rows, [(answer, 0.9)]), rows, Schema.of(Order))
    return [(value.field, value.answer, value.is_right, value.label) for value in values]


def test_an_empty_answer_is_right_if_the_label_has_nothing_there():
    label = {"note": "rush", "lines": [{"name": "tea", "price": 2}, {"name": "cup"}]}
    lines = [{"name": "cup", "price": None}, {"name": "tea", "price": None}]
    assert verdicts(label, {"note": None, "lines": lines, "extras": {}}) == [
        ("/note", None, False, "rush"),
        ("/lines/name", "cup", True, None),
        ("/lines/price", None, True, None),
        ("/lines/name", "tea", True, None),
        ("/lines/price", None, False, 2),
        ("/extras", {}, True, None),
    ]
    assert verdicts(label, {"lines": []}) == [("/lines", [], False, label["lines"])]


def test_a_default_or_another_spelling_is_right_and_a_repeat_is_wrong():
    lines = [{"name": "Tea", "price": "7.50"}, {"name": "tea"}, {"name": "pot"}]
    label = {"lines": [{"name": "tea", "price": 7.5}, {"name": "cup"}]}
    found = verdicts(label, {"kind": "sale", "lines": lines})
    assert [is_right for _, _, is_right, _ in found] == [True, True, True, False, False]
    assert found[-1] == ("/lines/name", "pot", False, ["cup"])


def test_of_a_value_given_too_often_the_one_in_another_item_is_wrong():
    label = {"lines": [{"name": "tea", "price": "3"}, {"name": "cup", "price": "1"}]}
    answer = {"lines": [{"name": "tea", "price": "1"}, {"name": "cup", "price": "1"}]}
    assert verdicts(label, answer)[1::2] == [
        ("/lines/price", "1", False, "3"),
        ("/lines/price", "1", True, None),
    ]


def test_the_figures(tmp_path):
    found = findings(
        Person, PEOPLE, answers(100, range(90, 100)), others=[answers(50, range(25))], notes=["Hm."]
    )
    report = conclude(found, tmp_path)

    assert (report.rows, report.kept_aside, report.f1, report.notes) == (200, 100, 0.9, ["Hm."])
    assert report.interval == pytest.approx((0.826, 0.95), abs=0.011)
    name, city = report.fields["/name"], report.fields["/city"]
    assert (name.f1, name.labelled, name.kept_aside, name.needs_labels) == (0.9, 200, 100, None)
    assert (city.f1, city.needs_labels) == (None, "no row has a value for it")
    assert [(o.student, o.rows, o.f1, o.tuned_f1) for o in report.others] == [("lora", 50, 0.5, 1)]
    assert [(at.accepted, at.right, at.rows_lacking) for at in report.acceptance] == [
        (0.9, 1, 0),
        (0.9, 1, 0),
        (None, None, 1295),
    ]
    assert Calibration.read(tmp_path).confidence("/name", False, 0.6) < 0.3
    assert report.to_dict() == conclude(found, tmp_path).to_dict()
    assert repr(report).startswith("<TuningReport of the encoder student: F1 0.900 (0.826 to")


def test_five_right_values_prove_little(tmp_path):
    report = conclude(findings(Person, PEOPLE[:25], answers(5)), tmp_path)
    assert report.interval == pytest.approx((0.566, 1), abs=0.001)
    assert report.fields["/name"].needs_labels == "its F1 may be as low as 0.57"
    assert [at.rows_lacking for at in report.acceptance] == [120, 270, 1470]


def test_values_that_err_together_widen_the_interval(tmp_path):
    labels = [[f"{n}.{k}" for k in range(50)] for n in range(10)]
    given = [
        (label if n % 2 else [f"no {k}" for k in range(50)], 1.0) for n, label in enumerate(labels)
    ]
    assert conclude(findings(list[str], labels, given), tmp_path).interval == (0.2, 0.8)


@pytest.mark.parametrize(
    ("untuned", "helps", "words"),
    [
        (
            answers(20, range(12)),
            True,
            "helps: F1 0.900 against 0.400 untuned, on the same 20 rows",
        ),
        (answers(20, range(5)), None, "could be chance"),
        (answers(20, range(2)), False, "Tuning did not help: F1 0.900 against 0.900"),
        (answers(20), False, "Tuning did not help"),
        ([], None, "not measured"),
        (None, None, "not measured"),
    ],
)
def test_the_verdict_compares_on_the_rows_that_both_answered(tmp_path, untuned, helps, words):
    report = conclude(findings(Person, PEOPLE, answers(40, {0, 1}), untuned=untuned), tmp_path)
    assert (report.f1, report.helps) == (0.95, helps)
    assert words in report.verdict
    assert report.verdict in (tmp_path / "README.md").read_text()


def test_rare_choices_are_named(tmp_path):
    labels = [{"kind": kind} for kind in ["refund"] * 2 + ["sale"] * 18]
    report = conclude(findings(Order, labels, [({"kind": "sale"}, 0.9)] * 4), tmp_path)
    why = "its F1 is 0.50; fewer than 5 labels say gift, refund"
    assert report.fields["/kind"].needs_labels == why


def test_labels_look_wrong_where_the_model_is_sure_of_something_else(tmp_path):
    kept_aside = answers(60, {4}, own=1.0)
    kept_aside[9] = {"name": "Unsure", "city": None}, 0.6
    found = findings(Person, PEOPLE, kept_aside, recited=answers(80, {4, 70}, own=1.0))
    suspects = conclude(found, tmp_path).suspect_labels
    assert sorted((each.place[-7:], each.field, each.label, each.answer) for each in suspects) == [
        (" line 5", "/name", "Secret 4", "Bo"),
        ("line 71", "/name", "Secret 70", "Bo"),
    ]


@pytest.mark.parametrize(
    ("taught", "words"),
    [
        (range(30), "All figures are agreement with the teacher, big"),
        (range(6, 30), "in part agreement with the teacher, big, which labelled 4 of"),
        (range(10, 30), "but none of those"),
    ],
)
def test_figures_on_a_teachers_labels_are_called_agreement(tmp_path, taught, words):
    conclude(
        findings(Person, PEOPLE, answers(10), taught=frozenset(taught), teacher="big"), tmp_path
    )
    assert words in (tmp_path / "README.md").read_text()


def test_a_teachers_rows_do_not_raise_the_real_labels_that_a_precision_lacks(tmp_path):
    alone = findings(Person, PEOPLE[:10], answers(10))
    taught = frozenset(range(10, len(PEOPLE)))
    helped = findings(Person, PEOPLE, answers(10), taught=taught, teacher="big")

    lacking = [conclude(each, tmp_path).acceptance[1].rows_lacking for each in (alone, helped)]

    assert lacking[0] == lacking[1] > 0


def test_the_folder_gets_no_text_value_or_path(tmp_path):
    labels = [{"note": f"Secret {n}", "extras": {f"Secret key {n}": 1}} for n in range(40)]
    given = [(label, 1.0) for label in [labels[1], *labels[1:]]]
    (teacher := tmp_path / "Secret models" / "big").mkdir(parents=True)
    notes = ["Left out /home/ada/rows.jsonl, line 3."]
    found = findings(Order, labels, given, untuned=given, teacher=str(teacher), notes=notes)

    report = conclude(found, tmp_path)

    assert "Secret 0" in [each.label for each in report.suspect_labels]
    assert list(json.loads((tmp_path / "report.json").read_text())["fields"]) == [
        "/extras/*",
        "/note",
    ]
    for name in ("calibration.json", "report.json", "README.md"):
        written = (tmp_path / name).read_text()
        assert [word for word in ("Secret", "Private", "/home/ada") if word in written] == []


def test_names_stay_text_in_the_card(tmp_path):
    name = "a|b <i>\n# _c_ d_e"
    schema = {"title": "[x](y)", "type": "object", "properties": {name: {"type": "string"}}}
    conclude(findings(schema, [{name: "v"}], [({name: "v"}, 1.0)], holds_texts=True), tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert r"# \[x\](y) extractor" in card
    assert r"| /a\|b \<i\> \# \_c\_ d_e | 1.000 |" in card
    assert "The folder holds your labelled texts." in card


def test_the_card_names_the_fields_whose_values_the_folder_holds(tmp_path):
    conclude(findings(list[str], [["a"]], [(["a"], 1.0)], holds_values=["/seller"]), tmp_path)
    assert "as readable text, those values of /seller" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("own", [None, 1.0])
def test_a_model_that_states_nothing_or_gives_no_confidence_still_gets_a_report(tmp_path, own):
    report = conclude(findings(list[str], [["a"]] * 9, [([], own)] * 3), tmp_path)
    assert (report.f1, report.calibration_error) == (0, None)
    assert all(at.rows_lacking for at in report.acceptance)
