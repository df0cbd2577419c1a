"""Made-up invoices as PDF, Word and HTML: the share with the right total and every line's amount.

Each is read with its tables, and again by the model alone.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import structgen
from benchmarks.invoice_files.content import Invoice, make_invoice
from benchmarks.invoice_files.languages import LANGUAGES
from benchmarks.invoice_files.writers import WRITERS, fits_pdf
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import MODEL, positive
from structgen import schemas
from structgen.testing import scripted


class Case(NamedTuple):
    form: str
    invoice: Invoice
    document: structgen.Document


def make_case(seed: int, number: int, form: str, most_rows: int, rows: int | None = None) -> Case:
    dice = random.Random(f"{seed} {number}")
    usable = [each for each in LANGUAGES if form != "pdf" or fits_pdf("".join(each))]
    language, count = dice.choice(usable), round(most_rows ** dice.random())
    invoice = make_invoice(dice, language, rows or count)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"invoice.{form}")
        path.write_bytes(WRITERS[form](invoice, dice))
        (document,) = structgen.read(path)
    return Case(form, invoice, document)


def make_cases(seed: int, count: int, most_rows: int) -> list[Case]:
    forms = zip(range(count), cycle(WRITERS))
    return [make_case(seed, number, form, most_rows) for number, form in forms]


def has_lines(case: Case, result: structgen.Result) -> bool:
    items = result.value.items if result.value else []
    return [item.amount for item in items] == case.invoice.amounts


def has_total(case: Case, result: structgen.Result) -> bool:
    return bool(result.value) and result.value.total == case.invoice.total


def scores(cases: Sequence[Case], results: Sequence[structgen.Result]) -> list[str]:
    pairs = list(zip(cases, results, strict=True))
    lines, totals = ([check(*pair) for pair in pairs] for check in (has_lines, has_total))
    both = [one and other for one, other in zip(lines, totals, strict=True)]
    unmarked = sum(
        not right and not any(e.doubt for at, e in result.fields.items() if at.startswith("/items"))
        for right, result in zip(lines, results, strict=True)
    )
    return [f"{sum(each)} of {len(pairs)}" for each in (both, totals, lines)] + [str(unmarked)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--count", type=positive, default=42)
    parser.add_argument("--most-rows", type=positive, default=30)
    parser.add_argument("--seed", type=int, default=1, help="0 was used to develop the tables")
    parser.add_argument("--alone", type=int, help="how many the model also reads alone [all]")
    parser.add_argument("--no-model", action="store_true", help="the lines that code alone finds")
    options = parser.parse_args()

    engine = scripted(["{}"]) if options.no_model else structgen.load(options.model)
    extractor = structgen.Extractor(schemas.Invoice, model=engine)
    extractor.run("Invoice 1")  # so that no time below includes the shared prompt's
    cases = make_cases(options.seed, options.count, options.most_rows)
    alone = [] if options.no_model else cases[: options.alone]

    def run(name: str, documents: list[structgen.Document]) -> tuple[list[structgen.Result], str]:
        progress(name)
        start = time.perf_counter()
        results = list(extractor.map(documents))
        return results, f"{(time.perf_counter() - start) / len(documents):.2f}"

    results, seconds = run("With tables", [case.document for case in cases])
    lines = [["With tables", *scores(cases, results), seconds]]
    for form in WRITERS:
        own = [
            (case, result) for case, result in zip(cases, results, strict=True) if case.form == form
        ]
        lines += [[f"... as {form}", *scores(*zip(*own, strict=True)), ""]] if own else []
    if alone and len(alone) < len(cases):
        lines.append([f"... the first {len(alone)}", *scores(alone, results[: len(alone)]), ""])
    if alone:
        own, seconds = run("The model alone", [replace(c.document, tables=None) for c in alone])
        lines.append(["The model alone", *scores(alone, own), seconds])

    sizes = []
    for number, form in enumerate(WRITERS):
        for rows in (4, 400):
            case = make_case(options.seed, number, form, options.most_rows, rows)
            (result,), seconds = run(f"{rows} rows as {form}", [case.document])
            tokens = result.usage.input_tokens + result.usage.output_tokens
            sizes.append([form, str(rows), str(has_lines(case, result)), f"{tokens:,}", seconds])

    print(f"{'No model' if options.no_model else options.model}, seed {options.seed}.")
    print(f"{cores()} cores of {processor()}.\n")
    header = ("Read", "Total and lines", "Total", "Lines", "Wrong lines, no doubt", "Seconds each")
    print(table(header, lines), end="\n\n")
    print(table(("Format", "Rows", "Lines right", "Tokens", "Seconds"), sizes))
    return 0


if __name__ == "__main__":
    sys.exit(main())
