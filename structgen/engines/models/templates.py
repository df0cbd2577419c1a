"""Chat templates: the Jinja text that comes with a model, turning messages into one prompt."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from structgen.engines.request import Message
from structgen.errors import InputError, ModelError

ChatTemplate = Callable[[Sequence[Message]], str]

# Chat models often leave the token that ends a turn out of their configuration.
_END_OF_TURN = ("<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<|end|>")
_OPEN_REASONING = re.compile(r"<((?:\w+:)?think(?:ing)?)>\s*\Z")


def plain_template(messages: Sequence[Message]) -> str:
    """The format for a model that has no chat template."""
    turns = (f"{message['role'].title()}: {message['content']}\n\n" for message in messages)
    return "".join(turns) + "Assistant:"


def end_of_turn(source: str) -> list[str]:
    """The token with which a template ends a turn, if it is a well-known one."""
    return [token for token in _END_OF_TURN if token in source][:1]


def compile_template(name: str, source: str, special_tokens: Mapping[str, str]) -> ChatTemplate:
    """`special_tokens` has what templates call `bos_token` and the like. It runs in a sandbox."""
    try:
        template = _environment().from_string(source)
    except TemplateError as error:
        raise ModelError(
            f"The chat template of {name} cannot be read: {error}. Download or convert the model "
            "again."
        ) from error

    def broken(reason: str) -> ModelError:
        return ModelError(
            f"The chat template of {name} {reason}. Convert the model again with its Jinja "
            "template, or pass the prompt as a string."
        )

    def apply(messages: Sequence[Message]) -> str:
        if "messages" not in source:  # some files hold only a name, such as "chatml"
            raise broken(f"is {source!r:.40}, which leaves out the messages")
        try:
            text = template.render(
                messages=list(messages),
                tools=None,
                documents=None,
                add_generation_prompt=True,
                enable_thinking=False,
                **special_tokens,
            )
        except (TypeError, ValueError, LookupError, ArithmeticError, RecursionError) as error:
            raise broken(f"fails with {error!r:.200}") from error
        return text + _past_reasoning(text, source)

    def render(messages: Sequence[Message]) -> str:
        first, *rest = messages
        if first["role"] == "system" and rest:
            try:
                if first["content"].strip() in (text := apply(messages)):
                    return text
            except TemplateError:
                pass
            # This template refuses or drops a system message, so the first turn carries it.
            content = f"{first['content']}\n\n{rest[0]['content']}"
            messages = [Message(role=rest[0]["role"], content=content), *rest[1:]]
        try:
            return apply(messages)
        except TemplateError as error:
            raise InputError(
                f"The chat template of {name} refuses these messages: {error}. Change their "
                "roles, or pass the prompt as a string."
            ) from error

    return render


def _past_reasoning(text: str, source: str) -> str:
    """What takes a prompt on to the answer, if its template cannot turn reasoning off."""
    if opened := _OPEN_REASONING.search(text[-40:]):
        return f"\n</{opened[1]}>\n\n"
    has_channels = text.endswith("<|start|>assistant") and "<|channel|>" in source
    return "<|channel|>final<|message|>" if has_channels else ""


class _Generation(Extension):
    """`{% generation %}` marks a reply for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _environment() -> ImmutableSandboxedEnvironment:
    """The dialect that transformers defines, and that templates are written for."""

    def refuse(message: str) -> NoReturn:
        raise TemplateError(message)

    def to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
        return json.dumps(value, ensure_ascii=ensure_ascii, **options)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    environment.filters["tojson"] = to_json
    # The time is fixed at loading, so that a cached prefix with the date still fits after midnight.
    environment.globals.update(raise_exception=refuse, strftime_now=datetime.now().strftime)
    return environment
