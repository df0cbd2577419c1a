"""Turning the search's result for a record into an entry of the page, with a note if needed."""

from __future__ import annotations

from dataclasses import replace

from structgen.review.matching import Claim, Likeness, Match
from structgen.review.origins import PIPED, is_url
from structgen.review.page.writing import Entry
from structgen.review.refinding import found_again
from structgen.schemas.shape import Shape

_NAME_IT = "Run `structgen review` again with --input and the file that has it."
_READS_DIFFERENTLY = {
    Likeness.UNCHANGED: "The file is unchanged, but is now read differently than at extraction.",
    Likeness.ALIKE: "The document is now read differently than at extraction, or has been edited.",
    Likeness.SIMILAR: "The document has been edited since extraction, or is now read differently.",
}


def entry(claim: Claim, shape: Shape) -> Entry:
    document = claim.match.document if claim.match else None
    pages = document.pages if document else ()
    return replace(_with_text(claim, shape), pages=pages)


def _with_text(claim: Claim, shape: Shape) -> Entry:
    record, match = claim.record, claim.match
    if claim.had_no_text:
        if match is None or match.document is None:
            return Entry(record, None, "missing", "There was no text to extract from.")
        note = "There was no text at extraction, but there is now. Extract it again for a value."
        return Entry(record, match.document.text, "reread", note)
    if match is None:
        return Entry(record, None, "missing", _why_missing(claim))
    if match.document is None:
        return Entry(record, None, "changed", _why_withheld(claim))
    text = match.document.text
    if match.likeness in _READS_DIFFERENTLY:
        return _read_again(claim, match, shape)
    if match.likeness == Likeness.OTHER:
        sign = "has changed since extraction" if claim.digest else "no longer fits the evidence"
        note = f"The document {sign}, so nothing is highlighted. {_fix(claim)}"
        return Entry(record, text, "changed", note)
    if any(end > len(text) for _, end in claim.spans):
        note = "The record has evidence past the end of its document. Extract it again."
        return Entry(record, text, "changed", note)
    return Entry(record, text, "same")


def _read_again(claim: Claim, match: Match, shape: Shape) -> Entry:
    assert match.document is not None
    fields = found_again(claim.record, shape, match.document)
    note = _READS_DIFFERENTLY[match.likeness]
    if lost := sum(each["is_lost"] for each in fields.values()):
        note += f" Not found again, so not highlighted: {lost} of its {len(claim.spans)} values."
    elif claim.spans:
        note += " Its values were found again."
    text = match.document.text
    if match.likeness == Likeness.SIMILAR:
        return Entry(claim.record, text, "changed", f"{note} {_fix(claim)}", fields)
    return Entry(claim.record, text, "reread", note, fields)


def _fix(claim: Claim) -> str:
    for name, kept in (claim.kept or {}).items():
        if claim.given.get(name, kept) != kept:
            flag = f"--{name.replace('_', '-')}"
            return f"It was extracted with {flag} {kept:.60}, so try without your {flag}."
    return "Extract it again, or give the earlier version to --input."


def _why_missing(claim: Claim) -> str:
    """Leaves out the reader's own error, which could quote a file that is not the record's."""
    if not claim.origins or claim.origins[0].path == PIPED:
        came = "came from stdin" if claim.origins else "has no source"
        return f"The document {came}, and is in no file that was named. {_NAME_IT}"
    path = claim.origins[0].path
    if is_url(path):
        return f"The source is an address, and none is fetched. {_NAME_IT}"
    if not claim.files:
        return f"The file {path} was not found. {_NAME_IT}"
    if claim.fault is not None:
        return f"The file {path} cannot be read. Give the reading options that `extract` had."
    return f"The document is no longer in {path}. {_NAME_IT}"


def _why_withheld(claim: Claim) -> str:
    if claim.digest:
        return f"The source now holds another text, which is not shown. {_fix(claim)}"
    return (
        "The source may have changed, or be a private file, and is not shown. To see it all the "
        "same, name its file with --input."
    )
