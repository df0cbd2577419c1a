"""A large model labels texts for a student. Its answers are kept, so they are paid for once."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from structgen.documents import Document
from structgen.documents.labelled import LabelledRow
from structgen.documents.reading import Inputs, ReadOptions
from structgen.documents.records import text_digest
from structgen.engines import Engine
from structgen.engines.loading import load, model_name
from structgen.errors import ContextError, InputError, ModelError, Unavailable
from structgen.extraction.examples import collecting_warnings
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.tuned import TunedFolder
from structgen.jobs import digests
from structgen.schemas.schema import Schema
from structgen.tuning.kept_answers import KeptAnswers
from structgen.tuning.progress import OnProgress

# Anything that `extract` reads, or texts, documents and `Path`s.
Unlabelled: TypeAlias = str | os.PathLike[str] | Iterable[str | Document | os.PathLike[str]]

_UNREADABLE = "that could not be read"
_REPEATED = "that came before"
_LABELLED = "with a label already"
_UNANSWERED = "that had no answer when the run began"
_FAULTS = {"failed": "on which the teacher failed", "truncated": "whose answer was cut short"}


@dataclass(frozen=True)
class Taught:
    rows: list[LabelledRow]  # in the order of the texts
    teacher: str
    notes: list[str]  # whole sentences


def taught_rows(
    schema: Schema,
    unlabelled: Unlabelled,
    teacher: str | os.PathLike[str] | Engine,
    *,
    instructions: str | None = None,
    examples: Sequence[LabelledRow] = (),
    withheld: Sequence[LabelledRow] = (),
    kept: Path,
    device: str = "auto",
    asks_again: bool = True,
    on_progress: OnProgress = lambda doing, share: None,
) -> Taught:
    """The teacher is loaded only if the file `kept` lacks its answer to some text.

    The `withheld` rows have labels too, which it is not shown. Without `asks_again`, only kept
    answers are taken, as a run that is resumed must have the rows that it began with.
    """
    model = teacher if isinstance(teacher, Engine) else model_name(teacher)
    name = model.name if isinstance(model, Engine) else model
    left_out: dict[str, list[str]] = {}
    documents = _distinct(_documents(unlabelled, kept), [*examples, *withheld], left_out)
    asked = digests.of_data([digests.of_schema(schema), instructions, digests.of_model(name)])
    answers = KeptAnswers(kept, name, asked)
    notes = list(answers.notes)
    new = [each for digest, each in documents.items() if digest not in answers.rows]
    if reused := len(documents) - len(new):
        notes.append(f"Reused {_count(reused, 'answer')} of the teacher from {kept}.")
    if not asks_again:
        left_out |= {_UNANSWERED: [_name(each) for each in new]} if new else {}
    elif new:
        doing = f"Labelling {_count(len(new), 'text')} with {name}"
        on_progress(doing, 0.0)
        try:
            with ExitStack() as stack:
                if isinstance(model, str) and TunedFolder.find(model) is None:
                    # Closed afterwards, since training needs its memory back.
                    model = stack.enter_context(load(model, device=device))
                placement: Any = {"device": device} if isinstance(model, str) else {}
                build = partial(
                    Extractor, schema, model=model, instructions=instructions, **placement
                )
                extractor = _extractor(build, examples, notes)
                for done, result in enumerate(stack.enter_context(closing(extractor.map(new))), 1):
                    if result.status == "ok":
                        answers.add(result.document, json.loads(result.text))
                    else:
                        fault = f"{_name(result.document)}: {result.error}"
                        left_out.setdefault(_FAULTS[result.status], []).append(fault)
                    on_progress(doing, done / len(new))
        except Unavailable as error:
            if not answers.rows:
                raise
            raise Unavailable(f"{error} The teacher's answers so far are kept in {kept}.") from None
    rows = [
        replace(answers.rows[digest], pages=document.pages)
        for digest, document in documents.items()
        if digest in answers.rows
    ]
    reasons = [
        f"Left out {_count(len(found), 'text')} {why} ({'first: ' * (len(found) > 1)}"
        f"{found[0].rstrip('.')})."
        for why, found in left_out.items()
    ]
    if documents and not rows and asks_again:
        raise ModelError(f"{name} labelled no text. {reasons[-1]}")
    if not (documents or examples or withheld):
        why = reasons[0] if reasons else "Name some files, or pass a list of texts."
        raise InputError(f"There are no texts for the teacher to label. {why}")
    return Taught(rows, name, notes + reasons)


def _documents(unlabelled: Unlabelled, kept: Path) -> Iterator[Document]:
    if isinstance(unlabelled, str | os.PathLike):
        yield from Inputs([os.fspath(unlabelled)], ReadOptions(), exclude=[str(kept)])
        return
    if not isinstance(unlabelled, Iterable) or hasattr(unlabelled, "columns"):
        raise InputError(
            f"unlabelled is a {type(unlabelled).__name__}. Pass a path, or a list of texts."
        )
    for index, given in enumerate(unlabelled):
        if isinstance(given, os.PathLike):
            yield from _documents(given, kept)
        elif isinstance(given, Document):
            yield given if given.id is not None else replace(given, id=index)
        elif isinstance(given, str):
            yield Document(given, id=index)
        else:
            yield Document("", error=f"Text {index} is {given!r:.40}, not a string.")


def _distinct(
    documents: Iterable[Document], examples: Sequence[LabelledRow], left_out: dict[str, list[str]]
) -> dict[str, Document]:
    """By the digest of their text."""
    labelled = {text_digest(row.text) for row in examples}
    found: dict[str, Document] = {}
    for document in documents:
        if document.error is not None or not document.text.strip():
            fault = document.error or f"{_name(document)} is empty"
            left_out.setdefault(_UNREADABLE, []).append(fault)
        elif (digest := text_digest(document.text)) in labelled or digest in found:
            why = _LABELLED if digest in labelled else _REPEATED
            left_out.setdefault(why, []).append(_name(document))
        else:
            found[digest] = document
    return found


def _extractor(
    build: Callable[..., Extractor[Any]], examples: Sequence[LabelledRow], notes: list[str]
) -> Extractor[Any]:
    try:
        with collecting_warnings() as warnings:
            extractor = build(examples=examples)
            runner_of(extractor)
    except ContextError:
        if not examples:
            raise
        notes.append("The teacher saw no labelled row, as none fits its prompt.")
        return _extractor(build, (), notes)
    notes += [f"For the teacher: {warning}" for warning in warnings]
    return extractor


def _name(document: Document) -> str:
    return document.source or f"text {document.id}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
