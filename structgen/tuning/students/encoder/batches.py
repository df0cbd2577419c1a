"""The order in which samples are learnt. It follows from the seed alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from structgen.tuning.students.encoder.samples import Sample

_TOKENS = 320  # in a batch; more would mean too few steps in the minutes that a CPU has
_MOST = 16
_BATCHES_SORTED_TOGETHER = 8  # by length, so that little is padded
_SPARES = 1.0  # for each sample that shows something


def epoch_of(samples: Sequence[Sample], random: Random) -> list[list[Sample]]:
    chosen = [sample for sample in samples if not sample.is_spare]
    spares = [sample for sample in samples if sample.is_spare]
    chosen += random.sample(spares, min(len(spares), int(_SPARES * len(chosen))))
    random.shuffle(chosen)
    usual = sum(map(_length, chosen)) / len(chosen)
    size = max(1, min(round(_TOKENS / usual), _MOST, len(chosen) // 8))
    batches: list[list[Sample]] = []
    for start in range(0, len(chosen), run := size * _BATCHES_SORTED_TOGETHER):
        alike = sorted(chosen[start : start + run], key=_length)
        batches += (alike[n : n + size] for n in range(0, len(alike), size))
    random.shuffle(batches)
    return batches


def epochs_of(samples: Sequence[Sample], seed: int) -> Iterator[list[Sample]]:
    random = Random(seed)
    while True:
        yield from epoch_of(samples, random)


def padded_tokens(batch: Sequence[Sample]) -> int:
    windows = [window for sample in batch for window in sample.passage.windows]
    return len(windows) * (2 + max(window.end - window.start for window in windows))


def _length(sample: Sample) -> int:
    return len(sample.passage.tokens) + 2
