from structgen.schemas.pruning import prune
from structgen.schemas.shape import (
    BOOLEAN,
    NULL,
    Array,
    Entries,
    Enum,
    Object,
    Property,
    Reference,
    String,
    Union,
)

EMPTY = String(min_length=2, max_length=1)


def test_dead_parts_go_and_living_ones_stay():
    assert prune(Union((EMPTY, Union((NULL,))))) is NULL
    assert prune(Object((Property("a", EMPTY, required=False),))).properties == ()
    assert prune(Object((Property("a", EMPTY),))) is None
    shortened = prune(Array(BOOLEAN, (NULL, EMPTY)))
    assert (shortened.prefix, shortened.items, shortened.max_items) == ((NULL,), None, 1)


def test_there_must_be_enough_distinct_items_and_keys():
    assert prune(Array(BOOLEAN, min_items=2, unique=True)) is not None
    assert prune(Array(BOOLEAN, min_items=3, unique=True)) is None
    assert prune(Object(entries=(Entries(Enum(("a",)), NULL),), min_members=2)) is None


def test_recursion_needs_a_way_out():
    endless, ending = Reference("endless"), Reference("ending")
    endless.target = Array(endless, min_items=1)
    ending.target = Array(ending)
    assert prune(endless) is None
    pruned = prune(ending)
    assert pruned.items.target is pruned
