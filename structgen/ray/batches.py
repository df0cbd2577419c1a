"""Ray Data: a column of texts in, columns of results out."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from structgen.documents import Document
from structgen.documents.labelled import labelled_rows
from structgen.documents.writers.arrow import text as arrow_text
from structgen.documents.writers.columns import readable_doubts
from structgen.documents.writers.json import encode_json
from structgen.engines import Engine
from structgen.engines.loading import DEFAULT_MODEL, Model, model_name
from structgen.errors import OptionError
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.options import CommonOptions, Options
from structgen.extraction.result import Result
from structgen.extraction.tuned import tuned_folder
from structgen.ray import deaths
from structgen.ray.cluster import import_ray
from structgen.ray.placement import check_sizes, place
from structgen.ray.shipping import Parcel
from structgen.schemas.schema import Schema

if TYPE_CHECKING:
    from ray.data import Dataset

# The types are the same for every schema and every batch, so that any two blocks can be joined.
_COLUMNS = {
    "status": "string",
    "value": "string",
    "confidence": "double",
    "fields": "string",
    "error": "string",
    "input_tokens": "int64",
    "output_tokens": "int64",
}
# These came after a release, so they give way to a column of the same name.
_LATER = {"needs_review": "bool", "doubts": "string", "attempt": "string"}
# Rows in a Ray task: enough to keep an engine busy, and few enough to redo if its worker dies.
_ROWS_ON_CPU = 128
_ROWS_ON_GPU = 1024


class BatchExtractor:
    """The class for `Dataset.map_batches`. Each actor has one, and so one engine.

    It keeps a batch's columns, and adds `status`, `value` (JSON), `confidence`, `fields` (JSON),
    `error`, `input_tokens`, `output_tokens`, `needs_review`, `doubts` and `attempt` (JSON), each
    with `prefix` before its name. `options` are those of `Extractor`. In place of `model`, `load`
    may be a function that returns an engine.
    """

    def __init__(
        self,
        schema: object,
        *,
        text_field: str = "text",
        prefix: str = "",
        load: Callable[[], Engine] | None = None,
        **options: Unpack[Options],
    ) -> None:
        options = _checked(schema, load, options)
        self._text_field, self._prefix = text_field, prefix
        if load is not None:
            options["model"] = load()
        self._extractor = Extractor(schema, **options)
        runner_of(self._extractor)

    def __call__(self, batch: Any) -> Any:
        """Takes a batch in any of Ray's formats, and gives an Arrow table."""
        arrow = import_ray("pyarrow")
        table = _as_table(batch)
        _check_columns(table.column_names, self._text_field, self._prefix)
        documents = [self._document(text) for text in table[self._text_field].to_pylist()]
        rows = [_row(result) for result in self._results(documents)]
        for name, kind in (_COLUMNS | _LATER).items():
            column = self._prefix + name
            while column in table.column_names:
                column = f"structgen.{column}"
            table = table.append_column(column, arrow.array([row[name] for row in rows], kind))
        return table

    def _results(self, documents: list[Document]) -> list[Result[Any]]:
        return list(self._extractor.map(documents))

    def _document(self, text: object) -> Document:
        if isinstance(text, str) and text.strip():
            return Document(text)
        if text is None or isinstance(text, str):
            problem = "is empty. Fill it, or leave the row out."
        else:
            problem = f"is {text!r:.40}, not a string. Decode it, or cast the column."
        return Document("", error=f'"{self._text_field}" {problem}')


class _WatchedExtractor(BatchExtractor):
    """Gets the user's modules with its arguments, and gives up work that keeps killing it."""

    def __init__(self, arguments: Parcel[dict[str, Any]], witness: deaths.Witness) -> None:
        self._witness = witness
        with witness.watching("loading") as died:
            if died >= deaths.ATTEMPTS:
                raise deaths.cannot_load()
            super().__init__(**arguments.open())

    def _results(self, documents: list[Document]) -> list[Result[Any]]:
        batch = hashlib.sha256(ascii([document.text for document in documents]).encode()).digest()
        with self._witness.watching(batch) as died:
            if died < deaths.SUSPECT:
                return super()._results(documents)
            fatalities, allowed = deaths.Fatalities(), deaths.GUILTY - deaths.SUSPECT
            results: list[Result[Any]] = []
            for index, document in enumerate(documents):
                with self._witness.watching((batch, index), remember=allowed) as died_alone:
                    if died_alone < allowed:
                        results.append(self._extractor.run(document))
                        fatalities.in_a_row = 0
                    else:
                        results.append(fatalities.give_up(document))
            return results


def extract(
    dataset: Dataset,
    schema: object,
    *,
    workers: int | None = None,
    gpus: float | None = None,
    batch_size: int | None = None,
    text_field: str = "text",
    prefix: str = "",
    load: Callable[[], Engine] | None = None,
    **common: Unpack[CommonOptions],
) -> Dataset:
    """`dataset.map_batches(BatchExtractor, ...)`, fitted to the cluster. Lazy, as that is.

    `gpus` is for each of the `workers`, and `batch_size` counts the rows of one Ray task.
    """
    check_sizes(workers, gpus)
    if batch_size is not None and (not isinstance(batch_size, int) or batch_size < 1):
        raise OptionError(f"batch_size is {batch_size!r}; use a whole number from 1 up.")
    options = _checked(schema, load, {**common, "batch_size": None})
    if (model := options.get("model")) is not None or (load is None and tuned_folder(None)):
        options["model"] = _portable(model)
    if (known := dataset.schema(fetch_if_missing=False)) is not None:
        _check_columns(known.names, text_field, prefix)
    own = {"schema": schema, "text_field": text_field, "prefix": prefix, "load": load}
    arguments = Parcel({**own, **options})
    placement = place(workers, gpus)
    rows = batch_size or (_ROWS_ON_GPU if placement.gpus else _ROWS_ON_CPU)
    # A block is the least that Ray hands to a worker, and one file's block can be a day's work.
    return dataset.repartition(target_num_rows_per_block=rows).map_batches(
        _WatchedExtractor,
        fn_constructor_args=[arguments, deaths.Witness()],
        compute=import_ray("ray.data").ActorPoolStrategy(size=placement.workers),
        batch_size=rows,
        batch_format="pyarrow",
        **placement.actor_options(spare_cores=1),  # or nothing is left to read and write with
    )


def _checked(schema: object, load: object, options: Options) -> Options:
    """Refuses all that can be refused without a model, and reads the examples."""
    if load is not None and not callable(load):
        raise OptionError(f"load is {load!r:.60}; use a function that returns an engine.")
    if load is not None and options.get("model") is not None:
        raise OptionError("Both model and load are given. Give one of them.")
    if (examples := options.get("examples")) is not None:
        read = Schema.of(schema)
        read = read.with_gaps if options.get("allow_missing") else read
        options = options | {"examples": list(labelled_rows(examples, read))}
    # Whatever `load` gives is an engine, and so no tuned folder that the environment may name.
    Extractor(schema, **(options if load is None else options | {"model": DEFAULT_MODEL}))
    return options


def _portable(model: Model) -> str:
    """A name that does not depend on this process's working directory."""
    if isinstance(model, Engine):
        raise OptionError(
            "A loaded engine cannot be sent to Ray's workers. Give the model's name, or as `load` "
            "a function that loads it."
        )
    name = model_name(model)
    return os.path.abspath(name) if os.path.exists(name) else name


def _check_columns(columns: Iterable[str], text_field: str, prefix: str) -> None:
    names = list(columns)
    if text_field not in names:
        raise OptionError(
            f'The dataset has no "{text_field}" column; it has {", ".join(names):.200}. '
            "Name the right one with text_field."
        )
    if taken := [prefix + name for name in _COLUMNS if prefix + name in names]:
        raise OptionError(
            f'The dataset has a "{taken[0]}" column, and so have the results. Rename it, or set '
            'prefix, as in prefix="extracted_".'
        )


def _as_table(batch: Any) -> Any:
    blocks = import_ray("ray.data.block").BlockAccessor
    block = blocks.batch_to_block(batch) if isinstance(batch, Mapping) else batch
    return blocks.for_block(block).to_arrow()


def _row(result: Result[Any]) -> dict[str, Any]:
    record, failed = result.to_record(), result.status == "failed"
    return {
        "status": result.status,
        "value": None if failed else encode_json(record["value"]).decode(),
        "confidence": None if failed else result.confidence,
        "fields": encode_json(record["fields"]).decode(),
        "error": result.error and arrow_text(result.error),
        **record["usage"],
        "needs_review": result.needs_review,
        "doubts": (doubts := readable_doubts(record)) and arrow_text(doubts),
        "attempt": encode_json(record["attempt"]).decode() if "attempt" in record else None,
    }
