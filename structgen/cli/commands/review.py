"""`structgen review`: a page on which a person checks and corrects results."""

import math
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from structgen.cli.display.changes import tell_if_unfinished
from structgen.cli.display.messages import count, prints_to_stderr, say
from structgen.cli.display.progress import working
from structgen.cli.options.groups import stated
from structgen.cli.options.inputs import InputOptions
from structgen.cli.options.results import OutputPath, Results, SchemaName
from structgen.cli.options.task import named_schema, schema_files
from structgen.documents.io.files import STDIN, display_name
from structgen.documents.io.listing import Listing
from structgen.documents.options import OCR_MODES
from structgen.errors import InputError, OptionError
from structgen.jobs import output

if TYPE_CHECKING:
    from structgen.review.matching import Claim
    from structgen.review.page.writing import Entry

_PAGE_OPENING = b"<!doctype html>"
_PAGE_TITLE = " · structgen review</title>".encode()
_HEAD_BYTES = 8192
_FLAGS = {
    "missing": "Warning: The source is missing",
    "changed": "Warning: The source has changed",
    "reread": "The source now gives another text",
}


@dataclass(frozen=True)
class SourceOptions(InputOptions):
    paths: Annotated[
        list[str] | None,
        Option(
            "--input",
            "-i",
            metavar="PATH",
            help="A file, folder or glob with documents that have moved, or that were piped in "
            "or sent to a server. Repeatable.",
        ),
    ] = None
    ocr: Annotated[
        str,
        Option(metavar="|".join(OCR_MODES), help="[default: as at extraction]", show_default=False),
    ] = ""


def review(
    results: Results,
    schema_name: SchemaName,
    *,
    path: OutputPath = output.STDOUT,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a FILE that is no review page.")
    ] = False,
    allow_missing: Annotated[
        bool,
        Option(
            "--allow-missing",
            help="Allow null in any field.  [default: if the records have such nulls]",
        ),
    ] = False,
    picture_budget: Annotated[
        float,
        Option(metavar="MB", help="The room for pictures of PDF pages and scans; 0 for none."),
    ] = 40,
    sources: SourceOptions,
) -> None:
    """Write a page for checking and correcting results.

    The page is one HTML file that works offline, and holds the documents. Each is found through
    its record's source; one that is missing or has changed is flagged. The options that
    `extract` read it with need not be given again. Loads no language model.
    """
    from structgen.jobs.provenance import records_of
    from structgen.results.options import read_options
    from structgen.results.reading import read_results
    from structgen.results.resemblance import check_schema, needs_gaps
    from structgen.review.entries import entry
    from structgen.review.finding import Search
    from structgen.review.origins import Folders
    from structgen.review.page.writing import review_page
    from structgen.review.pictures import with_pictures

    if path == output.STDOUT and sys.stdout is not None and sys.stdout.isatty():
        raise OptionError("The page is for a browser. Name a file for it, as in -o page.html.")
    if results == STDIN and STDIN in (sources.paths or ()):
        raise OptionError("stdin can be read only once. Name the results, or the input.")
    if not 0 <= picture_budget < math.inf:
        raise OptionError(f"--picture-budget is {picture_budget:g}; use 0 or more megabytes.")
    is_page = _is_review_page(path)
    given = [results, *schema_files(schema_name), *(sources.paths or ())]
    output.check_destination(path, given, overwrite=True)
    output.choose_format(None, path, ["html"])

    with prints_to_stderr():
        schema, options = named_schema(schema_name), stated(sources, "paths")
        read_options(**options)
        named = Listing(sources.paths, [results, *[path] * is_page]) if sources.paths else None
        records = list(read_results(stored := records_of(results)))
        check_schema(records, schema, display_name(results))
    if not allow_missing and (allow_missing := needs_gaps(records, schema)):
        say(f"Some records have null where {schema.name} demands a value, so the page allows that.")
    if allow_missing:
        schema = schema.with_gaps
    claims, locale = _claims(records, options, results, stored)
    beside_results = os.path.dirname(os.path.abspath(results))
    search = Search(claims, schema.shape, Folders([os.curdir, beside_results]), named)
    output.check_destination(path, search.files, overwrite or is_page)
    with working("Finding the documents"):
        search.run()
    entries = [entry(claim, schema.shape) for claim in claims]
    with working("Drawing the pages"):
        matches = [claim.match for claim in claims]
        entries = with_pictures(entries, matches, int(picture_budget * 1e6))
    with working("Writing the page"):
        page = review_page(entries, schema, os.path.basename(display_name(results)), locale)
    with output.sending(path, overwrite or is_page) as send:
        send(page.encode())
    tell_if_unfinished(results)
    _tell_of_sources(claims, entries)
    _tell_of_pictures(entries, picture_budget)
    if path != output.STDOUT:
        say(f"Wrote {path}, with {count(len(entries), 'record')}.")


def _claims(
    records: list[dict[str, Any]], given: dict[str, str], results: str, stored: str
) -> "tuple[list[Claim], str | None]":
    """And the locale that the job was given."""
    from structgen.extraction.settings import checked_locale
    from structgen.jobs.provenance import Provenance
    from structgen.results.reading import kept_options
    from structgen.review.matching import Claim

    try:
        job = Provenance.beside(results, stored)
        of_job = kept_options(job.settings, f"The resume state {job.path}") if job else {}
        locale = checked_locale(job.settings.get("locale")) if job else None
    except (InputError, OptionError) as error:
        say(f"Warning: {error} The documents are looked for without it.")
        job, of_job, locale = None, {}, None
    claims = [
        Claim(record, given, record["read_with"] or of_job, job)
        if job and job.wrote(record)
        else Claim(record, given, record["read_with"] or None)
        for record in records
    ]
    return claims, locale


def _is_review_page(path: str) -> bool:
    """Corrections are kept in the browser and not in the file, so replacing one loses nothing."""
    with suppress(OSError):
        if path != output.STDOUT and os.path.isfile(path):
            with open(path, "rb") as file:
                head = file.read(_HEAD_BYTES)
            return head.startswith(_PAGE_OPENING) and _PAGE_TITLE in head
    return False


def _tell_of_sources(claims: "list[Claim]", entries: "list[Entry]") -> None:
    for state, words in _FLAGS.items():
        flagged = [
            (claim, entry)
            for claim, entry in zip(claims, entries, strict=True)
            if entry.source == state and (entry.text or not claim.had_no_text)
        ]
        if flagged:
            claim, entry = flagged[0]
            first = claim.record["source"] or f"record {claims.index(claim) + 1}"
            why = entry.note if entry.text else claim.fault or entry.note
            say(
                f"{words} for {len(flagged):,} of {count(len(entries), 'record')}. "
                f"The first is {first}: {why}"
            )
    lost = [
        f"{pointer or 'the value'} in {entry.record['source']}"
        for entry in entries
        for pointer, evidence in (entry.found_again or {}).items()
        if evidence["is_lost"]
    ]
    if lost:
        say(
            f"Warning: Not found again, so not highlighted: {count(len(lost), 'value')}. "
            f"The first is {lost[0]}."
        )


def _tell_of_pictures(entries: "list[Entry]", budget: float) -> None:
    sheets = dict.fromkeys(sheet for entry in entries for sheet in entry.sheets)
    of_all = f"of {count(len(sheets), 'page')}"
    if faults := [sheet.fault for sheet in sheets if sheet.fault]:
        say(f"Warning: {len(faults):,} {of_all} could not be drawn. The first: {faults[0]}")
    if left_out := sum(not (sheet.picture or sheet.fault) for sheet in sheets):
        bare = sum(bool(e.sheets) and not any(s.picture for s in e.sheets) for e in entries)
        none = f", which leaves {count(bare, 'record')} with text only" if bare else ""
        say(
            f"Left out the pictures of {left_out:,} {of_all} to stay within {budget:g} MB{none}. "
            "For more, raise --picture-budget."
        )
