import pytest
import torch

from benchmarks import exllamav2_check, stand_in
from tests.support.models import tiny_model, tiny_tokenizer
from tests.support.stand_ins.exllamav2 import standing_in
from tests.support.stand_ins.predictor import Predictor


def test_it_says_why_it_cannot_run():
    assert "CUDA" in exllamav2_check.obstacle(torch.device("cpu"))


@pytest.mark.heavy
@pytest.mark.parametrize("forgotten", [0, 256])
def test_it_passes_unless_the_model_misses_a_page(forgotten, capsys):
    predict, model, texts = Predictor(), tiny_model(), list(stand_in.orders(2))
    with standing_in(lambda tokens: predict(tokens[forgotten:] or tokens)):
        passed = exllamav2_check.check(model, tiny_tokenizer(), stand_in.SCHEMA, texts, 90)
    assert passed == ("FAIL" not in capsys.readouterr().out) == (not forgotten)
