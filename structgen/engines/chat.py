"""A conversation with an engine, and how a user's text becomes a prompt for each capability."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

from structgen.engines.core import EngineCore
from structgen.engines.options import GenerateOptions, make_requests
from structgen.engines.request import Completion, Message, Prompt, Request
from structgen.engines.streaming import Stream
from structgen.errors import InputError, OptionError
from structgen.filters import SchemaFilter

Capability: TypeAlias = Literal["chat", "completion", "infilling", "python"]

GAP = "<FILL>"
# Before the prefix, before the suffix, and before the answer.
_INFILLING = [
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
    ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
    ("▁<PRE>", "▁<SUF>", "▁<MID>"),
    ("<PRE>", "<SUF>", "<MID>"),
]
_INFILLING_ENDS = (
    "<|endoftext|>", "<|file_separator|>", "<|file_sep|>", "<|fim_pad|>", "<file_sep>", "▁<EOT>",
    "<EOT>",
)  # fmt: skip
# A model without a template has no token that ends its turn, and goes on to write the user's.
_NEXT_TURN = ("\n\nUser:", "\nUser:")

_CAUSES = {
    "budget": "the token budget ran out. Raise max_new_tokens for more.",
    "context": "the model's context is full.",
    "loop": "the model looped or nested without end.",
    "stop": "a stop condition came before the filters allowed an end.",
}

_log = logging.getLogger("structgen")


class Framing:
    """Makes the request for a text. Building it refuses what the engine or the model cannot do."""

    def __init__(
        self, engine: EngineCore, system: str | None, capability: str, options: GenerateOptions
    ) -> None:
        check_capability(capability, system)
        if not isinstance(options.get("negative_prompt"), str | None):
            raise OptionError("In a chat, negative_prompt is the other system message: a string.")
        self.capability = capability
        self.is_plain_dialogue = capability == "chat" and _lacks_template(engine)
        self._system = system
        self._marks = _infilling_marks(engine) if capability == "infilling" else ()
        (base,) = make_requests([""], options)
        ends = (*self._marks, *_INFILLING_ENDS) if self._marks else ()
        known = engine.control_tokens
        has_schema = any(isinstance(each, SchemaFilter) for each in base.filters)
        self._base = replace(
            base,
            prefer_eos=options.get("filter_prefer_eos", has_schema),
            stop_strings=base.stop_strings + (_NEXT_TURN if self.is_plain_dialogue else ()),
            stop_tokens=base.stop_tokens | {known[end] for end in ends if end in known},
        )
        engine.check([self.request(GAP)])

    def request(self, text: str, turns: Sequence[Message] = ()) -> Request:
        check_text(self.capability, text)
        negative = self._base.negative_prompt
        prompt: Prompt = text
        if self.capability == "chat":
            turns = [*turns, Message(role="user", content=text)]
            prompt = self.messages(turns)
            if isinstance(negative, str):
                negative = _after_system(negative, turns)
        elif self.capability == "infilling":
            prompt = self._around_gap(text)
            if isinstance(negative, str) and GAP in negative:
                negative = self._around_gap(negative)
        return replace(self._base, prompt=prompt, negative_prompt=negative)

    def messages(self, turns: Sequence[Message]) -> list[Message]:
        return _after_system(self._system, turns)

    def _around_gap(self, text: str) -> str:
        if spelt := [mark for mark in self._marks if mark in text]:
            raise InputError(
                f"The text spells {spelt[0]}, with which this model marks the parts of an "
                f"infilling. Leave it out, and mark the gap with {GAP} alone."
            )
        prefix, suffix, middle = self._marks
        before, _, after = text.partition(GAP)
        return f"{prefix}{before}{suffix}{after}{middle}"


class Chat:
    """Each turn sends the whole history, which the engine then finds in its cache.

    Only the capability `chat` has a history; with the others, each turn stands alone. A turn that
    fails or overflows the context leaves the history as it was. It is for one thread at a time.
    """

    def __init__(
        self,
        engine: EngineCore,
        system: str | None,
        capability: str,
        options: GenerateOptions,
        warn: Callable[[str], object] = _log.warning,
    ) -> None:
        if not options.get("completion_only", True):
            raise OptionError("A chat cannot echo its prompt. Leave out completion_only.")
        self._engine = engine
        self._framing = Framing(engine, system, capability, options)
        self._warn = warn
        self._turns: list[Message] = []
        self._open: weakref.WeakSet[Generator[str, None, None]] = weakref.WeakSet()

    @property
    def history(self) -> list[Message]:
        """The system message, if any, and the turns so far."""
        return self._framing.messages(self._turns)

    def send(self, text: str) -> str:
        """The reply. If it raises, as when the context is full, the history is as it was."""
        before = self._turns
        try:
            return "".join(self.stream(text))
        except BaseException:
            self._turns = before
            raise

    def stream(self, text: str) -> Generator[str, None, None]:
        """The reply in pieces. Leaving it early stops it, and so does the next turn.

        The history then keeps what was given out, unless filters make a part of a reply invalid.
        """
        self._stop_reply()
        pieces = self._reply(text, self._framing.request(text, self._turns))
        self._open.add(pieces)
        return pieces

    def reset(self) -> None:
        """Forget the turns, and keep the system message."""
        self._stop_reply()
        self._turns = []

    def _stop_reply(self) -> None:
        for pieces in list(self._open):
            pieces.close()

    def _reply(self, text: str, request: Request) -> Generator[str, None, None]:
        before, reply = self._turns, ""
        schemas = [each.schema for each in request.filters if isinstance(each, SchemaFilter)]
        held = any(schema.may_refuse for schema in schemas)  # until a validator has seen all of it
        # After "Assistant:", the first space belongs to the format and not to the reply.
        space = " " if self._framing.is_plain_dialogue and not request.filters else ""

        def keep(content: str) -> None:
            if self._framing.capability == "chat":
                asked = Message(role="user", content=text)
                self._turns = [*before, asked, Message(role="assistant", content=content)]

        try:
            with Stream(self._engine, request) as stream:
                for piece in stream:
                    piece, space = piece.removeprefix(space), ""
                    reply += piece
                    if piece and not held:
                        if not request.filters:
                            keep(reply)  # before yielding, as the caller may not ask for more
                        yield piece
            for schema in schemas:
                schema.validate(reply)
        except Exception:
            self._turns = before
            raise
        keep(reply)
        if overflowed := stream.completion.ending == "context" and self._turns is not before:
            self._turns = before  # with this turn in the history, no later one would fit
        if held:
            yield reply
        if cause := shortfall(stream.completion):
            self._warn(f"The reply {cause}" + (" This turn is not kept." if overflowed else ""))


def check_capability(capability: str, system: str | None) -> None:
    if capability not in get_args(Capability):
        known = ", ".join(get_args(Capability))
        raise OptionError(f"capability is {capability!r}; use one of {known}.")
    if not isinstance(system, str | None):
        raise OptionError(f"system is {system!r:.60}; use a string.")
    if system is not None and capability != "chat":
        raise OptionError(
            f"The capability {capability} has no system message. Leave it out, or use chat."
        )


def check_text(capability: str, text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"A turn is {text!r:.60}; use a string.")
    if capability == "infilling" and text.count(GAP) != 1:
        raise InputError(f"Infilling needs the mark {GAP} once, where the text has its gap.")


def shortfall(completion: Completion) -> str | None:
    """Why the model could not finish its text, as words that follow "The text".

    None if it could.
    """
    if completion.truncated:
        cause = _CAUSES.get(completion.ending, "part of the model's answer could not be kept.")
        return f"was closed early: {cause}"
    if completion.ending in ("budget", "context"):
        return f"was cut: {_CAUSES[completion.ending]}"
    return None


def _after_system(system: str | None, turns: Sequence[Message]) -> list[Message]:
    first = [Message(role="system", content=system)] if system else []
    return [*first, *(turn.copy() for turn in turns)]


def _lacks_template(engine: EngineCore) -> bool:
    from structgen.engines.models.templates import plain_template
    from structgen.engines.models.tokenizer import Tokenizer

    tokenizer, probe = getattr(engine, "tokenizer", None), [Message(role="user", content="Hi")]
    if not isinstance(tokenizer, Tokenizer):
        return False
    return tokenizer.encode(probe) == tokenizer.encode(plain_template(probe))


def _infilling_marks(engine: EngineCore) -> tuple[str, ...]:
    for marks in _INFILLING:
        if all(mark in engine.control_tokens for mark in marks):
            return marks
    raise OptionError(
        f"{engine.name} has no infilling tokens, such as <|fim_prefix|> or <PRE>, that this engine "
        "can use. Use a code model that has them, or the capability completion."
    )
