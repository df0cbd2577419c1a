"""Many hostile outputs for generated schemas: `python -m tests.guarantee.soak [OUTPUTS [SEED]]`."""

import random
import sys
import time

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.support.generated_schemas import schemas
from tests.support.generated_types import types
from tests.support.hostile import check_outputs

OUTPUTS_PER_SCHEMA = 50
SCHEMAS_PER_ROUND = 50


def draw(strategy, number):
    drawn = {}

    @seed(number)
    @settings(
        max_examples=8 * SCHEMAS_PER_ROUND,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(typed):
        drawn[typed.label] = typed

    collect()
    # Hypothesis draws runs of near copies, so few of many are taken.
    return random.Random(number).sample(list(drawn.values()), SCHEMAS_PER_ROUND)


def soak(wanted=100_000, first_round=0):
    started, tried, failures = time.monotonic(), 0, 0
    number = first_round
    while tried * OUTPUTS_PER_SCHEMA < wanted:
        for typed in draw(schemas() if number % 2 else types(), number):
            tried += 1
            try:
                check_outputs(typed.type, OUTPUTS_PER_SCHEMA, seed=number * 1000 + tried)
            except Exception as error:
                failures += 1
                print(f"Round {number}: {typed}\n  {type(error).__name__}: {error}", flush=True)
        number += 1
        print(
            f"{tried * OUTPUTS_PER_SCHEMA:,} outputs of {tried:,} schemas in "
            f"{time.monotonic() - started:.0f} s; {failures} schemas failed",
            file=sys.stderr,
        )
    return failures


if __name__ == "__main__":
    sys.exit(1 if soak(*map(int, sys.argv[1:])) else 0)
