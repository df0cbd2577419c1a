"""On a GPU, reading a tensor's values makes the host wait for all the work that is queued."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

import structgen
from structgen.filters import SchemaFilter
from tests.conftest import PERSON
from tests.support.models import tiny_engine

READING = {"cpu", "item", "tolist", "nonzero", "masked_select", "unique", "equal"}
READING |= {"__bool__", "__int__", "__float__", "__index__"}


class Reads(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        index = args[1] if function.__name__ in ("__getitem__", "__setitem__") else ()
        parts = index if isinstance(index, tuple) else (index,)
        by_mask = any(getattr(part, "dtype", None) == torch.bool for part in parts)
        if function.__name__ in READING or by_mask:
            self.names.append(function.__name__)
        return function(*args, **(kwargs or {}))


def test_the_counter_sees_reads():
    with Reads() as reads:
        numbers = torch.arange(3)
        assert numbers[numbers > 0].sum() > 0
    assert reads.names == ["__getitem__", "__bool__"]


@pytest.mark.parametrize(
    "sampling",
    [None, structgen.Sampling(top_k=5, top_p=0.9, min_p=0.1, repetition_penalty=1.2, seed=0)],
)
def test_a_step_waits_once_and_only_after_its_masks_are_made(sampling):
    engine, seen = tiny_engine(), {"launch": set(), "sample": set()}

    def count(stage):
        run = getattr(engine.backend, stage)

        def counted(given):
            with Reads() as reads:
                result = run(given)
            if given:  # a step in the middle of a prompt decides nothing
                seen[stage].add(tuple(reads.names))
            return result

        setattr(engine.backend, stage, counted)

    for stage in seen:
        count(stage)
    extractor = structgen.Extractor(PERSON, model=engine, max_tokens=60, sampling=sampling)
    assert all(result.status != "failed" for result in extractor.map(["Ada is 36", "Bo is 7"]))
    engine.generate(
        ["a", "b"],
        filters=[[SchemaFilter(int)], []],
        sampling=sampling or structgen.Sampling(seed=1),
        max_new_tokens=5,
    )
    assert seen == {"launch": {()}, "sample": {("cpu",)}}
