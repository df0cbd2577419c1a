"""Check the labelled rows, run the extractor on them, and score what it gives."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from structgen.documents import Document
from structgen.documents.labelled import labelled_rows
from structgen.documents.records import text_digest
from structgen.errors import InputError, OptionError
from structgen.evaluation.labels import Label, read_label, typed_facts
from structgen.evaluation.learnt import learnt_digests
from structgen.evaluation.report import Report, ScoredRow
from structgen.evaluation.scoring import Comparison, Score, compare, facts
from structgen.extraction.evidence import Evidence
from structgen.extraction.examples import Examples
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.functions import AsyncExtractingFunction, ExtractingFunction
from structgen.extraction.result import Result
from structgen.extraction.tuned import tuned_folder
from structgen.schemas.partial import to_pointer
from structgen.schemas.schema import Schema

_log = logging.getLogger("structgen")


def evaluate(
    extractor: Extractor[Any] | ExtractingFunction[..., Any] | AsyncExtractingFunction[..., Any],
    rows: Examples,
) -> Report:
    """Measure an extractor, or a function decorated with `@extract`, on labelled rows.

    `rows` is what `examples=` takes: files of labels, rows of `{"id", "text", "expected"}`, or
    pairs of a text and its value. They are checked before the model loads. Rows that also serve
    as examples are left out, with a warning.
    """
    if isinstance(extractor, Extractor):
        evaluation = Evaluation(extractor, rows)
    elif isinstance(extractor, ExtractingFunction | AsyncExtractingFunction):
        function, extractor = extractor, extractor._extractor()
        evaluation = Evaluation(extractor, rows, lambda text: _document_of(function, text))
    else:
        raise OptionError(
            f"evaluate got {extractor!r:.60}. Pass an Extractor, or a function with @extract."
        )
    with closing(evaluation.start(extractor)) as results:
        return evaluation.report(results)


class Evaluation:
    """`evaluate` in its three steps, so that a command can load and show progress in between."""

    def __init__(
        self, extractor: Extractor[Any], rows: Examples, text_of: Callable[[str], str] = str
    ) -> None:
        settings = extractor._settings
        self._schema = schema = settings.schema
        shown = {_words(example.text) for example in settings.examples}
        self.labels: list[Label] = []
        self._left_out: list[str | int | float] = []
        for row in labelled_rows(rows, schema):
            if _words(row.text) in shown or _words(text := text_of(row.text)) in shown:
                self._left_out.append(row.id)
            else:
                self.labels.append(read_label(row, text, schema))
        self._misfits = [f"{each.row.place}: {why}" for each in self.labels for why in each.misfits]
        self._precision = extractor._assess.precision
        folder = tuned_folder(extractor._model)
        learnt = frozenset() if folder is None else learnt_digests(folder.path)
        self._learnt = [each.row.id for each in self.labels if text_digest(each.text) in learnt]
        self._check()

    def start(self, extractor: Extractor[Any]) -> Generator[Result[Any], None, None]:
        """Loads the model at once; the rows run as their results are taken."""
        runner_of(extractor)
        return extractor.map(label.document for label in self.labels)

    def report(self, results: Iterable[Result[Any]]) -> Report:
        start = time.perf_counter()
        finished = list(results)
        seconds = time.perf_counter() - start
        rows = [score_row(*pair, self._schema) for pair in zip(finished, self.labels, strict=True)]
        return Report(
            rows=rows,
            seconds=seconds,
            left_out=self._left_out,
            misfits=self._misfits,
            learnt=self._learnt,
            wanted_precision=self._precision,
        )

    def _check(self) -> None:
        left_out, misfits = len(self._left_out), len(self._misfits)
        if not self.labels:
            raise InputError(
                "Every labelled row also serves as an example, so none is left to measure on. "
                "Keep some rows out of the examples."
                if left_out
                else 'There are no labelled rows. Give some, each as {"text", "expected"}.'
            )
        values = sum(1 for label in self.labels for _ in facts(label.value))
        if misfits and misfits == values:
            raise InputError(
                f"{self._misfits[0]}, and no other labelled value fits either. "
                "Check that the labels and the schema belong together."
            )
        if left_out:
            _log.warning(
                "Left out %d of the %d rows, which also serve as examples.",
                left_out,
                left_out + len(self.labels),
            )
        if self._learnt:
            _log.warning(
                "The model was trained on %d of the %d rows, so the figures flatter it. Measure "
                "it on rows that `tune` was not given.",
                len(self._learnt),
                len(self.labels),
            )
        if misfits:
            _log.warning(
                "No answer can match %d of the %d labelled values, so they count as missed. "
                "The first: %s.",
                misfits,
                values,
                self._misfits[0],
            )


def score_row(result: Result[Any], label: Label, schema: Schema) -> ScoredRow:
    comparison = compare(facts(result.data), facts(label.value))
    shape = schema.shape
    by_value = compare(typed_facts(result.data, shape), typed_facts(label.validated, shape))
    judged = list(_judged(result, comparison))
    accepted = [is_right for evidence, is_right in judged if evidence.doubt is None]
    return ScoredRow(
        result=result,
        expected=label.value,
        comparison=comparison,
        by_value=by_value.score,
        confidences=[(e.confidence, right) for e, right in judged if e.confidence is not None],
        accepted=Score(sum(accepted), len(accepted), comparison.score.expected),
    )


def _judged(result: Result[Any], comparison: Comparison) -> Iterator[tuple[Evidence, bool]]:
    """Each answered value's evidence, and whether it is right."""
    if result.status == "failed":
        return
    # Evidence follows the text as generated; validation may reorder a set, or add a default.
    written = list(facts(json.loads(result.text)))
    in_place = {(fact.path, fact.form) for fact in written}
    moved = {fact.key: fact.path for fact in written}
    doubt = next((each.doubt for each in result.fields.values() if each.doubt), None)
    of_the_row = Evidence(confidence=result.confidence, doubt=doubt)
    for found, is_right in ((comparison.right, True), (comparison.wrong, False)):
        for fact in found:
            path = fact.path if (fact.path, fact.form) in in_place else moved.get(fact.key)
            pointer = to_pointer(fact.path if path is None else path)
            yield result.fields.get(pointer, of_the_row), is_right


def _words(text: str) -> str:
    return " ".join(text.split())


def _document_of(
    function: ExtractingFunction[..., Any] | AsyncExtractingFunction[..., Any], text: str
) -> str:
    """A body that builds the text gets the row's text as its argument."""
    if not function._runs_body:
        return text
    try:
        function.__signature__.bind(text)
    except TypeError:
        raise OptionError(
            f"{function.__name__} cannot be called with a row's text alone. "
            "Evaluate an Extractor on the texts that it builds."
        ) from None
    built = function._text(text)
    if isinstance(function, AsyncExtractingFunction):
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:  # this one may be running a loop, as in a notebook
            built = thread.submit(asyncio.run, built).result()
    if not isinstance(built := built.text if isinstance(built, Document) else built, str):
        raise InputError(f"{function.__name__} returned {built!r:.40}. Return the text, as a str.")
    return built
