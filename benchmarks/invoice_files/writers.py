"""An invoice as a file. Each writer varies what its format lets it."""

import io
import random
from decimal import Decimal
from html import escape

import docx
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from benchmarks.invoice_files.content import AMOUNT, CODE, DESCRIPTION, POSITION, Invoice, Row

_PDF_WIDTH = 500
_ROWS_ON_A_PAGE = 12  # where each page ends with its sum
_RULES = (
    [("GRID", (0, 0), (-1, -1), 0.5, colors.black)],
    [("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.grey)],
    [("LINEBELOW", (0, 0), (-1, 0), 1, colors.black)],
    [],
    [],
)


def as_html(invoice: Invoice, dice: random.Random) -> bytes:
    width, at = len(invoice.columns), invoice.columns.index(AMOUNT)

    def row(cells: list[str], tag: str = "td", first_spans: int = 1) -> str:
        spans = [f' colspan="{first_spans}"', *[""] * len(cells)]
        inner = (f"<{tag}{s}>{escape(c)}</{tag}>" for c, s in zip(cells, spans, strict=False))
        return f"<tr>{''.join(inner)}</tr>"

    rows = [row(invoice.header, dice.choice(("th", "td")))] if invoice.header else []
    rows += (row(cells, first_spans=1 if len(cells) > 1 else width) for cells, _ in invoice.rows)
    for cells in invoice.total_rows():
        is_spanning = invoice.totals_place == "spanning"
        rows.append(row([cells[0], *cells[at:]], first_spans=at) if is_spanning else row(cells))
    facts = f"<table>{''.join(map(row, invoice.facts))}</table>"
    parts = [f"<h1>{escape(invoice.seller)}</h1><h2>{invoice.title}</h2>", facts]
    if dice.random() < 0.3:  # one table holds the facts too
        rows.insert(0, f'<tr><td colspan="{width}">{parts.pop()}</td></tr>')
    parts.append(f"<table>{''.join(rows)}</table>")
    if invoice.totals_place == "apart":
        parts.append(f"<table>{''.join(row(list(each)) for each in invoice.totals)}</table>")
    elif invoice.totals_place == "lines":
        parts += (f"<div>{label}: <b>{amount}</b></div>" for label, amount in invoice.totals)
    parts.append(f"<p>{invoice.terms}</p>")
    if dice.random() < 0.3:  # as e-mails are laid out
        parts = ["<table>", *(f"<tr><td></td><td>{each}</td></tr>" for each in parts), "</table>"]
    return f'<!doctype html><meta charset="utf-8"><body>{"".join(parts)}'.encode()


def as_word(invoice: Invoice, dice: random.Random) -> bytes:
    file = docx.Document()

    def table(rows: list[list[str]], merged_until: int = 0, merged_from: int = 0) -> None:
        made = file.add_table(0, max(map(len, rows)))
        for index, texts in enumerate(rows):
            cells = made.add_row().cells
            for cell, text in zip(cells, texts, strict=False):
                cell.text = text
            if len(texts) == 1:
                cells[0].merge(cells[-1])
            elif merged_until and index >= merged_from:
                cells[0].merge(cells[merged_until])
        file.add_paragraph()

    seller = file.sections[0].header if dice.random() < 0.5 else file
    seller.add_paragraph(invoice.seller)
    file.add_heading(invoice.title)
    table(invoice.facts)
    header = [invoice.header] if invoice.header else []
    rows = [row.cells for row in invoice.rows]
    if len(rows) > 5 and dice.random() < 0.3:  # split by hand, with or without a second header
        table(header + rows[:4])
        header, rows = dice.choice((header, [])), rows[4:]
    spanned = invoice.columns.index(AMOUNT) - 1 if invoice.totals_place == "spanning" else 0
    table(header + rows + invoice.total_rows(), spanned, len(header + rows))
    if invoice.totals_place == "apart":
        table([list(each) for each in invoice.totals])
    for label, amount in invoice.totals if invoice.totals_place == "lines" else ():
        file.add_paragraph(f"{label}\t{amount}")
    file.add_paragraph(invoice.terms)
    file.save(saved := io.BytesIO())
    return saved.getvalue()


def fits_pdf(text: str) -> bool:
    """The fonts that every PDF reader has are those of Western Europe."""
    return "?" not in text.encode("cp1252", errors="replace").decode("cp1252")


def as_pdf(invoice: Invoice, dice: random.Random) -> bytes:
    font, size = dice.choice(("Helvetica", "Times-Roman", "Courier")), dice.choice((8, 9, 10))
    size -= 2 * (font == "Courier")
    style = ParagraphStyle("own", fontName=font, fontSize=size, leading=1.2 * size)
    columns, padding = invoice.columns, dice.choice((0, 2, 3, 6))
    look = [
        ("FONT", (0, 0), (-1, -1), font, size),
        ("VALIGN", (0, 0), (-1, -1), dice.choice(("TOP", "TOP", "MIDDLE", "BOTTOM"))),
        ("TOPPADDING", (0, 0), (-1, -1), padding),
        ("BOTTOMPADDING", (0, 0), (-1, -1), padding),
    ]
    rules, is_header_set_left = dice.choice(_RULES), dice.choice((0, 0, 1))
    numbers = [at for at, kind in enumerate(columns) if kind not in (POSITION, CODE, DESCRIPTION)]
    aligned = [("ALIGN", (at, 0), (at, -1), "RIGHT") for at in numbers]
    widths = [
        28 if kind == POSITION else 46 if len(columns) > 5 and kind in (1, 3, 5) else 80
        for kind in columns
    ]
    widths[columns.index(DESCRIPTION)] += _PDF_WIDTH - sum(widths)
    repeats_header = bool(invoice.header) and dice.random() < 0.7

    def plain(text: str) -> str:
        return text.replace("\u202f", " ").replace("\u2212", "-")

    def table(rows: list[list[str]], has_header: bool, totals: list[list[str]]) -> Table:
        rows = [invoice.header or []] * has_header + rows
        spans = [("SPAN", (0, y), (-1, y)) for y, cells in enumerate(rows) if len(cells) == 1]
        spans += [("ALIGN", (0, 0), (-1, 0), "LEFT")] * (has_header and is_header_set_left)
        if invoice.totals_place != "beside":
            end = columns.index(AMOUNT) - 1
            spans += [("SPAN", (0, y), (end, y)) for y in range(len(rows), len(rows + totals))]
        data = [
            [
                Paragraph(escape(text), style) if kind == DESCRIPTION else plain(text)
                for kind, text in zip(columns, cells + [""] * len(columns), strict=False)
            ]
            for cells in rows + totals
        ]
        repeated = int(has_header and repeats_header)
        return Table(data, widths, style=look + rules + aligned + spans, repeatRows=repeated)

    def carried(rows: list[Row]) -> list[str]:
        amount = invoice.money(sum((row.amount or 0 for row in rows), Decimal()))
        return [{DESCRIPTION: invoice.carried, AMOUNT: amount}.get(kind, "") for kind in columns]

    facts = [list(map(plain, cells)) for cells in invoice.facts]
    story = [
        Paragraph(escape(invoice.seller), style),
        Paragraph(invoice.title, style),
        Spacer(0, 12),
    ]
    story += [Table(facts, (90, 260, 150), style=look), Spacer(0, dice.choice((8, 20, 40, 520)))]
    rows, step = invoice.rows, _ROWS_ON_A_PAGE if dice.random() < 0.4 else len(invoice.rows)
    for start in range(0, len(rows), step):
        is_last = start + step >= len(rows)
        cells = [carried(rows[:start])] * (start > 0) + [
            r.cells for r in rows[start : start + step]
        ]
        cells += [] if is_last else [carried(rows[: start + step])]
        has_header = repeats_header if start else bool(invoice.header)
        story.append(table(cells, has_header, invoice.total_rows() if is_last else []))
        story.append(Spacer(0, 10) if is_last else PageBreak())
    if invoice.totals_place == "apart":
        totals = [list(map(plain, each)) for each in invoice.totals]
        set_right = ("ALIGN", (1, 0), (1, -1), "RIGHT")
        story.append(Table(totals, (130, 100), style=[*look, set_right], hAlign="RIGHT"))
    for label, amount in invoice.totals if invoice.totals_place == "lines" else ():
        story.append(Paragraph(plain(f"{label}: {amount}"), style))
    story += [Spacer(0, 20), Paragraph(invoice.terms, style)]

    def footer(canvas, template) -> None:
        canvas.setFont(font, 7)
        canvas.drawString(48, 30, invoice.seller)
        canvas.drawString(220, 30, "IBAN GB29 NWBK 6016 1331 9268 19")
        canvas.drawRightString(548, 30, str(template.page))

    saved = io.BytesIO()
    template = SimpleDocTemplate(saved, pagesize=A4, leftMargin=42, rightMargin=42, invariant=True)
    template.build(story, onFirstPage=footer, onLaterPages=footer)
    return saved.getvalue()


WRITERS = {"pdf": as_pdf, "docx": as_word, "html": as_html}
