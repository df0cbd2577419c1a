"""The chosen field and its evidence are both in sight, in a window of any size."""

import pytest

from tests.support.reviewing import NEXT, entry

pytestmark = pytest.mark.heavy

IS_IN_SIGHT = """(it) => {
  const { left, top, bottom } = it.getClientRects()[0];
  return [top + 3, bottom - 3].every((y) => it.contains(document.elementFromPoint(left + 3, y)));
}"""


@pytest.mark.parametrize("size", [(600, 650), (360, 640), (800, 600), (850, 400), (640, 360)])
def test_a_field_and_its_evidence_are_in_sight(review, size):
    value = {f"field{n}": f"word{n}." for n in range(24)}
    text = "\n\nFiller.\n".join(value.values())
    about = {"type": "string", "description": "It says much about the field. " * 9}
    schema = {"properties": {name: about if "2" in name else {"type": "string"} for name in value}}
    reviewer = review([entry(id, text, value, error="It ended early.") for id in "abc"], schema)
    page = reviewer.page
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))

    def check():
        for each in ("mark.active", ".row.active .content"):
            assert page.locator(each).evaluate(IS_IN_SIGHT), (each, reviewer.active)

    for pointer in ("/field23", "/field9"):
        reviewer.row(pointer).locator(".content").click()
        check()
    for key in ["ArrowDown"] * 13 + [NEXT]:
        reviewer.press(key)
        check()
    page.click("mark >> text=word20.")
    check()
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
