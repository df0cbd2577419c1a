"""What each kind of server does beyond the protocol. Most ignore an unknown field in silence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from structgen.engines.features import Feature
from structgen.engines.hosted.wire import dialects
from structgen.engines.hosted.wire.dialects import Dialect

_STANDARD: dict[Feature, str] = {"top_p": "top_p", "seed": "seed"}
_EXTENDED: dict[Feature, str] = {
    "top_p": "top_p",
    "top_k": "top_k",
    "min_p": "min_p",
    "repetition_penalty": "repetition_penalty",
}

# Chat templates have either name for it.
_IN_TEMPLATE: dict[str, Any] = {
    "chat_template_kwargs": {"enable_thinking": False, "thinking": False}
}


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    owners: tuple[str, ...] = ()  # what its list of models says under `owned_by`
    dialect: Dialect = dialects.GENERIC
    samplers: Mapping[Feature, str] = field(default_factory=_STANDARD.copy)  # and their fields
    no_top_k: int = 0
    fixed: Mapping[str, Any] = field(default_factory=dict)  # sent with every request
    no_thinking: Mapping[str, Any] = field(default_factory=dict)  # harmless to any of its models
    less_thinking: Mapping[str, Any] = field(default_factory=dict)  # once a reply has reasoned
    budget_field: str = "max_tokens"
    continues_text: bool = False  # its /completions uses no template, and takes a schema
    scores: bool = False  # its logprobs are those before the grammar's mask
    cuts_prompts: bool = False  # what does not fit is dropped without a word
    context_length: int | None = None
    batch_size: int = 8

    @property
    def features(self) -> frozenset[Feature]:
        own: list[Feature] = ["schema", "completion", *self.samplers]
        return frozenset([*own, "confidence"] if self.scores else own)


LLAMA_SERVER = Kind(
    name="llama-server",
    owners=("llamacpp",),
    # Started with `--reasoning-format none`, it refuses every schema for some templates.
    no_thinking=_IN_TEMPLATE | {"reasoning_format": "deepseek"},
    # For templates with no switch. Not 0, which a line break after their `<think>` defeats; and
    # not from the start, since it also closes a `<think>` that a value quotes.
    less_thinking={"thinking_budget_tokens": 1},
    dialect=dialects.LLAMA_SERVER,
    samplers={
        **_STANDARD,
        **_EXTENDED,
        "repetition_penalty": "repeat_penalty",
        "ban_eos": "ignore_eos",
    },
    fixed={"samplers": ["penalties", "temperature", "top_k", "top_p", "min_p"]},
    continues_text=True,
    scores=True,
)
VLLM = Kind(
    name="vllm",
    owners=("vllm",),
    no_thinking=_IN_TEMPLATE,
    dialect=dialects.XGRAMMAR,
    samplers=_STANDARD | _EXTENDED,
    no_top_k=-1,
    continues_text=True,
    batch_size=64,
)
SGLANG = Kind(
    name="sglang",
    owners=("sglang",),
    no_thinking=_IN_TEMPLATE,
    dialect=dialects.XGRAMMAR,
    samplers=_EXTENDED,  # it ignores a seed, unless started in its deterministic mode
    no_top_k=-1,
    continues_text=True,
    batch_size=64,
)
LMDEPLOY = Kind(
    name="lmdeploy",
    owners=("lmdeploy",),
    no_thinking=_IN_TEMPLATE,
    dialect=dialects.LMDEPLOY,
    samplers=_STANDARD | _EXTENDED,
    batch_size=64,
)
OLLAMA = Kind(
    name="ollama",
    owners=("library", "ollama"),
    dialect=dialects.OLLAMA,
    no_thinking={"reasoning_effort": "none"},
    cuts_prompts=True,
    context_length=4096,
    batch_size=4,
)
OPENAI = Kind(
    name="openai",
    dialect=dialects.OPENAI,
    budget_field="max_completion_tokens",
    context_length=128_000,  # the least of its models that take a schema
)
GENERIC = Kind(name="generic")

KINDS = {
    kind.name: kind for kind in (LLAMA_SERVER, VLLM, SGLANG, LMDEPLOY, OLLAMA, OPENAI, GENERIC)
}
