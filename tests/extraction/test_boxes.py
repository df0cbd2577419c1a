import json
import pickle
from dataclasses import replace

import pytest
from PIL import ImageFilter
from pydantic import BaseModel

import structgen
from structgen.extraction.assessing import Assessor
from structgen.testing import scripted
from tests.support.documents import column, documents, pdf, shown
from tests.support.scans import saved, saying


class Order(BaseModel):
    buyer: structgen.Quote
    total: float


def extracted(document, buyer="Ada Lovelace", total=12.5):
    says = json.dumps({"buyer": buyer, "total": total})
    return structgen.Extractor(Order, model=scripted([says])).run(document)


def two_pages():
    return documents("a.pdf", pdf(shown(72, 700, "Ada Lovelace"), shown(306, 396, "Total 12.50")))[
        0
    ]


def test_evidence_has_a_box_for_each_of_its_words():
    fields = extracted(pickle.loads(pickle.dumps(two_pages()))).to_record()["fields"]
    first, last = fields["/buyer"]["boxes"]
    assert first.keys() == {"page", "left", "top", "right", "bottom"}
    assert (first["page"], first["left"]) == (1, pytest.approx(72 / 612, abs=0.002))
    assert first["top"] < (792 - 700) / 792 < first["bottom"]
    assert first["right"] < last["left"]
    (total,) = fields["/total"]["boxes"]
    assert total["page"] == fields["/total"]["page"] == 2
    assert (total["left"], total["bottom"]) == pytest.approx((0.54, 0.5), abs=0.01)


def test_a_word_broken_over_two_lines_has_two_boxes_and_shifts_no_other():
    lines = ["It was ordered by the well-known Love-", "lace for 12.50 in all"]
    (document,) = documents("a.pdf", pdf(column(72, 700, lines)))
    fields = extracted(document, "Lovelace").fields
    head, tail = fields["/buyer"].boxes
    (total,) = fields["/total"].boxes
    assert head.top < tail.top == total.top
    assert total.left == pytest.approx((72 + 35.6) / 612, abs=0.005)


def test_other_documents_have_no_boxes():
    plain = extracted("Ada Lovelace paid 12.50")
    assert "boxes" not in plain.to_record()["fields"]["/buyer"]
    edited = replace(two_pages(), text="Total 12.50 for Ada Lovelace")
    assert [each.boxes for each in extracted(edited).fields.values()] == [(), ()]


def test_the_recognisers_doubt_lowers_the_confidence_of_its_word_alone():
    picture = saying("Ada Lovelace    RK80B5I1")
    left, right = picture.width * 35 // 100, picture.width
    smudged = picture.crop((left, 0, right, picture.height)).filter(ImageFilter.GaussianBlur(2.3))
    picture.paste(smudged, (left, 0))
    (scan,) = documents("a.png", saved(picture))
    code = scan.text.split()[-1]

    def confidences(document):
        says = json.dumps({"name": "Ada Lovelace", "code": code})
        result = structgen.Extractor(dict[str, str], model=scripted([says])).run(document)
        return result.fields["/name"].confidence, result.fields["/code"].confidence

    (name, unclear), (typed_name, typed_code) = confidences(scan), confidences(scan.text)
    assert name == pytest.approx(typed_name, rel=0.05)
    assert unclear < 0.8 * typed_code


def test_a_calibration_cannot_talk_that_doubt_away():
    class Trusting:
        def confidence(self, *_):
            return 0.99

        def threshold(self, *_):
            return 0.9

    result = extracted(two_pages())
    result.document.printed[1].words.places[-1] = 0.5  # the legibility of the last word
    fields = Assessor(Trusting(), 0.9)(result).fields
    assert (fields["/buyer"].confidence, fields["/buyer"].doubt) == (0.99, None)
    assert (fields["/total"].confidence, fields["/total"].doubt) == (0.495, "unsure")
