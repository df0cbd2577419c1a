"""`EndpointHandler`: the body of a request in, one text for each of its inputs out."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from structgen.engines.chat import Framing, shortfall
from structgen.engines.loading import Model, shared_engine
from structgen.engines.options import GenerateOptions
from structgen.engines.request import Completion, Message, Request
from structgen.errors import BudgetError, ContextError, ModelError, OptionError
from structgen.extraction.extractor import Extractor
from structgen.extraction.generative.one_line import OnOneLine
from structgen.extraction.generative.schema_prompt import with_form
from structgen.extraction.tuned import tuned_folder
from structgen.filters import SchemaFilter
from structgen.schemas.schema import InvalidValue, Schema
from structgen.serving.endpoint import extracting
from structgen.serving.endpoint.body import Body, read_body
from structgen.serving.endpoint.formats import PromptFormat, check_format
from structgen.serving.tuned import TunedModel

_log = logging.getLogger("structgen")


class EndpointHandler:
    """A custom handler for Hugging Face Inference Endpoints. Building it loads `model`.

    `prompt_format` takes the place of the model's chat template; `{prompt}` marks the input's
    place in it. docs/endpoints.md lists the parameters of a request.
    """

    def __init__(self, model: Model = None, prompt_format: str | None = None) -> None:
        self._tuned: TunedModel | None = None
        if folder := tuned_folder(model):
            if prompt_format is not None:
                raise OptionError(f"{folder.path} is a tuned model. Leave out prompt_format.")
            self._tuned = TunedModel(folder, Extractor(model=folder.path))
            return
        if prompt_format is not None:
            check_format(prompt_format)
        self._engine = engine = shared_engine(model)
        self._format = PromptFormat(prompt_format, engine.control_tokens) if prompt_format else None

    def __call__(self, data: Mapping[str, Any]) -> dict[str, list[Any]]:
        """`{"inputs": ..., "parameters": {...}}` gives `{"generated_text": [...]}`."""
        if self._tuned is not None:
            return extracting.with_tuned(self._tuned, data)
        body = read_body(data)
        try:
            return self._answer(body)
        except BudgetError as error:
            raise BudgetError(str(error).replace("max_tokens", "max_new_tokens")) from None

    def _answer(self, body: Body) -> dict[str, list[Any]]:
        if body.reading is not None:
            if self._format is not None:
                raise OptionError(
                    "allow_missing and locale need the model's chat template, and this endpoint "
                    "has a prompt_format in its place. Leave them out."
                )
            return extracting.with_engine(self._engine, body, body.reading)
        completions = self._complete(self._requests(body))
        if body.schema is not None:
            for index, completion in enumerate(completions):
                _check_value(completion, body.schema, f"The answer to inputs[{index}]")
        return {"generated_text": [completion.text for completion in completions]}

    def _requests(self, body: Body) -> list[Request]:
        controls = self._engine.control_tokens  # they have no text that a stop word could match
        options = GenerateOptions(
            filters=None if body.schema is None else SchemaFilter(body.schema),
            max_new_tokens=body.max_new_tokens,
            sampling=body.sampling,
            stop_conditions=[*body.stop, *(controls[s] for s in body.stop if s in controls)],
        )
        framing = Framing(self._engine, None, "completion" if self._format else "chat", options)
        is_steered = body.schema is not None and "filters" in self._engine.features
        policy = OnOneLine() if is_steered and body.sampling.greedy else None
        requests = []
        for text in body.texts:
            messages = [Message(role="user", content=text)]
            if body.schema is not None:
                messages = with_form(messages, body.schema)
            prompt = self._format.fill(messages) if self._format else messages
            requests.append(
                replace(framing.request(text), prompt=prompt, source=text, policy=policy)
            )
        return requests

    def _complete(self, requests: list[Request]) -> list[Completion]:
        try:
            futures = self._engine.submit(requests)
        except ContextError as error:
            lengths = [self._engine.count_tokens(request.prompt) for request in requests]
            raise ContextError(
                f"inputs[{lengths.index(max(lengths))}] is too long. {error} "
                "preset_truncation_token keeps the first words of each input."
            ) from None
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


def _check_value(completion: Completion, schema: Schema, place: str) -> None:
    try:
        schema.validate(completion.text)
    except InvalidValue as error:
        raise ModelError(
            f"{place} does not fit the schema: {error}. Reword the input, or use another model."
        ) from None
    if completion.truncated:
        _log.warning("%s %s", place, shortfall(completion))
