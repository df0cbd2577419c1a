"""What users are told of pages that could not be read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from structgen.documents.formats.layout.page import Page
from structgen.errors import InputError

_SCANNER_STAMP = re.compile(r"\W*+(page|scanned (with|by) \w+( \w+)?)?[\W\d]*(of \d+)?", re.I)
_RANGES_SHOWN = 12
IF_WRITTEN = "If it has some, scan it again, sharper and darker."
_SCRIPTS = (
    "OCR reads Latin letters (but not Vietnamese), Chinese and Japanese. Scan a blurred page "
    "again; for another script, add a text layer with a tool such as ocrmypdf."
)


def refuse_without_text(pages: Sequence[Page], name: str, to_recognise: str = "") -> None:
    """`to_recognise` says how to have pages recognised that were not."""
    if not all(
        _SCANNER_STAMP.fullmatch(each.text) if each.fault else not each.text for each in pages
    ):
        return
    faults = {page.fault for page in pages}
    if "illegible" in faults:
        raise InputError(f"{name} is illegible, or in a script that cannot be read. {_SCRIPTS}")
    if "scan" in faults:
        raise InputError(f"{name} is a scan: it has no text layer. {to_recognise}")
    if "font" in faults:
        raise InputError(
            f"{name} has no usable text layer: its fonts do not say which letters they show. "
            f"{to_recognise}"
        )
    if "corrupt" in faults:
        raise InputError(f"{name} is corrupt: its pages cannot be read. Get a new copy.")
    if "wordless" in faults:
        raise InputError(f"{name} has only pictures in which no text was found. {IF_WRITTEN}")
    raise InputError(
        f"{name} is empty: its pages are blank, with no text layer and no text for OCR. "
        "Check that it was saved in full."
    )


def pages_not_read(pages: Sequence[Page], name: str, to_recognise: str = "") -> Iterator[str]:
    for fault, what, fix in (
        ("scan", "a scan or a picture", to_recognise),
        ("font", "set in fonts that do not say which letters they show", to_recognise),
        ("illegible", "illegible, or in a script that cannot be read", _SCRIPTS),
        ("wordless", "a picture in which no text was found", IF_WRITTEN),
        ("corrupt", "corrupt", "Get a new copy."),
    ):
        if numbers := [number for number, page in enumerate(pages, 1) if page.fault == fault]:
            yield f"{name} is read without what is {what}: {_named(numbers)}. {fix}"


def _named(numbers: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = " and more" if len(ranges) > _RANGES_SHOWN else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(ranges[:_RANGES_SHOWN])}{more}"
