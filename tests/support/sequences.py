"""Stand-ins for a model, which drive a `Constraint` as an engine does."""

from structgen.filters import Filter, SchemaFilter
from structgen.filters.constraints.constraint import Constraint
from structgen.filters.masks import unpack
from tests.support.vocabularies import byte_level


def start(filters, text="", max_tokens=5000, vocabulary=None, **options):
    """A constraint after `text`. Anything but a list of filters is taken as a schema."""
    vocabulary = vocabulary or byte_level()
    if not isinstance(filters, list):
        filters = [filters if isinstance(filters, Filter) else SchemaFilter(filters)]
    constraint = Constraint(filters, vocabulary, max_tokens, **options)
    for token in vocabulary.encode(text.encode()):
        assert constraint.allows(token), b"".join(constraint.pieces)
        constraint.advance(token)
    return constraint


def say(filters, text, max_tokens=5000, vocabulary=None, **options):
    """Say as much of `text` as is allowed, and close. Also checks what `settled` promises."""
    vocabulary = vocabulary or byte_level()
    constraint = start(filters, "", max_tokens, vocabulary, **options)
    promised = b""
    for token in vocabulary.encode(text.encode())[:max_tokens]:
        if constraint.looping or not constraint.allows(token):
            break
        constraint.advance(token)
        promised = _promise(constraint, promised)
    output = constraint.close()
    assert output.text.startswith(promised)
    return output


def can_say(filters, text, vocabulary=None):
    """Whether the filters take `text` whole and unchanged."""
    vocabulary = vocabulary or byte_level()
    constraint = start(filters, vocabulary=vocabulary)
    for token in vocabulary.encode(text.encode()):
        if not constraint.allows(token):
            return False
        constraint.advance(token)
    return constraint.allows(vocabulary.eos[0]) and b"".join(constraint.pieces) == text.encode()


def pick(tokens, vocabulary, random):
    """A random token, with a taste for those that give JSON its structure."""
    marks = [t for t in tokens if not set(vocabulary.token_bytes[t]).isdisjoint(b'",[]{}')]
    return random.choice(marks if marks and random.random() < 0.5 else tokens)


def babble(constraint, vocabulary, max_tokens, random):
    """Follow the masks at random until the sequence ends, and close it."""
    promised = b""
    while len(constraint.pieces) < max_tokens and not (constraint.finished or constraint.looping):
        token = pick(unpack(constraint.mask()), vocabulary, random)
        if token in vocabulary.eos:
            break
        constraint.advance(token)
        promised = _promise(constraint, promised)
    output = constraint.close()
    assert output.text.startswith(promised)
    return output


def _promise(constraint, before):
    settled = b"".join(constraint.pieces)[: constraint.settled()]
    assert settled.startswith(before)
    return settled
