"""Two small tokenizers, trained on the spot, whose tokens straddle JSON punctuation."""

import functools
import json

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from structgen.filters.vocabulary import Vocabulary

BYTE_LEVEL_CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
SENTENCEPIECE_CONTROLS = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]

_RECORDS = [
    {"name": "Superman", "secret_identity": "Clark Kent", "superpowers": ["flight", "strength"]},
    {"first_appearance": {"title": "Action Comics", "issue_number": 1, "year": 1938}},
    {"name": "Batman", "gender": "male", "age": 35, "tags": [], "extra": {}, "note": None},
    {"items": [{"id": 10, "price": 2.5}, {"id": 25, "price": -0.75}], "ok": True, "no": False},
    {"text": 'She said "hello"\nand left.', "city": "Zürich", "word": "日本語", "gender": "female"},
    [["a", "b"], ["c"]],
    [[0, 1, 2], [12, 100, 15]],
    [{"a": "x"}, {"b": ["y"]}],
]
_PROSE = [
    "Here is some information about the hero, who first appeared in the year 1939.",
    "The answer is in the text of the document: it was written there, and then read.",
]
_CORPUS = [json.dumps(record, ensure_ascii=False) for record in _RECORDS] + _PROSE
_CORPUS += [" " + line for line in _CORPUS]


def _train(tokenizer, size, controls, alphabet=()):
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=controls,
        initial_alphabet=list(alphabet),
        max_token_length=8,
        show_progress=False,
    )
    tokenizer.train_from_iterator(_CORPUS, trainer)
    return tokenizer.to_str()


@functools.cache
def byte_level_json():
    """The `tokenizer.json` of a GPT-2-style BPE that merges across word boundaries too."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    return _train(tokenizer, 480, BYTE_LEVEL_CONTROLS, pre_tokenizers.ByteLevel.alphabet())


@functools.cache
def sentencepiece_json():
    """The `tokenizer.json` of a Llama-2-style BPE: byte fallback and a dummy prefix."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),
        ]
    )
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)]
    spec = json.loads(_train(tokenizer, 540, SENTENCEPIECE_CONTROLS + byte_tokens))
    # Byte tokens get their ids as special tokens, but are ordinary ones.
    spec["added_tokens"] = spec["added_tokens"][: len(SENTENCEPIECE_CONTROLS)]
    return json.dumps(spec)


@functools.cache
def byte_level():
    """Ends with <|im_end|> or <|endoftext|>; the logits are wider than the tokenizer."""
    return Vocabulary(byte_level_json(), eos=[2, 0], size=500)


@functools.cache
def sentencepiece():
    return Vocabulary(sentencepiece_json(), eos=[2])


VOCABULARIES = {"byte_level": byte_level, "sentencepiece": sentencepiece}
