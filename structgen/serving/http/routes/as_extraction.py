"""A turn that asks for the very answer of `/v1/extract`, as that route's body."""

from __future__ import annotations

import json
from typing import Any

from pydantic import ValidationError

from structgen.engines.sampling import GREEDY
from structgen.serving.http.errors import Refusal
from structgen.serving.http.routes.extract_wire import ExtractBody
from structgen.serving.http.routes.turn import History, Turn
from structgen.serving.http.service import EXTRACTING


def extract_body(turn: Turn) -> ExtractBody:
    """With the schema of the turn's format, which a chosen tool's then replaces."""
    if turn.schema is None and not turn.tools:
        raise _unfit("needs a schema. Give a format or a tool")
    if turn.stop or turn.sampling != GREEDY:
        raise _unfit("takes the likeliest value. Leave out stop, temperature and other sampling")
    history, said = turn.history, turn.history.said
    roles = ["user", "assistant"] * (len(said) // 2) + ["user"]
    if history.has_calls or [each.role for each in said] != roles:
        raise history.fault(
            f"{EXTRACTING} takes one text as the user's last message. Before it may stand "
            "instructions, and examples as pairs of a text and its JSON. For anything else, such "
            "as a tool's result, name another model."
        )
    pairs = zip(said[::2], said[1::2], strict=False)
    body = {
        "text": said[-1].text,
        "schema": turn.schema,
        "instructions": "\n".join(history.instructions) or None,
        "examples": [(given.text, _value(history, answer.text)) for given, answer in pairs] or None,
        "max_tokens": turn.max_tokens,
        "allow_missing": False,  # the client would refuse a null that its schema does not have
    }
    try:
        return ExtractBody.model_validate(body)
    except ValidationError as error:
        raise history.fault(f"As examples: {error.errors()[0]['msg']}. Send fewer.") from None


def _value(history: History, answer: str) -> Any:
    try:
        return json.loads(answer)
    except (ValueError, RecursionError):
        raise history.fault(
            f"For {EXTRACTING}, an assistant's message is an example's answer, but "
            f"{answer!r:.60} is not JSON. Give the value, or name another model."
        ) from None


def _unfit(reason: str) -> Refusal:
    return Refusal(422, "invalid_request", f"The model {EXTRACTING} {reason}.", "model")
