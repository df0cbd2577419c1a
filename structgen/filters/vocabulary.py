"""A tokenizer as filters see it: the bytes of each token, and a way back from bytes to tokens."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from structgen.errors import FilterError, ModelError
from structgen.filters.masks import Mask, pack
from structgen.filters.tokenizers_internals import keep_no_words

if TYPE_CHECKING:
    from tokenizers import Tokenizer

T = TypeVar("T")
Split = Callable[[str], list[int]]

_BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_STRAY_BYTES = re.compile("([\udc80-\udcff]+)")
_SHORT_TEXTS_KEPT, _LONGEST_KEPT = 2048, 256
_KEPT_PER_BUILDER = 32


class Vocabulary:
    """Built from the text of a `tokenizer.json`; `size` is the width of the model's logits.

    Construction does no work: each table is made on first use.
    """

    def __init__(self, tokenizer_json: str, eos: Sequence[int], size: int | None = None) -> None:
        if not eos:
            raise ModelError("The model names no end-of-text token. Set its eos_token_id.")
        self.eos = tuple(dict.fromkeys(eos))
        self.tokenizer_json = tokenizer_json
        self._size = size
        self._caches: dict[Hashable, Callable[..., object]] = {}

    @classmethod
    def of_pieces(cls, pieces: list[bytes], split: Split, eos: Sequence[int]) -> Vocabulary:
        """For a tokenizer of another library. `split` adds no prefix and no control token."""
        vocabulary = cls("", eos, len(pieces))
        vocabulary.token_bytes = pieces
        vocabulary.encoder = Encoder(split, pieces)
        return vocabulary

    @functools.cached_property
    def size(self) -> int:
        return self._size or len(self.token_bytes)

    @functools.cached_property
    def token_bytes(self) -> list[bytes]:
        """What each token adds to the text: nothing, for control tokens and padding."""
        return _read_token_bytes(json.loads(self.tokenizer_json), self.eos, self._size)

    @functools.cached_property
    def text_mask(self) -> Mask:
        """Every token that is not a control token."""
        return pack([token for token, piece in enumerate(self.token_bytes) if piece], self.size)

    @functools.cached_property
    def eos_mask(self) -> Mask:
        return pack(self.eos, self.size)

    @functools.cached_property
    def encoder(self) -> Encoder:
        plain = _plain_tokenizer(self.tokenizer_json)
        return Encoder(
            lambda text: plain.encode(text, add_special_tokens=False).ids, self.token_bytes
        )

    def encode(self, data: bytes) -> list[int]:
        """Tokens that spell exactly `data`, in the tokenizer's own split, with no control token."""
        return self.encoder.encode(data)

    def decode(self, tokens: Sequence[int]) -> bytes:
        return b"".join(map(self.token_bytes.__getitem__, tokens))

    def cached(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """`build(self, *arguments)`, through a small LRU cache for each `build` function.

        No lock is held meanwhile: threads may build the same thing twice, but never wait.
        """
        if build not in self._caches:
            cache = functools.lru_cache(_KEPT_PER_BUILDER)(functools.partial(build, self))
            self._caches.setdefault(build, cache)
        return cast("T", self._caches[build](*arguments))


class Encoder:
    """Turns any bytes into tokens, as a continuation: unnormalised and with no dummy prefix."""

    def __init__(self, split: Split, token_bytes: list[bytes]) -> None:
        self._split = split
        self._token_bytes = token_bytes
        self._encode_short = functools.lru_cache(_SHORT_TEXTS_KEPT)(self._encode)

    def encode(self, data: bytes) -> list[int]:
        """Keys, punctuation and the shortest values are asked for again with each document."""
        is_short = len(data) <= _LONGEST_KEPT
        return list(self._encode_short(bytes(data))) if is_short else self._encode(data)

    def _encode(self, data: bytes) -> list[int]:
        tokens: list[int] = []
        for index, part in enumerate(_STRAY_BYTES.split(data.decode(errors="surrogateescape"))):
            wanted = part.encode(errors="surrogateescape")
            natural = [] if index % 2 or not part else self._split(part)
            tokens += natural if self._spells(natural, wanted) else self._longest_first(wanted)
        return tokens

    def _spells(self, tokens: list[int], data: bytes) -> bool:
        """False where the tokenizer changed the text, as SentencePiece does to its space mark."""
        if tokens and max(tokens) >= len(self._token_bytes):
            return False
        pieces = [self._token_bytes[token] for token in tokens]
        return all(pieces) and b"".join(pieces) == data

    @functools.cached_property
    def _ids(self) -> dict[bytes, int]:
        return {piece: token for token, piece in enumerate(self._token_bytes) if piece}

    @functools.cached_property
    def _longest(self) -> int:
        return max(map(len, self._token_bytes))

    def _longest_first(self, data: bytes) -> list[int]:
        tokens, at = [], 0
        while at < len(data):
            for end in range(min(at + self._longest, len(data)), at, -1):
                if data[at:end] in self._ids:
                    break
            else:
                raise FilterError(
                    f"The model's vocabulary has no token for the byte {data[at]:#04x}. "
                    "Take that character out of the filter, or use another model."
                )
            tokens.append(self._ids[data[at:end]])
            at = end
        return tokens


def _plain_tokenizer(tokenizer_json: str) -> Tokenizer:
    from tokenizers import Tokenizer, models

    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    keep_no_words(tokenizer)
    tokenizer.encode_special_tokens = True
    # Edit the normalizer and pre-tokenizer as JSON, on a copy with no vocabulary to serialize.
    small = Tokenizer(models.BPE())
    small.normalizer, small.pre_tokenizer = tokenizer.normalizer, tokenizer.pre_tokenizer
    edited = Tokenizer.from_str(json.dumps(json.loads(small.to_str(), object_hook=_without_prefix)))
    tokenizer.normalizer, tokenizer.pre_tokenizer = edited.normalizer, edited.pre_tokenizer
    return tokenizer


def _without_prefix(step: dict[str, Any]) -> dict[str, Any]:
    match step.get("type"):
        case "Prepend" | "Strip" | "Precompiled" | "NFC" | "NFD" | "NFKC" | "NFKD" | "Lowercase":
            return {"type": "Sequence", "normalizers": []}
        case "Metaspace":
            return step | {"prepend_scheme": "never"}
        case "ByteLevel":
            return step | {"add_prefix_space": False}
    return step


def _steps(part: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """The steps of a decoder or pre-tokenizer, by type."""
    if not part:
        return {}
    steps = {part["type"]: part}
    for inner in part.get("decoders") or part.get("pretokenizers") or ():
        steps |= _steps(inner)
    return steps


def _read_token_bytes(spec: dict[str, Any], eos: Sequence[int], size: int | None) -> list[bytes]:
    model = spec["model"]
    names = model["vocab"]
    if isinstance(names, list):  # Unigram: pairs of a name and a score
        names = {name: token for token, (name, _) in enumerate(names)}
    added = spec.get("added_tokens") or []
    count = max([*names.values(), *(entry["id"] for entry in added)]) + 1
    size = size or count
    if max(eos) >= size or min(eos) < 0:
        raise ModelError(
            f"The end-of-text tokens {list(eos)} are not all among the model's {size} tokens. "
            "Use the tokenizer that belongs to the model."
        )

    read = _name_reader(spec)
    pieces = [b""] * max(count, size)
    for name, token in names.items():
        pieces[token] = read(name)
    for entry in added:
        content = entry["content"]
        if entry.get("special"):
            pieces[entry["id"]] = b""
        else:
            pieces[entry["id"]] = content.encode() if read is _read_byte_level else read(content)
    unknown = names.get(model.get("unk_token"), model.get("unk_id"))
    for token in eos if unknown is None else (*eos, unknown):
        pieces[token] = b""
    return pieces[:size]


def _name_reader(spec: dict[str, Any]) -> Callable[[str], bytes]:
    steps = _steps(spec.get("pre_tokenizer")) | _steps(spec.get("decoder"))
    if "ByteLevel" in steps:
        return _read_byte_level
    if not steps.keys() & {"Metaspace", "ByteFallback", "Replace"}:
        raise ModelError(
            "The model's tokenizer is neither byte-level nor SentencePiece-style, so its tokens "
            "cannot be read as bytes. Use another model."
        )
    space = steps.get("Metaspace", {}).get("replacement", "▁")

    def read(name: str) -> bytes:
        byte = _BYTE_TOKEN.fullmatch(name)
        return bytes.fromhex(byte[1]) if byte else name.replace(space, " ").encode()

    return read


# Byte-level vocabularies write the bytes that do not print as U+0100 onwards.
_UNPRINTABLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_TO_LATIN_1 = [*range(0x100), *_UNPRINTABLE]


def _read_byte_level(name: str) -> bytes:
    try:
        return name.translate(_TO_LATIN_1).encode("latin-1")
    except UnicodeEncodeError:
        return name.encode()
