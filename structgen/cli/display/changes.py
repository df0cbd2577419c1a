"""What is said of a job whose inputs have changed, or that has not ended."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.cli.display.messages import count, say
from structgen.jobs.destination import Changes
from structgen.jobs.provenance import is_unfinished

_NAMES_SHOWN = 3


def tell_of_changes(changes: Changes, output: str, drops_gone: bool) -> None:
    to_do = [f"{changes.new:,} new or changed"] if changes.new else []
    to_do += [f"{changes.retried:,} that failed"] if changes.retried else []
    line = f"Keeping {count(changes.kept, 'record')} of {output}. "
    line += f"To extract: {' and '.join(to_do)}." if to_do else "There is nothing to extract."
    if changes.replaced:
        line += f" Replacing {count(changes.replaced, 'record')} whose text has changed."
    say(line)
    if gone := changes.gone:
        fate = "Removing them, as --drop-gone asks."
        fate = fate if drops_gone else "Keeping them; --drop-gone removes them."
        say(f"{count(len(gone), 'record')} of documents that are gone: {_named(gone)}. {fate}")
    if unreadable := changes.unreadable:
        say(
            f"Warning: Keeping the records of {count(len(unreadable), 'document')} that cannot be "
            f"read now: {_named(unreadable)}."
        )
    if changes.other_settings and changes.kept:
        say(
            f"The last run had {changes.other_settings}. The records that are kept stay as they "
            "are; --overwrite alone extracts all again."
        )


def tell_of_rewritten(paths: Sequence[str], *, can_update: bool) -> None:
    fix = "Run the same command with --update." if can_update else "Run the command again."
    say(f"Changed during the run, so records may be wrong or missing: {_named(paths)}. {fix}")


def tell_if_unfinished(results: str) -> None:
    if is_unfinished(results):
        say(
            f"Warning: The job that writes {results} is not finished, so documents may be missing. "
            "Wait for it, or run it again with --update."
        )


def _named(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
