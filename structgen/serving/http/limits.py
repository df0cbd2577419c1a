"""What one request may ask of a shared server."""

from __future__ import annotations

from dataclasses import dataclass

MAX_PATTERN_COST = 2_000  # see `trials.patterns`
MAX_TOOLS = 128  # as at OpenAI
PATIENCE = 30.0  # seconds for which a client may stall, while it sends a body or reads an answer
# Longer than clients and proxies keep an idle connection, or closing it could lose a request.
KEEP_ALIVE = 75


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 2**20
    input_tokens: int = 32_768
    output_tokens: int = 8_192
    queue: int = 128  # requests beyond those that the engine runs at once
    schema_bytes: int = 2**16
    schema_depth: int = 48  # levels of JSON; an object inside an object takes two
    schema_seconds: float = 1.0  # of CPU time, for a trial
