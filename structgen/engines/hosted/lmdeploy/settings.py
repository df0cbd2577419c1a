"""A request's sampling, in the terms of LMDeploy's `GenerationConfig`."""

from __future__ import annotations

from typing import Any

from structgen.engines.request import Request
from structgen.errors import OptionError

_MOST = {"temperature": 2, "top_k": 1024}


def check_sampling(request: Request) -> None:
    sampling = request.sampling
    for name, most in _MOST.items():
        if (value := getattr(sampling, name)) > most and not sampling.greedy:
            raise OptionError(
                f"{name} is {value}, but the lmdeploy engine takes at most {most}. Lower it."
            )
    if sampling.ban_eos and request.filters:
        # At the end of its grammar, TurboMind would have no token left to choose.
        raise OptionError(
            "The lmdeploy engine does not support ban_eos with a filter. Leave one of them out."
        )


def generation_settings(request: Request, eos: tuple[int, ...]) -> dict[str, Any]:
    sampling = request.sampling
    return {
        "do_sample": True,  # without it, the repetition penalty is dropped in silence
        "temperature": 1.0 if sampling.greedy else float(sampling.temperature),
        "top_k": 1 if sampling.greedy else sampling.top_k,
        "top_p": float(sampling.top_p),
        "min_p": float(sampling.min_p),
        "repetition_penalty": float(sampling.repetition_penalty),
        "random_seed": None if sampling.seed is None else sampling.seed % 2**64,
        # Its stop words are single tokens, and its grammar takes stop tokens for ends of text.
        # So a request's own stops are looked for as the tokens arrive.
        "stop_token_ids": list(eos),
        "bad_token_ids": list(eos) if sampling.ban_eos else None,  # ignore_eos would still say it
    }
