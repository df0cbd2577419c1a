"""A request's prompts as tokens, and the budget that the context leaves for its answer."""

from __future__ import annotations

from structgen.engines.decoding.transcript import Transcript
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.request import Prompt, Request
from structgen.errors import BudgetError, ContextError, OptionError


def fit(
    request: Request, tokenizer: Tokenizer, context: int, name: str, option: str | None = None
) -> tuple[list[int], list[int] | None, Transcript]:
    """The prompt's tokens, the negative prompt's if it is used, and an empty transcript.

    `option` names the option of `load` that makes the context longer, for error messages.
    """
    size = tokenizer.vocabulary.size
    if unknown := [token for token in request.stop_tokens if not 0 <= token < size]:
        raise OptionError(
            f"stop_conditions holds {unknown[0]}, which is no token of {name}. Use ids from 0 to "
            f"{size - 1}, or text."
        )

    def encode(prompt: Prompt) -> list[int]:
        tokens = tokenizer.encode(prompt, request.add_bos)
        # An answer seldom uses a large budget, so the prompt always keeps half of the context.
        most = context - min(request.max_tokens, context // 2)
        if not request.truncate_prompt or len(tokens) <= most:
            return tokens
        first = tokens[:1] if tokens[0] == tokenizer.bos else []
        return first + tokens[len(tokens) - most + len(first) :]

    prompt, negative = encode(request.prompt), None
    if request.negative_prompt is not None and request.cfg_scale != 1:
        if request.negative_prompt == "" and tokenizer.bos is None:
            raise OptionError(
                f"negative_prompt is empty, and {name} has no token that begins a text. Give it "
                "some text, such as a line break."
            )
        negative = encode(request.negative_prompt)
    longest = max(len(prompt), len(negative or ()))
    room = context - longest
    if room < 1:
        raise _too_long(longest, context, name, option)
    try:
        transcript = Transcript(request, tokenizer.vocabulary, min(room, request.max_tokens))
    except BudgetError:
        if room < request.max_tokens:
            raise _too_long(longest, context, name, option) from None
        raise
    return prompt, negative, transcript


def _too_long(length: int, context: int, name: str, option: str | None) -> ContextError:
    fix = f"raise {option}" if option else "use a model with a longer context"
    return ContextError(
        f"The prompt has {length:,} tokens, which leaves no room for an answer in the "
        f"{context:,}-token context of {name}. Shorten or split the text, or {fix}."
    )
