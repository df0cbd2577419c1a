import pytest
import torch

from structgen.extraction.encoder.lattice import span_scores, totals, totals_around

LAYERS = torch.tensor([[True, False, True], [False, True, False]])


def random_tags(words):
    return torch.randn(words, 3, 3, generator=torch.Generator().manual_seed(words))


def markups(slots, first, end):
    """Every set of spans that do not overlap."""
    if first == end:
        yield []
        return
    yield from markups(slots, first + 1, end)
    for slot in slots:
        for last in range(first, end):
            yield from ([(slot, first, last), *rest] for rest in markups(slots, last + 1, end))


def score(tags, slot, first, last):
    return tags[first, slot, 0] + tags[first : last + 1, slot, 1].sum() + tags[last, slot, 2]


def odds(tags, markup):
    return torch.as_tensor(sum(score(tags, *span) for span in markup)).exp().item()


def test_totals_are_those_of_all_markups_in_a_padded_batch():
    batch = [random_tags(words) for words in (4, 0, 1, 3)]
    found = totals(batch, LAYERS)[:, -1].exp()
    expected = [
        [sum(odds(tags, each) for each in markups(slots, 0, len(tags))) for slots in ([0, 2], [1])]
        for tags in batch
    ]
    torch.testing.assert_close(found, torch.tensor(expected), rtol=1e-4, atol=0)


@pytest.mark.parametrize("span", [(0, 0, 0), (2, 1, 2), (0, 0, 3), (2, 3, 3)])
def test_the_chance_of_a_span_is_the_share_of_the_markups_that_have_it(span):
    tags, (slot, first, last) = random_tags(4), span
    before, after = totals_around([random_tags(6), tags], LAYERS)[1]
    own = span_scores(tags, slot, [[first], [last]])
    found = (own + before[first, 0] + after[last + 1, 0] - before[-1, 0]).exp().item()

    everything = list(markups([0, 2], 0, 4))
    having = sum(odds(tags, each) for each in everything if span in each)
    assert found == pytest.approx(having / sum(odds(tags, each) for each in everything), rel=1e-4)
