"""Prompts become tokens. What a message says stays text, even if it spells a control token."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import compress, count
from operator import ne
from typing import TYPE_CHECKING

from structgen.engines.models.templates import ChatTemplate, plain_template
from structgen.engines.request import Message, Prompt
from structgen.errors import InputError
from structgen.filters.tokenizers_internals import keep_no_words
from structgen.filters.vocabulary import Vocabulary

if TYPE_CHECKING:
    import tokenizers

_SURROGATE = re.compile("[\ud800-\udfff]")
_SEAM = 16  # characters
_BRACKETED = re.compile(r"<.+>|\[.+\]")


class Tokenizer:
    """`split` tokenises a text. It recognises control tokens, and adds no BOS or EOS.

    With `bos_in_template`, a chat's first token is left to its template, whatever `adds_bos` says.
    """

    def __init__(
        self,
        split: Callable[[str], list[int]],
        vocabulary: Vocabulary,
        control_tokens: Mapping[str, int],
        *,
        bos: int | None = None,
        adds_bos: bool = False,
        template: ChatTemplate | None = None,
        bos_in_template: bool = True,
    ) -> None:
        self.vocabulary = vocabulary
        self.control_tokens = control_tokens
        self.bos = bos
        self._split = split
        self._adds_bos = adds_bos
        self._template = template
        self._bos_in_template = bos_in_template and template is not None
        self._shared_length = lru_cache(maxsize=64)(self._measure_shared)
        self._encode_head = lru_cache(maxsize=16)(self._encode)
        self._parts_cleanly = lru_cache(maxsize=64)(self._try_parting)

    @classmethod
    def wrap(
        cls,
        backend: tokenizers.Tokenizer,
        vocabulary: Vocabulary,
        *,
        bos: int | None = None,
        template: ChatTemplate | None = None,
    ) -> Tokenizer:
        """Around one from the tokenizers library."""
        backend.no_truncation()
        backend.no_padding()
        keep_no_words(backend)
        added = backend.get_added_tokens_decoder().items()
        return cls(
            lambda text: backend.encode(text, add_special_tokens=False).ids,
            vocabulary,
            {t.content: token for token, t in added if t.special or acts_as_control(t.content)},
            bos=bos,
            adds_bos=backend.encode("a", add_special_tokens=True).ids[:1] == [bos],
            template=template,
        )

    def encode(self, prompt: Prompt, add_bos: bool | None = None) -> list[int]:
        """`add_bos=None` follows the model: its tokenizer for a string, its template for a chat."""
        tokens = self._encode(prompt) if isinstance(prompt, str) else self._encode_chat(prompt)
        if add_bos is None:
            templated = self._bos_in_template and not isinstance(prompt, str)
            add_bos = not tokens or (self._adds_bos and not templated)
        if add_bos and self.bos is not None and tokens[:1] != [self.bos]:
            tokens.insert(0, self.bos)
        if not tokens:
            raise InputError("The prompt is empty. Give the model some text to continue.")
        return tokens

    def shared_length(self, messages: Sequence[Message], count: int) -> int:
        """The number of leading tokens that depend only on the first `count` messages."""
        return self._shared_length(tuple((m["role"], m["content"]) for m in messages[:count]))

    def _measure_shared(self, turns: tuple[tuple[str, str], ...]) -> int:
        shared = [Message(role=role, content=content) for role, content in turns]
        chats = [self.encode([*shared, Message(role="user", content=text)]) for text in "A9"]
        # Less one: the last common token, often a line break, can merge with a document's start.
        return max(0, common_length(*chats) - 1)

    def _encode(self, text: str) -> list[int]:
        return self._split(_SURROGATE.sub("\ufffd", text))

    def _encode_chat(self, messages: Sequence[Message]) -> list[int]:
        # Text that spells a control token is swapped for a random mark while the template runs,
        # and is then encoded as plain text.
        mark = secrets.token_hex(16)
        hidden: list[str] = []

        def hide(match: re.Match[str]) -> str:
            hidden.append(match[0])
            return f"{mark}{len(hidden) - 1}{mark}"

        text = (self._template or plain_template)(
            [
                {"role": message["role"], "content": self._control.sub(hide, message["content"])}
                for message in messages
            ]
        )
        first, *rest = text.split(mark)
        tokens = self._encode_after_head(first, messages[-1]["content"].strip() if messages else "")
        for index, after in zip(rest[::2], rest[1::2], strict=True):
            control = self._control.search(after)
            end = control.start() if control else len(after)
            plain = _SURROGATE.sub("\ufffd", hidden[int(index)] + after[:end])
            tokens += self._encode_plainly(plain) + self._encode(after[end:])
        return tokens

    def _encode_plainly(self, text: str) -> list[int]:
        """A token such as </think> is not flagged as special, so even the plain split finds it."""
        tokens: list[int] = []
        for token in self.vocabulary.encode(text.encode()):
            piece = self.vocabulary.token_bytes[token]
            is_control = self.control_tokens.get(piece.decode(errors="replace")) == token
            parts = (piece[:-1], piece[-1:])
            tokens += (
                [t for p in parts for t in self.vocabulary.encode(p)] if is_control else [token]
            )
        return tokens

    def _encode_after_head(self, text: str, last_message: str) -> list[int]:
        """What comes before the last message is mostly the same for every document of a job."""
        marks = list(self._control.finditer(text, 0, max(text.rfind(last_message), 0)))
        cut = marks[-1].start() if marks else 0
        if not cut or not self._parts_cleanly(text[max(cut - _SEAM, 0) : cut], marks[-1][0]):
            return self._encode(text)
        return self._encode_head(text[:cut]) + self._encode(text[cut:])

    def _try_parting(self, before: str, control: str) -> bool:
        """A tokenizer splits a text at control tokens first, but one may swallow spaces."""
        apart = self._encode(before) + self._encode(f"{control}a")
        return apart == self._encode(f"{before}{control}a")

    @cached_property
    def _control(self) -> re.Pattern[str]:
        texts = sorted(self.control_tokens, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, texts)) or "(?!)")


def acts_as_control(added_token: str) -> bool:
    """Tokens such as <think> are often added without being flagged as special."""
    return bool(_BRACKETED.fullmatch(added_token))


def common_length(first: list[int], second: list[int]) -> int:
    if first == second[: len(first)]:  # the usual case, and many times quicker
        return len(first)
    differing = compress(count(), map(ne, first, second))
    return next(differing, min(len(first), len(second)))
