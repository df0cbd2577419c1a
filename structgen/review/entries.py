"""Turning the search's result for a record into an entry of the page, with a note if needed."""

from __future__ import annotations

from structgen.review.matching import Claim
from structgen.review.origins import PIPED, is_url
from structgen.review.page.writing import Entry

_NAME_IT = "Run `structgen review` again with --input and the file that has it."
_EXTRACT_AGAIN = "Extract it again, or give the earlier version to --input."


def entry(claim: Claim) -> Entry:
    record, match = claim.record, claim.match
    if claim.had_no_text:
        return Entry(record, None, "missing", "There was no text to extract from.")
    if match is None:
        return Entry(record, None, "missing", _why_missing(claim))
    if match.text is None:
        return Entry(record, None, "changed", _why_withheld(claim))
    if not match.is_same:
        sign = "has changed since extraction" if claim.digest else "no longer fits the evidence"
        note = f"The document {sign}, so nothing is highlighted. {_EXTRACT_AGAIN}"
        return Entry(record, match.text, "changed", note)
    if any(end > len(match.text) for _, end in claim.spans):
        note = "The record has evidence past the end of its document. Extract it again."
        return Entry(record, match.text, "changed", note)
    return Entry(record, match.text, "same")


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
        return f"The source now holds another text, which is not shown. {_EXTRACT_AGAIN}"
    return (
        "The source may have changed, or be a private file, and is not shown. To see it all the "
        "same, name its file with --input."
    )
