from structgen import Evidence
from structgen.extraction.long.claims import Claim
from structgen.extraction.long.merging import Merger
from structgen.extraction.long.ranking import Ranking
from structgen.schemas.schema import Schema


def merge(schema, pieces, confidence=0.1):
    """`pieces` are pairs of a text and the names that the model listed for it."""
    ranges, claims, document = [], [], ""
    for index, (text, names) in enumerate(pieces):
        spans = [(text.index(name), text.index(name) + len(name)) for name in names]
        fields = {f"/{n}": Evidence(span=s, confidence=confidence) for n, s in enumerate(spans)}
        claims.append(Claim.of(names, fields, index, len(document)))
        ranges.append((len(document), len(document) + len(text)))
        document += text
    return Merger(document, ranges).merge(Schema(schema).shape, claims).value


STANDING = [
    ("Ada meets the Buyer. ", ["Ada"]),
    ("Ada and Bo ask the Buyer. ", ["Ada", "Bo", "Buyer"]),
    ("The Buyer calls Ada in Oslo. ", ["Ada", "Oslo"]),
    ("Bo pays the Buyer. ", ["Bo"]),
]


def test_among_standing_names_a_doubtful_stray_is_left_out():
    assert merge(list[str], STANDING) == ["Ada", "Bo"]


def test_without_confidence_a_value_that_was_cut_loses():
    claims = [
        Claim("Ad", 0, Evidence(span=(0, 2), confidence=None, cut=True)),
        Claim("Bo", 1, Evidence(span=(8, 10), confidence=None)),
    ]
    assert Ranking("Ada and Bo", [(0, 7), (7, 10)]).best(claims, ()).value == "Bo"


def test_a_sure_item_always_stays():
    assert merge(list[str], STANDING, confidence=0.9) == ["Ada", "Bo", "Buyer", "Oslo"]


def test_a_list_that_runs_through_the_text_keeps_every_doubtful_item():
    names = ["Ada", "Bo", "Cy", "Di", "Ed"]
    assert merge(list[str], [(f"Then came {name}. ", [name]) for name in names]) == names
