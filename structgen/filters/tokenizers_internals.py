"""The one private part of the tokenizers library that is used. Without it, all else still works."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def keep_no_words(tokenizer: Tokenizer) -> None:
    """Its cache of words grows to 5 MB on each thread, and a server has a thread for each request.

    That cache saves about 40 µs on a paragraph.
    """
    if resize := getattr(tokenizer.model, "_resize_cache", None):
        resize(0)
