"""One request from start to end: wait for a place, ask, back off, give way, ask again."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Any
from weakref import WeakKeyDictionary

from structgen.engines.hosted.openai.bodies import Bodies, is_about_budget
from structgen.engines.hosted.openai.complaints import complaint
from structgen.engines.hosted.openai.connection import Connection
from structgen.engines.hosted.openai.discovery import Server
from structgen.engines.hosted.openai.events import Events
from structgen.engines.hosted.openai.faults import LONGEST_WAIT, Fault
from structgen.engines.hosted.openai.outages import Outages
from structgen.engines.hosted.replies.reply import Reply
from structgen.engines.models.control_tokens import JOINER
from structgen.engines.request import Completion, Ending, Message, Request
from structgen.errors import ModelError, Rejected, StructgenError, Unavailable

_CUT_OFF = ("length", "max_tokens", "model_length")
_GIVEN_UP = ("abort", "error")
_NEARLY = 0.9  # of a budget: servers leave a few tokens out of their count
_OUTAGES_OUTLIVED = 3  # by one request, which may itself be what crashes the server

_log = logging.getLogger("structgen")


class Asker:
    """Its coroutines run on one event loop, so they share its state without locks."""

    def __init__(
        self, connection: Connection, server: Server, retries: int, patience: float | None
    ) -> None:
        self.bodies = Bodies(server)
        self._connection = connection
        self._server = server
        self._retries = retries
        self._places: WeakKeyDictionary[object, asyncio.Semaphore] = WeakKeyDictionary()
        self._not_before = 0.0
        self._outages = None if patience is None else Outages(patience, connection.root)
        self._answered: tuple[str, dict[str, Any]] | None = None  # the last request that worked

    async def complete(self, reply: Reply) -> Completion:
        loop = asyncio.get_running_loop()  # another one after a fork
        places = self._places.setdefault(loop, asyncio.Semaphore(self._server.batch_size))
        # A request keeps its place while it backs off, so a busy server gets no new ones instead.
        async with places:
            while (completion := await self._attempt(reply)) is None:
                pass
        return completion

    async def _attempt(self, reply: Reply) -> Completion | None:
        bodies, schema = self.bodies, reply.schema
        dialect = bodies.dialect(schema)
        limited, is_lasting, failures, lives = True, False, 0, _OUTAGES_OUTLIVED
        while True:
            while (pause := self._not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            reply.restart(dialect)
            path, body = bodies.write(reply.request, reply.wire, limited=limited)
            outcome = await self._ask(reply, path, body)
            if isinstance(outcome, Events):
                self._answered = path, body
                if schema and is_lasting:
                    bodies.remember(schema, dialect)
                may_think_less = bodies.note_reply(body, has_reasoned=reply.has_reasoned)
                ending = self._ending(outcome, reply.request.max_tokens if limited else None)
                if ending == "complete":
                    outcome.take_misplaced_answer()
                elif not reply.has_begun:
                    if may_think_less:
                        continue
                    if schema or reply.has_reasoned:
                        raise _never_began(ending, outcome.output_tokens, reply.has_reasoned)
                return self._finish(reply, outcome, ending)
            if bodies.give_way(outcome, path, body):
                continue
            if outcome.is_about_schema and (simpler := bodies.simpler(reply, dialect)):
                # A 500 may have had another cause, so only a 400 makes later requests simpler too.
                dialect, is_lasting = simpler, outcome.is_bad_request
            elif limited and is_about_budget(outcome, reply.request.max_tokens):
                limited = False  # the server's own limit is the smaller one
            elif await self._back_off(outcome, failures):
                failures += 1
            elif lives and outcome.may_pass and self._outages is not None:
                # If the server answers others, it gets one more try, as it may just have come back.
                lives = lives - 1 if await self._was_down(self._outages) else 0
            else:
                raise self._complaint(outcome)

    async def _ask(self, reply: Reply, path: str, body: dict[str, Any]) -> Events | Fault:
        prompt = reply.request.prompt
        is_marked = isinstance(prompt, str) or any(JOINER in each["content"] for each in prompt)
        shielded = not is_marked and any(JOINER in each["content"] for each in body["messages"])
        events = Events(reply, scored="logprobs" in body, shielded=shielded)
        try:
            has_ended = await self._connection.post(path, body, events.take)
        except Fault as fault:
            return fault
        if not events.has_choice:
            return Fault("broken", "its reply holds no completion")
        if events.finish_reason in _GIVEN_UP or not (has_ended or events.finish_reason):
            return Fault("broken", "it stopped in the middle of a reply")
        return events

    async def _back_off(self, fault: Fault, failures: int) -> bool:
        """Waits, unless that will not help."""
        # A request that timed out may just be too slow, and each try costs a whole time-out.
        allowed = min(self._retries, 1) if fault.cause == "silent" else self._retries
        if (wait := fault.wait(failures)) > LONGEST_WAIT:
            raise self._complaint(fault)
        if not fault.may_pass or failures >= allowed:
            return False
        _log.debug("Asking again in %.1f s after %s", wait, fault.status or fault.cause)
        if fault.retry_after is None:
            await asyncio.sleep(wait)
        else:  # the server's Retry-After applies to all of our requests
            self._not_before = max(self._not_before, time.monotonic() + wait)
        return True

    async def _was_down(self, outages: Outages) -> bool:
        """Raises if it still is, since then every other request would fail too."""
        before = outages.ended

        async def probe() -> Fault | None:
            if outages.ended == before:
                greeting = Request([Message(role="user", content="Hello")], max_tokens=1)
                path, body = self._answered or self.bodies.write(greeting, None, limited=True)
                try:
                    await self._connection.post(path, body, lambda _: False)
                except Fault as fault:
                    return fault if fault.may_pass else None
            return None

        if fault := await outages.outlast(probe, wait=self._answered is not None):
            raise Unavailable(str(self._complaint(fault)))
        return outages.ended != before

    def _complaint(self, fault: Fault) -> StructgenError:
        server, has_worked = self._server, self._answered is not None
        return complaint(
            fault, self._connection, server.model, server.models, has_worked=has_worked
        )

    def _ending(self, events: Events, budget: int | None) -> Ending:
        """Servers have one word for both limits."""
        if events.finish_reason not in _CUT_OFF:
            return "complete"
        if budget is None:
            return "context"
        if context := self._server.context_length:
            is_full = events.input_tokens + events.output_tokens >= context - 1
        else:
            is_full = 0 < events.output_tokens < _NEARLY * budget
        return "context" if is_full else "budget"

    def _finish(self, reply: Reply, events: Events, ending: Ending) -> Completion | None:
        refusal = None
        if events.refusal or events.finish_reason == "content_filter":
            refusal = self._connection.brief(events.refusal) or "the server's content filter"
        try:
            return reply.finish(ending, events.input_tokens, events.output_tokens, refusal=refusal)
        except Rejected as error:
            hidden = self._connection.key.hidden
            error.args, error.reason = (hidden(str(error)),), hidden(error.reason)
            error.text, error.__context__ = hidden(error.text), None
            raise


def _never_began(ending: Ending, tokens: int, has_reasoned: bool) -> ModelError:
    """Closing such a reply would invent a whole value."""
    spent = f"all of its {tokens:,} tokens" if tokens else "all of its tokens"
    fix = "Raise max_tokens"
    if ending == "context":
        spent, fix = "the rest of its context", "Shorten the text"
    cause = "on thinking" if has_reasoned else "before its answer, probably on thinking"
    return ModelError(
        f"The model spent {spent} {cause}, and gave no answer. {fix}, turn thinking off on the "
        "server, or use a model that does not reason."
    )
