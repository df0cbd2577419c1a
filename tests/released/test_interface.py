"""A program written against a release keeps working: nothing goes, and nothing new is required."""

import json

import pytest

from tests.released import interface
from tests.released.interface import REQUIRED
from tests.released.record import RELEASES


@pytest.fixture(scope="module")
def ours():
    return json.loads(json.dumps(interface.describe()))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def released(request):
    return json.loads((request.param / "interface.json").read_text())


def broken_parameters(then, now):
    for name, old in then.items():
        if (new := now.get(name)) is None:
            yield f"{name} is gone"
        elif not set(old["by"]) <= set(new["by"]):
            yield f"{name} was given by {old['by']}, and now by {new['by']}"
        elif new["default"] != old["default"] != REQUIRED:
            yield f"{name} had the default {old['default']}, and now has {new['default']}"
    yield from newly_required(then, now)


def newly_required(then, now):
    added = (name for name in now if name not in then)
    return [f"{name} is new and required" for name in added if now[name]["default"] == REQUIRED]


def broken_names(then, now):
    for name, old in then.items():
        if (new := now.get(name)) is None:
            yield f"{name} is gone"
            continue
        for fault in broken_parameters(old.get("parameters", {}), new.get("parameters", {})):
            yield f"{name}: {fault}"
        for base in set(old.get("caught_as", ())) - set(new.get("caught_as", ())):
            yield f"{name} is no longer a {base}"
        for method in set(new.get("abstract", ())) - set(old.get("abstract", ())):
            yield f"{name}: a subclass must now define {method}"


def test_names_and_arguments_stay(released, ours):
    assert list(broken_names(released["python"], ours["python"])) == []


def test_engine_options_stay(released, ours):
    for engine, options in released["engines"].items():
        assert set(options) <= set(ours["engines"][engine]), engine


def test_commands_and_flags_stay(released, ours):
    for command, flags in released["commands"].items():
        now = ours["commands"][command]
        for flag, then in flags.items():
            kept = then.keys() - ({"default"} if then["default"] == REQUIRED else set())
            assert {key: now[flag][key] for key in kept} == {key: then[key] for key in kept}, flag
        assert newly_required(flags, now) == [], command


def test_routes_and_their_keys_stay(released, ours):
    for route, then in released["routes"].items():
        now = ours["routes"][route]
        assert set(then["keys"]) <= set(now["keys"]), route
        # A key may be required inside an object that is new itself, since no old client sends that.
        added = set(now["required"]) - set(then["required"])
        assert not {key for key in added if key.rpartition(".")[0] in ("body", *then["keys"])}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"engine": None}, "engine is gone"),
        ({"engine": {"by": ["name", 2], "default": "None"}}, "engine was given by"),
        ({"device": {"by": ["name", 2], "default": "'cpu'"}}, "device had the default"),
        ({"token": {"by": ["name"], "default": REQUIRED}}, "token is new and required"),
    ],
)
def test_a_break_is_noticed(ours, change, fault):
    then = ours["python"]["structgen.load"]["parameters"]
    (found,) = broken_parameters(then, then | change)
    assert found.startswith(fault)
