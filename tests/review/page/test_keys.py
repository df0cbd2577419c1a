"""A key types or commands, never both, and one gesture does one thing."""

import pytest

from tests.support.reviewing import CONFIRM, NEXT, UNDO, entry

pytestmark = pytest.mark.heavy

WAYS_TO_A_FIELD = {
    "arrows": lambda r: (
        r.row("/name").locator(".content").click(),
        r.press("ArrowDown", "ArrowUp"),
    ),
    "its value": lambda r: r.row("/name").locator(".content").click(),
    "its name": lambda r: r.choose("/name"),
    "its highlight": lambda r: r.page.click("mark"),
    "the list": lambda r: r.page.click(".item"),
    "a button": lambda r: r.page.click("#theme"),
}


@pytest.mark.parametrize("way", WAYS_TO_A_FIELD)
def test_what_is_typed_is_the_value_however_the_field_was_reached(review, way):
    reviewer = review([entry("a"), entry("b"), entry("c")])
    for typed in ("account", "e-5005", "n/a", "c-3003", "c", "?", "/x", "Jack Cox"):
        WAYS_TO_A_FIELD[way](reviewer)
        reviewer.write(f"{typed}\n")
        assert (reviewer.open_id, reviewer.shown("/name"), reviewer.progress) == ("a", typed, 1)
        reviewer.press(UNDO)
        reviewer.page.reload()


@pytest.mark.parametrize(("held", "key"), [(3, "@"), (1, "ø")], ids=["AltGr", "Option"])
def test_a_character_that_needs_a_modifier_is_typed(review, profile, held, key):
    reviewer = review([entry()])
    press = {"type": "keyDown", "modifiers": held, "key": key, "text": key, "code": "KeyZ"}
    profile.new_cdp_session(reviewer.page).send("Input.dispatchKeyEvent", press)
    assert reviewer.page.is_visible(".editor")


def test_pasting_replaces_the_value(review):
    reviewer = review([entry(text="Ada met Grace, 36.")])
    reviewer.drag_over("Grace")
    reviewer.press("Control+c", "Escape", "Control+v", "Enter")
    assert reviewer.values == [{"name": "Grace", "age": 36}]


def test_a_choice_is_typed_too(review):
    schema = {"properties": {"name": {"enum": ["Ada", "old", "never"]}}}
    reviewer = review([entry(value={"name": "Ada"})], schema)
    reviewer.write("Never\n")
    assert reviewer.values == [{"name": "never"}]


def test_the_keyboard_alone_is_enough(review):
    reviewer = review([entry("a"), entry("b"), entry("c")])
    reviewer.press(NEXT, "ArrowRight", "PageUp", "ArrowDown", "Enter", "7", "Enter")
    assert (reviewer.open_id, reviewer.active, reviewer.shown("/age")) == ("b", "/age", "7")
    reviewer.press("ArrowUp", "F2", "j", "Escape")
    assert (reviewer.open_id, reviewer.active, reviewer.shown("/name")) == ("b", "/name", "Ada")
    reviewer.press(UNDO)
    assert reviewer.shown("/age") == "36"
    reviewer.press("Control+Shift+Z")
    assert reviewer.shown("/age") == "7"
    reviewer.press("Home", "c")
    assert (reviewer.page.input_value("#search"), reviewer.listed) == ("c", ["c"])
    reviewer.press("Backspace", "Enter", "B", "o", "ArrowDown", "9", "Meta+Enter")
    assert (reviewer.open_id, reviewer.values[0]) == ("b", {"name": "Bo", "age": 9})


def test_in_the_list_the_arrows_move_between_records(review):
    reviewer = review([entry("a"), entry("b"), entry("c")])
    reviewer.page.click(".item")
    reviewer.press("ArrowDown", "ArrowDown", "ArrowUp")
    assert (reviewer.open_id, reviewer.active) == ("b", "/name")
    reviewer.page.click("mark")
    reviewer.press("ArrowRight")
    assert reviewer.open_id == "c"


def test_a_filter_that_was_picked_gives_the_keys_back(review):
    reviewer = review([entry("a"), entry("b")])
    page = reviewer.page
    page.focus("#status-filter")
    page.select_option("#status-filter", "to review")
    reviewer.press(CONFIRM)
    assert (page.input_value("#status-filter"), reviewer.open_id) == ("to review", "b")
    page.focus("#status-filter")
    reviewer.press("ArrowDown", "ArrowDown")
    assert (page.input_value("#status-filter"), reviewer.listed) == ("confirmed", ["a"])


def test_a_held_key_repeats_only_if_it_moves(review):
    reviewer = review([entry(id) for id in "abcdefg"])
    keyboard = reviewer.page.keyboard

    def hold(*keys):
        for key in (*keys, keys[-1], keys[-1]):
            keyboard.down(key)
        for key in keys:
            keyboard.up(key)
        return reviewer.open_id

    assert hold("Control", "Enter") == "b"
    reviewer.page.focus("#confirm")
    assert hold("Enter") == "c"
    assert (hold(NEXT), hold("Control", "z")) == ("f", "b")


@pytest.mark.parametrize("button", ["#confirm", "#irrelevant"])
def test_a_double_click_settles_one_record(review, button):
    reviewer = review([entry("a"), entry("b"), entry("c")])
    reviewer.page.dblclick(button)
    assert (reviewer.open_id, reviewer.progress) == ("b", 1)


def test_a_double_click_removes_one_item(review):
    pets = entry(value={"pets": ["cat", "dog", "eel"]}, quotes={})
    reviewer = review([pets], {"properties": {"pets": {"type": "array"}}})
    reviewer.choose("/pets/0")
    reviewer.page.dblclick("#remove")
    assert reviewer.values == [{"pets": ["dog", "eel"]}]


def test_enter_after_a_click_on_confirm_confirms_nothing_more(review):
    reviewer = review([entry("a"), entry("b"), entry("c")])
    reviewer.page.click("#confirm")
    reviewer.press("Enter")
    assert (reviewer.open_id, reviewer.progress) == ("b", 1)


def test_the_help_names_no_key_that_types(review):
    reviewer = review([entry()])
    reviewer.page.click("#help")
    keys = reviewer.texts("#key-list kbd")
    assert "Ctrl+Enter" in keys
    assert [key for key in keys if len(key) == 1 and key.isascii()] == []
