"""How labels shape the form, and where they are taken to stand in their texts."""

import datetime as dt
from decimal import Decimal

import pytest
from pydantic import BaseModel

from structgen import Quote
from structgen.extraction.encoder.passage import Splitter
from structgen.tuning.students.encoder.fields import Fields
from structgen.tuning.students.encoder.forming import formed
from structgen.tuning.students.encoder.student import EncoderStudent
from tests.support.encoders import Debt, tiny_wordpiece
from tests.support.students import task_of

SPLITTER = Splitter(tiny_wordpiece(), 32)


class Line(BaseModel):
    name: Quote
    count: int | None


class Link(BaseModel):
    head: Quote
    tail: Quote


def made(schema, rows):
    task = task_of(schema, rows)
    return formed(Fields.of(task.schema.shape).found, task.rows, SPLITTER)


def item_spans(sample):
    return [[item[n].spans for n in sorted(item)] for item in sample.items[0]]


@pytest.mark.parametrize(
    ("schema", "text", "label", "kind"),
    [
        (str, "by ADA today", "Ada", "words"),
        (str, "room 12", "12", "words"),
        (str, "on 4 March 2024", "2024-03-04", "date"),
        (str, "at 7 pm", "19:00", "minute"),
        (Quote, "on 2024-03-04", "2024-03-04", "words"),
        (dt.time, "at 7 pm", "19:00:00", "second"),
        (dt.datetime, "4 March 2024, 7 pm", "2024-03-04T19:00:00", "moment"),
        (Decimal, "pays 1,200.5", "1200.50", "number"),
        (bool, "true", True, None),
    ],
)
def test_the_labels_say_how_a_field_is_read(schema, text, label, kind):
    form = made(schema, [(text, label)])
    assert (form.form.slots[0].kind, form.reach[0].missed) == (kind, 0)


def test_a_value_that_is_often_meant_and_not_stated_becomes_a_constant():
    form = made(int, [("a room", 1), ("a red room", 1), ("2 rooms", 2), ("some rooms", 5)])
    assert (form.form.slots[0].constants, form.reach) == ((1,), [("", 1, 4)])


def test_the_user_learns_what_is_out_of_reach_and_what_the_folder_holds(bert):
    rows = [(f"note {n}", {"payer": "note", "total": 100 + n}) for n in range(4)]
    student = EncoderStudent(task_of(Debt, rows), str(bert))
    quoting = EncoderStudent(task_of(str, [("a", "Ada Byron"), ("b", "Ada Byron")]), str(bert))

    assert student.share_out_of_reach() == 0.5
    assert student.notes()[0].startswith("The encoder cannot give 4 of the 4 values of /total,")
    assert len(student.notes()) == 1
    assert (student.holds_values(), quoting.holds_values()) == ([], [""])


def test_equal_values_go_with_the_items_that_they_stand_by():
    lines = [{"name": name, "count": 2} for name in ("jam", "tea", "tea")]
    form = made(list[Line], [("2 tea\n2 jam\n2 tea", lines)])
    assert sorted(item_spans(form.samples[0])) == [[[(n + 1, n + 1)], [(n, n)]] for n in (0, 2, 4)]
    assert (form.form.groups[0].anchor, form.form.groups[0].partner) == (0, None)


def test_a_value_is_rather_not_part_of_a_longer_one():
    lines = [{"name": name, "count": None} for name in ("tea", "tea jam")]
    sample = made(list[Line], [("tea jam and tea", lines)]).samples[0]
    assert item_spans(sample) == [[[(3, 3)]], [[(0, 1)]]]


def test_items_that_share_their_words_are_told_apart_by_a_partner():
    links = [{"head": head, "tail": tail} for head in ("Ada", "Bo") for tail in ("tea", "jam")]
    group = made(list[Link], [("Ada and Bo: tea and jam", links)]).form.groups[0]
    assert {group.anchor, group.partner} == {0, 1}


@pytest.mark.parametrize(("tail", "layers"), [("tea", [0, 0]), ("Bo", [0, 1])])
def test_fields_that_need_the_same_words_get_layers_of_their_own(tail, layers):
    form = made(Link, [("Ada Bo tea", {"head": "Ada Bo", "tail": tail})]).form
    assert [slot.layer for slot in form.slots] == layers


def test_a_list_repeats_a_value_only_if_labels_do():
    slots = [made(list[int], [("1 2 1", label)]).form.slots[0] for label in ([1, 2], [1, 2, 1])]
    assert [slot.repeats for slot in slots] == [False, True]


def test_a_long_row_is_learnt_in_excerpts_whose_spans_still_hold_its_labels():
    text = "tea " * 100 + "Ada owes 77 " + "jam " * 100
    excerpts = made(Debt, [(text, {"payer": "Ada", "total": 77})]).samples[0].excerpts(SPLITTER)

    shown = {
        (str(target.value), each.passage.text[each.passage.starts[a] : each.passage.ends[b]])
        for each in excerpts
        for _, target in each.targets()
        for a, b in target.spans
    }
    assert shown == {("Ada", "Ada"), ("77", "77")}
    assert all(len(each.passage.windows) == 1 for each in excerpts)
    assert [each.is_spare for each in excerpts] == [
        n > 0 and not list(each.targets()) for n, each in enumerate(excerpts)
    ]
