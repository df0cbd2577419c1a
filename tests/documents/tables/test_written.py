import pytest

from structgen import Document
from tests.support.tables import grids

ROWS = [["Item", "Qty", "Amount"], ["Desk lamp", "2", "30.00"], ["Rug", "", "120.00"]]
WAYS = {
    "our own": "Item | Qty | Amount\nDesk lamp | 2 | 30.00\nRug |  | 120.00",
    "markdown": "|Item|Qty|Amount|\n|:--|--:|--:|\n| Desk lamp | 2 | 30.00 |\n| Rug || 120.00 |",
    "boxed": "┌──┐\n│Item│Qty│Amount│\n├──┤\n│Desk lamp│2│30.00│\n│Rug││120.00│\n└──┘",
    "tabs": "Item\tQty\tAmount\r\nDesk lamp\t2\t30.00\r\nRug\t\t120.00",
    "commas": 'Item,Qty,Amount\n"Desk lamp",2,30.00\nRug,,120.00',
    "semicolons": "Item;Qty;Amount\nDesk lamp;2;30.00\nRug;;120.00",
    "spaces": "Item       Qty  Amount\n------\nDesk lamp    2   30.00\nRug             120.00",
    "quoted": "> > Item | Qty | Amount\n> > Desk lamp | 2 | 30.00\n> > Rug |  | 120.00",
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_is_found_among_prose(way):
    assert grids(Document(f"Hello, here it is.\n\n{WAYS[way]}\n\nThanks, Ada")) == [ROWS]


def test_prose_is_no_table():
    text = (
        "Dear Ada, it is done.  We sent it, at last.\n"
        "Red, green, blue; all there.  Pay 1,50 now.\n\tAn indented line.\n\tAnother one."
    )
    assert grids(Document(text)) == []


def test_a_quoted_cell_may_hold_marks_and_line_breaks():
    text = 'Item,Amount\n"Lamp, tall\nand ""red""",30\nRug,120'
    assert grids(Document(text)) == [
        [["Item", "Amount"], ['Lamp, tall\nand ""red""', "30"], ["Rug", "120"]]
    ]


def test_in_a_grid_a_line_with_no_rule_above_it_goes_on_with_the_row():
    rule = "+------+----+\n"
    lines = ["| Item | N |\n", "| Tall | 1 |\n| Lamp |   |\n", "| Rug | 2 |\n", "| Mat | 3 |\n"]
    (table,) = Document(rule + rule.join(lines) + rule).find_tables()
    assert [row.wraps for row in table.rows] == [False, False, True, False, False]
