import json

import pytest

from structgen.extraction.generative.tool_choice import Offer, ToolChoice
from tests.support.beliefs import believing

REPLY = "none"
OFFERS = [Offer("search", ["query"], "Searches."), Offer("save", ["note"], "Saves.")]


@pytest.mark.parametrize(
    ("beliefs", "may_reply", "called", "tool"),
    [
        ({REPLY: 0.95, "save": 0.05}, True, [], None),
        ({REPLY: 0.5, "save": 0.3, "search": 0.2}, True, [], "save"),
        ({REPLY: 0.95, "save": 0.04, "search": 0.01}, False, [], "save"),
        ({REPLY: 0.5, "save": 0.3, "search": 0.2}, True, ["search"], None),
        ({"search": 0.6, REPLY: 0.3, "save": 0.1}, True, ["search"], None),
        ({"search": 0.6, "save": 0.4}, False, ["search"], "save"),
        ({"search": 0.95, "save": 0.05}, False, ["search"], "search"),
        ({"search": 0.4, "save": 0.6}, False, ["search", "save"], "save"),
    ],
)
def test_a_first_reply_and_a_second_call_need_a_sure_model(beliefs, may_reply, called, tool):
    answers = {json.dumps(option): share for option, share in beliefs.items()}
    messages = [{"role": "user", "content": "Hello"}]
    with believing({}, answers) as engine:
        choice = ToolChoice(engine, messages, OFFERS, may_reply=may_reply, called=called).wait()
    assert choice.tool == tool


@pytest.mark.parametrize(("said", "tool"), [('"none"', "none"), ('"no function"', None)])
def test_a_tool_may_be_named_none(said, tool):
    messages, offers = [{"role": "user", "content": "Hello"}], [Offer("none", [], "")]
    with believing({}, {said: 1}) as engine:
        assert ToolChoice(engine, messages, offers, may_reply=True, called=[]).wait().tool == tool
