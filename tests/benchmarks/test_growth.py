from random import Random

import pytest

from benchmarks import growth


@pytest.mark.parametrize("name", growth.CASES)
def test_each_case_gives_its_answer_and_passes_every_stage(name):
    assert set(growth.measure(growth.CASES[name](Random(0), 1))) == {"all", *growth.STAGES}


def test_a_wrong_answer_is_not_timed():
    case = growth.choices(Random(0), 1)._replace(answer={"label": "none of them"})
    with pytest.raises(SystemExit, match="not the scripted one"):
        growth.measure(case)
