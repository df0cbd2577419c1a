"""Small tables in each format, and a model that records what it is asked."""

import json
from html import escape

from structgen.testing import scripted
from tests.support.documents import shown


def grids(document):
    """The texts of each table's cells, without the empty ones that end a row."""

    def texts(row):
        found = [document.text[slice(*cell)] if cell else "" for cell in row.cells]
        while found and not found[-1]:
            found.pop()
        return found

    return [list(map(texts, table.rows)) for table in document.find_tables()]


def html_table(rows):
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"


def pdf_rows(rows, places=(50, 250, 400), top=700, pitch=20):
    return "".join(
        shown(x, top - pitch * index, cell)
        for index, row in enumerate(rows)
        for x, cell in zip(places, row, strict=False)
        if cell
    )


def listening(*answers):
    """A scripted engine, with the text of each question in `asked` and its messages in `sent`."""
    engine = scripted([json.dumps(answer) for answer in answers or [{}]])
    engine.asked, engine.sent, submit = [], [], engine.submit

    def recording(requests):
        engine.asked += [request.source for request in requests]
        engine.sent += [request.prompt for request in requests]
        return submit(requests)

    engine.submit = recording
    return engine
