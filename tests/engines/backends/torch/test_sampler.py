from collections import Counter

import numpy as np
import pytest
import torch
import transformers

from structgen import Sampling
from structgen.engines.backends.torch.sampler import choose_all
from structgen.engines.decoding.backend import Decision
from structgen.engines.decoding.host_sampler import choose
from structgen.engines.sampling import uniform
from structgen.errors import ModelError
from structgen.filters.masks import pack

SHARES = np.array([0.1, 0.4, 0.05, 0.3, 0.15])


def on_host(logits, decisions, masks):
    return [choose(*each) for each in zip(logits, decisions, masks, strict=True)]


def on_device(logits, decisions, masks):
    return choose_all(torch.tensor(logits, dtype=torch.float32), decisions, masks)


@pytest.mark.parametrize("sampler", [on_host, on_device])
@pytest.mark.parametrize(
    ("sampling", "allowed", "weights"),
    [
        (Sampling(), None, SHARES),
        (Sampling(temperature=0), None, [0, 1, 0, 0, 0]),
        (Sampling(temperature=1e-30), None, [0, 1, 0, 0, 0]),
        (Sampling(top_p=1e-300), None, [0, 1, 0, 0, 0]),
        (Sampling(temperature=0.5), None, SHARES**2),
        (Sampling(top_k=2), None, [0, 4, 0, 3, 0]),
        (Sampling(top_p=0.8), None, [0, 40, 0, 30, 15]),
        (Sampling(top_k=3, top_p=0.8), None, [0, 4, 0, 3, 0]),
        (Sampling(min_p=0.3), None, [0, 40, 0, 30, 15]),
        (Sampling(top_a=0.5), None, [10, 40, 0, 30, 15]),
        (Sampling(top_a=1), None, [0, 4, 0, 3, 0]),
        (Sampling(min_p=0.6, temperature=0.5), None, [0, 1, 0, 0, 0]),
        (Sampling(top_k=2), [0, 2, 4], [10, 0, 0, 0, 15]),
    ],
)
def test_tokens_are_drawn_in_the_right_shares(sampler, sampling, allowed, weights):
    mask = allowed and pack(allowed, 5)
    decisions = [Decision(0, sampling, (n + 0.5) / 500) for n in range(500)]
    drawn = Counter(pick.token for pick in sampler(np.log([SHARES] * 500), decisions, [mask] * 500))
    expected = np.array(weights) / np.sum(weights)
    assert [drawn[token] / 500 for token in range(5)] == pytest.approx(expected, abs=0.003)
    assert set(drawn) == set(np.flatnonzero(expected))


@pytest.mark.parametrize("sampler", [on_host, on_device])
@pytest.mark.parametrize("seed", range(5))
def test_all_samplers_together_agree_with_transformers(sampler, seed):
    logits, seen = 2 * np.random.default_rng(seed).standard_normal((1, 40)), [1, 5, 9, 20, 33]
    sampling = Sampling(temperature=0.8, top_k=20, top_p=0.9, min_p=0.05, repetition_penalty=1.7)
    scores = torch.tensor(logits)
    for step in (
        transformers.RepetitionPenaltyLogitsProcessor(1.7),
        transformers.TemperatureLogitsWarper(0.8),
        transformers.TopKLogitsWarper(20),
        transformers.TopPLogitsWarper(0.9),
        transformers.MinPLogitsWarper(0.05),
    ):
        scores = step(torch.tensor([seen]), scores)
    decisions = [Decision(0, sampling, (n + 0.5) / 500, seen=seen) for n in range(500)]
    drawn = [pick.token for pick in sampler(logits.repeat(500, 0), decisions, [None] * 500)]
    shares = np.bincount(drawn, minlength=40) / 500
    assert shares == pytest.approx(scores.softmax(-1)[0].numpy(), abs=0.003)


@pytest.mark.parametrize("sampler", [on_host, on_device])
def test_probabilities_are_those_before_the_mask(sampler):
    masked, free = sampler(np.log([SHARES] * 2), [Decision(0)] * 2, [pack([0, 2], 5), None])
    assert (masked.token, masked.probability, masked.allowed) == pytest.approx((0, 0.1, 0.15))
    assert [token for token, _ in masked.candidates] == [0, 2]
    assert (free.token, free.probability, free.allowed) == pytest.approx((1, 0.4, 1))


def test_the_device_agrees_with_the_host_on_narrow_and_wide_masks_together():
    chance = np.random.default_rng(0)
    logits = 3 * chance.standard_normal((60, 1000))
    samplings = [Sampling(temperature=0), Sampling(), Sampling(temperature=2, top_k=30, top_p=0.9)]
    decisions = [Decision(0, sampling, chance.random()) for sampling in samplings * 20]
    masks = [
        count and pack(chance.choice(1000, count), 1000) for count in (3, None, 900, 200, 1) * 12
    ]
    given = logits, decisions, masks
    for found, right in zip(on_device(*given), on_host(*given), strict=True):
        assert found.token == right.token
        assert found.allowed == pytest.approx(right.allowed, rel=1e-4)
        assert dict(found.candidates) == pytest.approx(dict(right.candidates), rel=1e-4)


@pytest.mark.parametrize("sampler", [on_host, on_device])
@pytest.mark.parametrize("row", [[0, 1, np.nan, 0], [0, np.inf, 0, 0], [-np.inf] * 4], ids=str)
def test_logits_that_are_no_numbers_are_an_error_even_behind_the_mask(sampler, row):
    with pytest.raises(ModelError, match=r"not numbers.*dtype float32"):
        sampler(np.array([[0.0] * 4, row]), [Decision(0)] * 2, [pack([0, 3], 4)] * 2)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_so_they_are_in_half_precision(dtype, value):
    logits = torch.randn(3, 64, dtype=dtype)
    (right,) = on_host(logits[:1].float().numpy(), [Decision(0)], [None])
    found = choose_all(logits, [Decision(0)] * 3, [None] * 3)[0]
    assert found.probability == pytest.approx(right.probability, rel=1e-4)
    logits[2, 40] = value
    with pytest.raises(ModelError, match=str(dtype).removeprefix("torch.")):
        choose_all(logits, [Decision(0)] * 3, [None] * 3)


@pytest.mark.parametrize("sampler", [on_host, on_device])
def test_a_token_that_the_model_rules_out_is_taken_if_no_other_is_allowed(sampler):
    logits = np.array([[0, -np.inf, 0, -np.inf, 0]] * 4)
    samplings = [Sampling(temperature=0)] * 2 + [Sampling(temperature=0.1, top_p=0.5)] * 2
    decisions = [Decision(0, sampling, 0.7) for sampling in samplings]
    assert {pick.token for pick in sampler(logits, decisions, [pack([1, 3], 5)] * 4)} <= {1, 3}


def test_random_numbers_are_even_and_differ_by_seed_and_position():
    numbers = [uniform(seed, position) for seed in range(40) for position in range(50)]
    assert len(set(numbers)) > 1990
    assert np.histogram(numbers, 4, (0, 1))[0] / 2000 == pytest.approx([0.25] * 4, abs=0.03)
