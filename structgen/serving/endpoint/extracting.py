"""An endpoint's answers when it extracts: the values as JSON texts, and records with the doubts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from structgen.batching.window import in_order
from structgen.documents import Document
from structgen.engines import Engine
from structgen.errors import ModelError
from structgen.extraction.extractor import Extractor, runner_of
from structgen.extraction.runner import Runner
from structgen.serving.endpoint.body import Body, read_tuned_body
from structgen.serving.reading import Reading
from structgen.serving.tuned import TunedModel, record_of


def with_tuned(model: TunedModel, data: Mapping[str, Any]) -> dict[str, list[Any]]:
    texts, schema, precision, reading = read_tuned_body(data)
    if schema is not None:
        model.folder.fit(schema)
    return _reply(model.runner(precision, reading), texts)


def with_engine(engine: Engine, body: Body, reading: Reading) -> dict[str, list[Any]]:
    extractor = Extractor(
        body.schema,
        model=engine,
        max_tokens=body.max_new_tokens,
        sampling=body.sampling,
        **vars(reading),
    )
    return _reply(runner_of(extractor), body.texts)


def _reply(runner: Runner, texts: list[str]) -> dict[str, list[Any]]:
    documents = (Document(text, id=index) for index, text in enumerate(texts))
    results = list(in_order(documents, runner.start, lambda: runner.method.batch_size))
    for result in results:
        if result.status == "failed":
            raise ModelError(f"inputs[{result.id}] has no valid answer. {result.error}")
    shortfall = runner.assess.shortfall
    return {
        "generated_text": [result.text for result in results],
        "records": [record_of(result, runner) for result in results],
        **({"warnings": [shortfall]} if shortfall else {}),
    }
