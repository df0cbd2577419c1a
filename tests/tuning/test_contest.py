"""Which student `auto` takes. These stand-ins are as good as they are told to be."""

import json
import time

import pytest

from structgen import tune
from structgen.batching.work import OneStep
from structgen.errors import ModelError
from structgen.extraction import methods
from structgen.extraction.method import Answer, Method
from structgen.extraction.tuned import TunedFolder
from structgen.tuning.student import Student

ROWS = [(str(n), n) for n in range(100)]


class Recalling(Method):
    """Reads the number that its folder was made to get right, and knows what it was taught."""

    def __init__(self, settings, model):
        super().__init__(settings, model)
        self._known = json.loads((TunedFolder.find(model).path / "known.json").read_text())

    @classmethod
    def takes(cls, model):
        return TunedFolder.find(model) is not None

    def start(self, question):
        is_right = (
            question.text in self._known["learnt"] or int(question.text) < self._known["skill"]
        )
        return OneStep.done(Answer(question.text if is_right else "-1", {"": 0.9}))


def student(called, skill, *, wants=5.0, fails=False, size=""):
    """It is right about `skill` of the hundred rows."""

    class StandIn(Student):
        name, variant = called, size

        @staticmethod
        def default_base(task, seconds):
            return f"acme/{size}{called}"

        def seconds_wanted(self, rows):
            return wants

        def seconds_to_answer(self, rows):
            return 0.1

        def train(self, lesson, folder):
            if fails:
                raise ModelError(f"{self.base} was not found.")
            known = {"skill": skill, "learnt": [row.text for row in lesson.rows]}
            (folder / "known.json").write_text(json.dumps(known))
            return True

    return StandIn


@pytest.fixture
def contest(tmp_path, monkeypatch):
    (tmp_path / "no_model").mkdir()
    monkeypatch.setenv("STRUCTGEN_MODEL", str(tmp_path / "no_model"))
    monkeypatch.setattr(methods, "METHODS", [Recalling, *methods.METHODS])

    def run(*kinds, **options):
        monkeypatch.setattr("structgen.tuning.entrants.STUDENTS", kinds)
        report = tune(int, ROWS, output=tmp_path / "model", **options)
        assert TunedFolder.find(tmp_path / "model").student == report.student
        return report

    return run


@pytest.mark.parametrize(
    ("skill", "winner", "loser"),
    [
        (10, "encoder", "lora"),
        (40, "encoder", "lora"),
        (50, "encoder", "lora"),
        (100, "lora", "encoder"),
    ],
)
def test_the_slower_student_wins_only_if_it_is_ahead(skill, winner, loser, contest):
    report = contest(student("encoder", 40), student("lora", skill))
    assert (report.student, [other.student for other in report.others]) == (winner, [loser])


def test_the_figures_are_of_unseen_rows_and_the_model_learns_them_all(contest, tmp_path):
    report = contest(student("encoder", 40))
    assert (report.kept_aside, report.f1) == (100, 0.4)
    assert len(json.loads((tmp_path / "model" / "known.json").read_text())["learnt"]) == 100


def test_a_rival_that_loses_leaves_the_winner_its_splits(contest):
    report = contest(student("encoder", 40, wants=30), student("lora", 10, wants=500))
    assert (len(report.others), report.kept_aside) == (1, 100)


def test_too_little_time_for_the_splits_is_noted(contest):
    report = contest(student("encoder", 40, wants=150))
    assert report.kept_aside == 40
    assert report.notes[0].startswith("There was time to measure only 40 rows.")


def test_nothing_slower_is_tried_after_a_very_good_student(contest):
    report = contest(student("encoder", 100), student("lora", 100))
    assert (report.student, report.others) == ("encoder", [])
    assert report.notes[0].startswith("No slower student was tried")


def test_a_student_that_needs_more_time_says_how_much(contest):
    report = contest(student("encoder", 40), student("lora", 100, wants=1e5))
    assert report.student == "encoder"
    assert report.notes[0].startswith("The lora student was not tried for lack of time.")


def test_a_named_student_is_the_only_one_tried(contest):
    report = contest(student("encoder", 100), student("lora", 10, wants=1e5), student="lora")
    assert (report.student, report.others) == ("lora", [])


def test_a_rival_that_fails_does_not_lose_the_run(contest):
    report = contest(student("encoder", 40), student("lora", 100, fails=True))
    assert report.student == "encoder"
    assert "The lora student could not be tried. acme/lora was not found." in report.notes


@pytest.mark.parametrize(
    ("wanted", "base"), [("auto", "bigencoder"), ("encoder", "bigencoder"), ("lora", "lora")]
)
def test_a_larger_base_is_tried_with_its_student(wanted, base, contest):
    kinds = student("encoder", 40), student("encoder", 100, size="big"), student("lora", 10)
    assert contest(*kinds, student=wanted).base == f"acme/{base}"


@pytest.mark.parametrize(("skill", "base"), [(40, "encoder"), (50, "bigencoder")])
def test_a_larger_base_needs_only_a_small_lead(skill, base, contest):
    kinds = student("encoder", 40), student("encoder", skill, size="big")
    assert contest(*kinds).base == f"acme/{base}"


@pytest.fixture
def let_pass(monkeypatch):
    """Puts the clock forward by some seconds."""
    real, passed = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(passed))
    return passed.append


def test_a_download_takes_none_of_the_minutes(contest, let_pass, monkeypatch):
    kind, fetched = student("encoder", 40), []
    kind.trains_base = True

    def fetch(base):
        fetched.append(base)
        let_pass(3600)

    monkeypatch.setattr("structgen.tuning.steps.fetch", fetch)
    report = contest(kind)

    assert set(fetched) == {"acme/encoder"}
    assert report.kept_aside == 100
    assert report.seconds < 3600


def test_a_run_that_is_resumed_late_keeps_the_splits_that_it_measured(contest, let_pass):
    def late_and_killed(doing, share):
        if doing.startswith("Training the final"):
            let_pass(3600)
        elif doing.startswith("Measuring the final"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        contest(student("encoder", 40), on_progress=late_and_killed)
    assert contest(student("encoder", 40), resume=True).kept_aside == 100
