"""import-linter checks imports. This checks calls, which a callback can send the other way."""

import sys
import threading
import tomllib
from itertools import pairwise
from pathlib import Path

from structgen.engines.policy import Policy

SETTINGS = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
DEPTHS = {
    name.strip(): depth
    for depth, layer in enumerate(SETTINGS["tool"]["importlinter"]["contracts"][0]["layers"])
    for name in layer.split("|")
}
# Like `map` or `sorted`, these only run what they are handed, on behalf of their caller.
CONTROL_FLOW = {"batching", "attempts"}


def layer_of(frame):
    package, _, rest = frame.f_globals.get("__name__", "").partition(".")
    name = rest.partition(".")[0]
    is_layer = package == "structgen" and name in DEPTHS.keys() - CONTROL_FLOW - {"testing"}
    return name if is_layer else None


def test_a_document_goes_only_down_the_layers_except_to_ask_the_policy(cli):
    job = ("extract", "ada.txt", "--schema", "person.json", "-o", "out.jsonl", "--overwrite")
    cli(*job)  # so that nothing is imported while calls are watched
    steps = set()

    def watch(frame, event, _):
        if event != "call" or (callee := layer_of(frame)) is None:
            return
        caller = frame.f_back
        while caller is not None and layer_of(caller) is None:
            caller = caller.f_back
        if caller is not None and layer_of(caller) != callee:
            is_policy = isinstance(frame.f_locals.get("self"), Policy)
            steps.add(
                (layer_of(caller), callee, "policy" if is_policy else frame.f_code.co_qualname)
            )

    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        assert cli(*job).code == 0
    finally:
        sys.setprofile(None)
        threading.setprofile(None)

    upwards = {step for step in steps if DEPTHS[step[1]] <= DEPTHS[step[0]]}
    assert upwards == {("engines", "extraction", "policy")}
    path = ["cli", "extraction", "engines", "filters", "schemas"]
    assert {*pairwise(path), ("cli", "documents"), ("cli", "jobs")} <= {s[:2] for s in steps}
