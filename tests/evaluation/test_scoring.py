import pytest

from structgen.evaluation.scoring import Score, compare, facts


@pytest.mark.parametrize(
    ("answer", "label", "score"),
    [
        ({"a": "Ada  LOVELACE"}, {"a": "ada lovelace"}, Score(1, 1, 1)),
        ({"a": [2, 1]}, {"a": [1.0, 2.001]}, Score(2, 2, 2)),
        ({"a": ["x", "x"]}, {"a": ["x"]}, Score(1, 2, 1)),
        ({"a": "x"}, {"b": "x"}, Score(0, 1, 1)),
        ({"a": False, "b": 0}, {"a": 0, "b": 0}, Score(1, 2, 2)),
        ({"a": None, "b": [], "c": " "}, {"a": None, "b": []}, Score(0, 0, 0)),
        (None, [{"a": 1}, {"a": 10**400}], Score(0, 0, 2)),
    ],
)
def test_values_are_matched_once_each_within_their_field(answer, label, score):
    assert compare(facts(answer), facts(label)).score == score


@pytest.mark.parametrize(
    ("score", "figures"),
    [
        (Score(1, 2, 4), (0.5, 0.25, 1 / 3)),
        (Score(0, 0, 3), (0, 0, 0)),
        (Score(0, 3, 0), (0, 0, 0)),
        (Score(0, 0, 0), (1, 1, 1)),
    ],
)
def test_figures(score, figures):
    assert (score.precision, score.recall, score.f1) == figures
