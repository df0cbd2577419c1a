"""The body of a request, and how it changes when a server objects to a part of it."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from structgen.engines.hosted.openai import kinds
from structgen.engines.hosted.openai.discovery import Server
from structgen.engines.hosted.openai.faults import Fault
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.hosted.wire import dialects
from structgen.engines.hosted.wire.dialects import Dialect
from structgen.engines.hosted.wire.schema import Wire, wire_for
from structgen.engines.models.control_tokens import shield
from structgen.engines.request import Message, Request
from structgen.engines.sampling import Sampling
from structgen.schemas.schema import Schema

CHAT, TEXT = "/chat/completions", "/completions"

_BUDGET = r"max_(completion_|new_|output_)?tokens"
_MOST_STOPS = 4  # OpenAI's limit; all of them are looked for here as well
_SEEDS = 2**31
_EFFORT, _EFFORTS = "reasoning_effort", ("none", "minimal", "low")  # models take some of these
_NEUTRAL = Sampling()

_log = logging.getLogger("structgen")


class Bodies:
    """For one server. What it refuses once is not sent again."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._kind = kind = server.kind
        self._budget_field = kind.budget_field
        self._continues_text = kind.continues_text
        self._no_thinking = dict(kind.no_thinking)
        self._is_effort_untried = False
        self._refused: set[str] = set()
        self._dialects: WeakKeyDictionary[Schema, Dialect] = WeakKeyDictionary()
        self._warned: set[str] = set()

    def dialect(self, schema: Schema | None) -> Dialect:
        return self._dialects.get(schema, self._kind.dialect) if schema else self._kind.dialect

    def simpler(self, reply: Reply, dialect: Dialect) -> Dialect | None:
        """The next dialect to try after a server has refused a schema."""
        if not (reply.schema and reply.wire):
            return None
        ladder = [self._kind.dialect, dialects.bare(self._kind.dialect)]
        if self._kind is kinds.GENERIC:  # it may be OpenAI behind a gateway
            ladder[1:] = dialects.OPENAI, dialects.BARE, dialects.bare(dialects.OPENAI)
        elif self._kind.dialect.quotes:
            ladder.insert(1, replace(self._kind.dialect, quotes=False))
        for each in ladder[ladder.index(dialect) + 1 :]:
            if wire_for(reply.schema, each).schema != reply.wire.schema:
                return each
        return None

    def remember(self, schema: Schema, dialect: Dialect) -> None:
        self._dialects[schema] = dialect

    def write(
        self, request: Request, wire: Wire | None, *, limited: bool
    ) -> tuple[str, dict[str, Any]]:
        """The path and the body. Unless `limited`, the server's own limit is the budget."""
        kind = self._kind
        path = TEXT if isinstance(request.prompt, str) and self._continues_text else CHAT
        body: dict[str, Any] = {"model": self._server.model} if self._server.model else {}
        body |= {"prompt": request.prompt} if path == TEXT else {"messages": self._chat(request)}
        if limited or path == TEXT:  # /completions would default to 16 tokens
            body[self._budget_field] = request.max_tokens if limited else None
        body |= {**kind.fixed, **dict(self._samplers(request.sampling, wire))}
        body |= self._no_thinking if path == CHAT else {}
        if wire and path == TEXT and kind is kinds.LLAMA_SERVER:
            body["json_schema"] = wire.schema
        elif wire:
            body["response_format"] = wire.response_format
        elif request.stop_strings:
            body["stop"] = list(request.stop_strings[:_MOST_STOPS])
        if request.policy and kind.scores:
            body |= {"logprobs": True, "top_logprobs": 1}
        if request.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.sampling.greedy and "greedy" in self._refused:
            del body["temperature"]
        return path, {name: value for name, value in body.items() if name not in self._refused}

    def note_reply(self, body: dict[str, Any], *, has_reasoned: bool) -> bool:
        """True if the reply to `body` has reasoned, and later requests will ask for less."""
        self._is_effort_untried &= _EFFORT not in body
        if has_reasoned and _EFFORT not in self._no_thinking:
            # Only now, as a model that cannot reason would refuse it.
            self._no_thinking |= {_EFFORT: _EFFORTS[0], **self._kind.less_thinking}
            self._is_effort_untried = True
        unsent = self._no_thinking.keys() - body.keys() - self._refused
        return has_reasoned and "messages" in body and bool(unsent)

    def give_way(self, fault: Fault, path: str, body: dict[str, Any]) -> bool:
        """Drop from later requests what the server objected to. False if the fault is another."""
        if path == TEXT and fault.status in (404, 405, 501) and not fault.says("model"):
            self._continues_text = False
            return True
        if _EFFORT in body and self._gives_up_effort(fault, body[_EFFORT]):
            return True
        if not (fault.is_bad_request and fault.says("support|unknown|unrecogni|not permitted")):
            return False
        if "max_tokens" in body and fault.says("use .?max_completion_tokens"):
            self._budget_field = "max_completion_tokens"
            return True
        if body.get("temperature") == 0 and fault.says("temperature"):
            self._warn("This model refuses temperature 0, so it samples at its own default.")
            self._refused.add("greedy")
            return True
        spare = ("stream_options", "stop", "logprobs", "chat_template_kwargs")
        # For a Mistral tokenizer, vLLM's refusal of the last says only "chat_template".
        named = {n for n in spare if n in body and fault.says(n.removesuffix("_kwargs"))}
        self._refused |= named | ({"top_logprobs"} if "logprobs" in named else set())
        return bool(named)

    def _gives_up_effort(self, fault: Fault, effort: str) -> bool:
        is_named = fault.is_bad_request and fault.says("reasoning|think")
        is_refusal = (fault.is_bad_request or fault.status == 500) and not fault.is_overflow
        if is_named and (more := _EFFORTS[_EFFORTS.index(effort) + 1 :]):
            self._no_thinking[_EFFORT] = more[0]
        elif is_named or (is_refusal and self._is_effort_untried):
            self._refused.add(_EFFORT)
        else:
            return False
        return True

    def _chat(self, request: Request) -> list[Message]:
        if isinstance(request.prompt, str):
            self._warn("This server only chats, so a string prompt is sent as the user's message.")
            return [Message(role="user", content=request.prompt)]
        if self._kind is kinds.OPENAI:  # it never reads control tokens in a message
            return [Message(role=each["role"], content=each["content"]) for each in request.prompt]
        return [
            Message(role=each["role"], content=shield(each["content"])) for each in request.prompt
        ]

    def _samplers(self, sampling: Sampling, wire: Wire | None) -> Iterator[tuple[str, Any]]:
        yield "temperature", 0 if sampling.greedy else float(sampling.temperature)
        # Local servers have limits of their own as defaults, so the neutral values are sent too.
        has_defaults = self._kind not in (kinds.OPENAI, kinds.GENERIC)
        for name, field in self._kind.samplers.items():
            value = getattr(sampling, name)
            if name == "seed":
                if value is not None:
                    yield field, value % _SEEDS
            elif name == "ban_eos":
                yield field, value and not wire  # a finished grammar allows nothing else
            elif name == "top_k":
                yield field, value or self._kind.no_top_k
            elif has_defaults or value != getattr(_NEUTRAL, name):
                yield field, float(value)
        if self._kind is kinds.LLAMA_SERVER and sampling.repetition_penalty != 1:
            yield "repeat_last_n", self._server.context_length or 4096  # its default is 64

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            _log.warning(message)


def is_about_budget(fault: Fault, budget: int) -> bool:
    """Whether a server may have refused the budget, and not the prompt, as too large for it."""
    mentions = fault.says(rf"{_BUDGET}|(completion|output) tokens|\b{budget}\b|you requested")
    return fault.is_bad_request and mentions
