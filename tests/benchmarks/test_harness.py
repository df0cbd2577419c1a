import json
import random
from types import SimpleNamespace

import pytest

from benchmarks.accuracy import f1_table
from benchmarks.evidence import EvidenceTally, auroc
from benchmarks.peers.peer import Job
from benchmarks.peers.replies import Replies
from benchmarks.speed import distinct_tokens
from benchmarks.tasks import WARM_UP, Row, Scorer, Task, load_scorer, load_task

JOB = Job(WARM_UP.schema, [{"role": "system", "content": "Extract."}], max_tokens=20)


def test_splits_share_no_row():
    rows = [Row(str(n), str(n), n) for n in range(100)]
    task = Task("numbers", {}, rows[60:], train=rows[:60])

    assert [value for _, value in task.examples(8)] == list(range(8))
    assert [row.expected for row in task.split("tune")] == list(range(8, 60))
    assert [row.expected for row in task.split("report")] == list(range(60, 100))
    assert [row.expected for row in task.split("report", 2)] == [60, 61]
    assert task.examples(0) == []
    with pytest.raises(SystemExit, match="has 40 report rows, not 41"):
        task.split("report", 41)


def test_a_wrong_data_folder_is_named(tmp_path):
    data = tmp_path / "data" / "extraction"

    with pytest.raises(SystemExit, match=r"Cannot read .*schema\.json"):
        load_task(data, "hotels")
    with pytest.raises(SystemExit, match=r"No score\.py in .*extraction"):
        load_scorer(data)


def test_auroc_is_the_share_of_pairs_in_order():
    rng = random.Random(0)
    verdicts = [(rng.randrange(5) / 4, rng.random() < 0.6) for _ in range(60)]
    pairs = [(a, b) for a, right in verdicts if right for b, other in verdicts if not other]

    assert auroc(verdicts) == sum((a > b) + (a == b) / 2 for a, b in pairs) / len(pairs)
    assert auroc([(0.9, True), (0.1, True)]) is None


def test_tally_counts_a_repeat_as_wrong_and_finds_misplaced_quotes():
    def leaves(value, path):
        if isinstance(value, dict):
            yield from ((f"/{key}", item) for key, items in value.items() for item in items)
        elif value is not None:
            yield path, value

    quote = {"anyOf": [{"type": "string", "x-quote": True}, {"type": "null"}]}
    schema = {"properties": {"names": {"items": quote}, "mood": {"type": "string"}}}
    fields = {
        "/names/0": SimpleNamespace(span=(0, 3), confidence=0.9),
        "/names/1": SimpleNamespace(span=(1, 4), confidence=0.5),
        "/mood": SimpleNamespace(span=None, confidence=0.2),
    }
    result = SimpleNamespace(value={"names": ["Ada", "Ada", None], "mood": "calm"}, fields=fields)
    tally = EvidenceTally(Scorer(leaves, f1_of_pairs=None))

    tally.add(schema, Row("1", "Ada wrote.", {"names": ["Ada"]}), result)

    assert tally.verdicts == [(0.9, True), (0.5, False), (0.2, False)]
    assert (tally.quotes, tally.misplaced_quotes) == (2, 1)


@pytest.mark.parametrize(
    ("reply", "value"),
    [('{"city": "Oslo"}', {"city": "Oslo"}), ('{"city": "Os', None), ('{"city": 1}', None)],
)
def test_an_invalid_reply_is_empty(reply, value):
    assert JOB.value(reply) == value


def test_replies_survive_an_interruption_but_not_a_changed_job(tmp_path):
    first, second, *_ = WARM_UP.rows
    Replies(tmp_path, "task", JOB).add(first, "one")
    with next(tmp_path.iterdir()).open("a") as file:
        file.write("\n" + json.dumps({"id": second.id})[:-3])
    Replies(tmp_path, "task", JOB).add(second, "two")

    replies = Replies(tmp_path, "task", JOB)
    assert (replies[first], replies[second]) == ("one", "two")
    assert first not in Replies(tmp_path, "task", Job(JOB.schema, JOB.messages, max_tokens=21))


def test_the_better_peer_is_chosen_per_task_and_never_from_half_the_figures():
    scores = {"llama-server": {(0, "a"): 0.2, (0, "b"): 0.6}, "outlines": {(0, "a"): 0.4}}
    assert f1_table(scores, 0, ["a", "b"]).endswith("| better peer | 0.400 | - | - |")

    scores["outlines"][0, "b"] = 0.1
    assert f1_table(scores, 0, ["a", "b"]).endswith("| better peer | 0.400 | 0.600 | 0.500 |")


def test_the_limit_counts_the_prefix_once():
    run = SimpleNamespace(input_tokens=[110, 120], output_tokens=[5, 7])

    assert distinct_tokens(run, [10, 20]) == 100 + 30 + 12
