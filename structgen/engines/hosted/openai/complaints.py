"""A fault that will not pass, as an error with its cause and its fix."""

from __future__ import annotations

from collections.abc import Sequence

from structgen.engines.hosted.openai.connection import Connection
from structgen.engines.hosted.openai.faults import LONGEST_WAIT, Fault
from structgen.errors import ContextError, ModelError, StructgenError, Unavailable

_MODELS_SHOWN = 10


def complaint(
    fault: Fault,
    connection: Connection,
    model: str = "",
    models: Sequence[str] = (),
    *,
    has_worked: bool = False,
) -> StructgenError:
    """`has_worked` says that an earlier request succeeded.

    A refusal then fails one document only.
    """
    server = f"The server at {connection.root}"
    answered = f"{server} answered {fault.status}" + (fault.detail and f" ({fault.detail})")
    stopping = ModelError if has_worked else Unavailable
    if fault.cause == "unreachable":
        fix = "Check that it is running, and that base_url (--base-url) is its address."
        if fault.says("certificate"):
            fix = "If you trust its certificate, name that file in $SSL_CERT_FILE."
        return Unavailable(
            f"Cannot connect to the server at {connection.root} ({fault.detail}). {fix}"
        )
    if fault.cause == "silent":
        return ModelError(
            f"{server} timed out: no answer in {connection.timeout:g} s. Raise timeout, or lower "
            "batch_size."
        )
    if fault.cause == "broken":
        return ModelError(
            f"{server} gave no usable reply ({fault.detail}). Check its log, and that it speaks "
            "OpenAI's protocol."
        )
    if fault.status == 401:
        return Unavailable(f"{server} answered 401: it {connection.key.complaint}")
    if fault.status == 403:
        return stopping(f"{answered}. It may be that it {connection.key.complaint}")
    if fault.status < 400:
        return Unavailable(
            f"{server} redirects to {fault.detail or 'another address'}, and no redirect is "
            "followed. If you trust that address, give it as base_url."
        )
    if fault.is_out_of_credit:
        return Unavailable(f"{answered}. Add credit to the key's account, or use another key.")
    if fault.is_overflow:
        return ContextError(
            f"The prompt does not fit the model's context: t{answered[1:]}. Shorten or split the "
            "text, state the server's context_length (--engine-option context_length=N), or start "
            "it with a longer context."
        )
    is_unknown = fault.says(r"model.*(not.found|not exist|required|missing)|(invalid|no) model")
    if fault.status == 404 and fault.says("DeploymentNotFound"):
        return stopping(
            f"{answered} for {model!r}. Give the name of your deployment, which may differ from "
            "its model's, as model (--model) or in base_url."
        )
    if fault.says("model") and (fault.status == 404 or (fault.is_bad_request and is_unknown)):
        fix = f"Use one of {listed(models)}" if models else "Name one of its models"
        return stopping(f"{answered} for the model {model!r}. {fix} as model (--model).")
    if fault.status in (404, 405, 501):
        return stopping(f"{answered}. Check that base_url (--base-url) is the root of its API.")
    if (wait := fault.retry_after or 0) > LONGEST_WAIT:
        return Unavailable(f"{answered}, and asks for a pause of {wait:,.0f} s. Try again then.")
    if fault.status == 429:
        return ModelError(f"{answered}: too many requests. Lower batch_size, or raise retries.")
    if fault.is_about_schema:
        return ModelError(f"{answered}. Use a server that takes a JSON Schema as response_format.")
    if fault.status >= 500:
        return ModelError(f"{answered}. Check its log.")
    return ModelError(f"{answered}. Change what it objects to, or state its kind with server=.")


def listed(models: Sequence[str]) -> str:
    more = len(models) - _MODELS_SHOWN
    return ", ".join(models[:_MODELS_SHOWN]) + (f" and {more} more" if more > 0 else "")
