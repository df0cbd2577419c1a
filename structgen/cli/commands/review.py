"""`structgen review`: a page on which a person checks and corrects results."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from structgen.cli.display.messages import count, prints_to_stderr, say
from structgen.cli.display.progress import working
from structgen.cli.options.inputs import InputOptions
from structgen.cli.options.task import SCHEMA_HELP, named_schema, schema_files
from structgen.documents.io.files import STDIN, display_name
from structgen.documents.io.listing import Listing
from structgen.errors import OptionError
from structgen.jobs import output

if TYPE_CHECKING:
    from structgen.review.matching import Claim
    from structgen.review.page.writing import Entry

_PAGE_OPENING = b"<!doctype html>"
_PAGE_TITLE = " · structgen review</title>".encode()
_HEAD_BYTES = 8192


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


def review(
    results: Annotated[
        str,
        Argument(metavar="RESULTS", help="Records from `extract`, as JSON Lines; `-` for stdin."),
    ],
    schema_name: Annotated[str, Option("--schema", "-s", metavar="NAME", help=SCHEMA_HELP)],
    *,
    path: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="[default: stdout]", show_default=False)
    ] = output.STDOUT,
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
    sources: SourceOptions,
) -> None:
    """Write a page for checking and correcting results.

    The page is one HTML file that works offline, and holds the documents. Each is found through
    its record's source; one that is missing or has changed is flagged. Loads no model.
    """
    from structgen.review.entries import entry
    from structgen.review.finding import Search
    from structgen.review.matching import Claim
    from structgen.review.origins import Folders
    from structgen.review.page.writing import review_page
    from structgen.review.resemblance import check_schema, needs_gaps
    from structgen.review.results import read_results

    if path == output.STDOUT and sys.stdout is not None and sys.stdout.isatty():
        raise OptionError("The page is for a browser. Name a file for it, as in -o page.html.")
    if results == STDIN and STDIN in (sources.paths or ()):
        raise OptionError("stdin can be read only once. Name the results, or the input.")
    is_page = _is_review_page(path)
    given = [results, *schema_files(schema_name), *(sources.paths or ())]
    output.check_destination(path, given, overwrite=True)
    output.choose_format(None, path, ["html"])

    with prints_to_stderr():
        schema, options = named_schema(schema_name), sources.read_options()
        named = Listing(sources.paths, [results, *[path] * is_page]) if sources.paths else None
        records = read_results(results)
        check_schema(records, schema, display_name(results))
    if not allow_missing and (allow_missing := needs_gaps(records, schema)):
        say(f"Some records have null where {schema.name} demands a value, so the page allows that.")
    if allow_missing:
        schema = schema.with_gaps
    claims = [Claim(record) for record in records]
    beside_results = os.path.dirname(os.path.abspath(results))
    search = Search(claims, schema.shape, options, Folders([os.curdir, beside_results]), named)
    output.check_destination(path, search.files, overwrite or is_page)
    with working("Finding the documents"):
        search.run()
    entries = [entry(claim) for claim in claims]
    page = review_page(entries, schema, os.path.basename(display_name(results)))
    with output.sending(path, overwrite or is_page) as send:
        send(page.encode())
    _tell(claims, entries, path)


def _is_review_page(path: str) -> bool:
    """Corrections are kept in the browser and not in the file, so replacing one loses nothing."""
    with suppress(OSError):
        if path != output.STDOUT and os.path.isfile(path):
            with open(path, "rb") as file:
                head = file.read(_HEAD_BYTES)
            return head.startswith(_PAGE_OPENING) and _PAGE_TITLE in head
    return False


def _tell(claims: "list[Claim]", entries: "list[Entry]", path: str) -> None:
    for state, words in (("missing", "is missing"), ("changed", "has changed")):
        flagged = [
            (claim, entry)
            for claim, entry in zip(claims, entries, strict=True)
            if entry.source == state and not claim.had_no_text
        ]
        if flagged:
            claim, entry = flagged[0]
            first = claim.record["source"] or f"record {claims.index(claim) + 1}"
            why = claim.fault or entry.note
            say(
                f"Warning: The source {words} for {len(flagged):,} of "
                f"{count(len(entries), 'record')}. The first is {first}: {why}"
            )
    if path != output.STDOUT:
        say(f"Wrote {path}, with {count(len(entries), 'record')}.")
