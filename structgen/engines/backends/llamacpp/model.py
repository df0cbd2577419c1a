"""A GGUF file in memory: its sizes, its vocabulary and its chat template."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable
from typing import Any

from structgen.engines.backends.llamacpp.library import free_with, library, take_error
from structgen.engines.models.templates import compile_template, end_of_turn
from structgen.engines.models.tokenizer import Tokenizer, acts_as_control
from structgen.errors import InputError, ModelError
from structgen.filters.vocabulary import Vocabulary


class Model:
    def __init__(self, path: str, settings: Any) -> None:
        self._llama = llama = library()
        self._name = path
        take_error()
        self.handle = llama.llama_model_load_from_file(os.fsencode(path), settings)
        if not self.handle:
            raise ModelError(
                f"{path} could not be loaded: {take_error()}. Download or convert it again; a new "
                "architecture may need a newer llama-cpp-python."
            )
        free_with(self, llama.llama_model_free, self.handle)
        pooling = self._setting("pooling_type")
        if pooling or llama.llama_model_has_encoder(self.handle) or self._is_bidirectional():
            raise ModelError(f"{path} is not a causal language model. Use a text-generation model.")
        self._vocab = llama.llama_model_get_vocab(self.handle)
        if llama.llama_vocab_type(self._vocab) == llama.LLAMA_VOCAB_TYPE_NONE:
            raise ModelError(f"{path} holds no tokenizer. Convert the model again, with its own.")
        self.vocabulary_size: int = llama.llama_vocab_n_tokens(self._vocab)
        self.trained_context: int = llama.llama_model_n_ctx_train(self.handle)
        kinds = (llama.llama_model_is_recurrent, llama.llama_model_is_hybrid)
        self.has_state = any(is_kind(self.handle) for is_kind in kinds)

    def cache_bytes_per_token(self) -> int:
        """Keys and values in 16 bits."""
        llama, handle = self._llama, self.handle
        width = llama.llama_model_n_embd(handle) // max(1, llama.llama_model_n_head(handle))
        widths = [int(self._setting(f"attention.{n}_length") or width) for n in ("key", "value")]
        heads = max(1, llama.llama_model_n_head_kv(handle))
        return int(2 * llama.llama_model_n_layer(handle) * heads * sum(widths))

    def tokenizer(self) -> Tokenizer:
        llama, vocab = self._llama, self._vocab
        pieces, controls = self._read_tokens()
        bos, eos = llama.llama_vocab_bos(vocab), llama.llama_vocab_eos(vocab)
        stored = llama.llama_model_chat_template(self.handle, None) or b""
        source = stored.decode(errors="replace")
        ends = [eos, *(controls[text] for text in end_of_turn(source) if text in controls)]
        ends += [token for token in controls.values() if llama.llama_vocab_is_eog(vocab, token)]
        ends = [token for token in ends if token >= 0]
        for token in ends:
            pieces[token] = b""

        lacking = self._character_check()
        spelt = "|".join(map(re.escape, controls))

        def split_prompt(text: str) -> list[int]:
            if lacking(text) and (character := lacking(re.sub(spelt, "", text))):
                raise InputError(
                    f"{self._name} has no token for {character!r}. Take that character out of "
                    "the text, or use another model."
                )
            return self._split(text, special=True)

        def split_plain(text: str) -> list[int]:
            return [] if lacking(text) else self._split(text, special=False)

        # SentencePiece puts a space before every text. To avoid that in the middle of an answer,
        # a line break is put in front, and its tokens are then dropped.
        lead = "" if b"".join(pieces[token] for token in split_plain("a")) == b"a" else "\n"
        skipped = len(split_plain(lead))
        special = {"bos_token": self._text(bos), "eos_token": self._text(eos)}
        return Tokenizer(
            split_prompt,
            Vocabulary.of_pieces(pieces, lambda text: split_plain(lead + text)[skipped:], ends),
            controls,
            bos=bos if bos >= 0 else None,
            adds_bos=bool(llama.llama_vocab_get_add_bos(vocab)),
            template=compile_template(self._name, source, special) if source else None,
            bos_in_template=False,  # llama.cpp adds it, so converters take it out of templates
        )

    def _character_check(self) -> Callable[[str], str | None]:
        """A function that finds a character with no token, on which llama.cpp would abort."""
        if self._llama.llama_vocab_type(self._vocab) != self._llama.LLAMA_VOCAB_TYPE_SPM:
            return lambda _: None
        names = set(map(self._text, range(self.vocabulary_size)))
        known = {byte for byte in range(256) if f"<0x{byte:02X}>" in names}
        if len(known) == 256:
            return lambda _: None

        def is_lacking(character: str) -> bool:
            name = character.replace(" ", "▁")
            return name not in names and not known.issuperset(name.encode())

        return lambda text: next(filter(is_lacking, f" {text}"), None)

    def _read_tokens(self) -> tuple[list[bytes], dict[str, int]]:
        llama, vocab = self._llama, self._vocab
        silent = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        buffer = ctypes.create_string_buffer(64)
        pieces, controls = [], {}
        for token in range(self.vocabulary_size):
            while (
                size := llama.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, False)
            ) < 0:
                buffer = ctypes.create_string_buffer(-size)
            kind = llama.llama_vocab_get_attr(vocab, token)
            pieces.append(b"" if kind & silent else buffer.raw[:size])
            is_added = kind & llama.LLAMA_TOKEN_ATTR_USER_DEFINED
            if kind & silent or (is_added and acts_as_control(self._text(token))):
                controls[self._text(token)] = token
        controls.pop("", None)
        return pieces, controls

    def _split(self, text: str, *, special: bool) -> list[int]:
        data = text.encode()
        # A token holds a byte at least, apart from the spaces that SentencePiece adds.
        tokens = (self._llama.llama_token * (2 * len(data) + 4))()
        count = self._llama.llama_tokenize(
            self._vocab, data, len(data), tokens, len(tokens), False, special
        )
        return list(tokens[:count])

    def _text(self, token: int) -> str:
        if token < 0:
            return ""
        return str(self._llama.llama_vocab_get_text(self._vocab, token).decode(errors="replace"))

    def _is_bidirectional(self) -> bool:
        return self._setting("attention.causal") == "false"

    def _setting(self, key: str) -> str:
        """A value from the architecture's own section of the metadata, or nothing."""

        def read(name: str) -> str:
            buffer = ctypes.create_string_buffer(256)
            self._llama.llama_model_meta_val_str(self.handle, name.encode(), buffer, len(buffer))
            return buffer.value.decode(errors="replace")

        return read(f"{read('general.architecture')}.{key}")
