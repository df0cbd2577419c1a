"""An endpoint's answers when its model is a tuned folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from structgen.batching.window import in_order
from structgen.documents import Document
from structgen.errors import ModelError
from structgen.serving.endpoint.body import read_tuned_body
from structgen.serving.tuned import TunedModel, record_of


def answer(model: TunedModel, data: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The values as JSON texts, as with any model, and their records, which hold the doubts."""
    texts, schema, precision = read_tuned_body(data)
    if schema is not None:
        model.folder.fit(schema)
    runner = model.runner(precision)
    documents = (Document(text, id=index) for index, text in enumerate(texts))
    results = list(in_order(documents, runner.start, lambda: model.batch_size))
    for result in results:
        if result.status == "failed":
            raise ModelError(f"inputs[{result.id}] has no valid answer. {result.error}")
    shortfall = runner.assess.shortfall
    return {
        "generated_text": [result.text for result in results],
        "records": [record_of(result, runner) for result in results],
        **({"warnings": [shortfall]} if shortfall else {}),
    }
