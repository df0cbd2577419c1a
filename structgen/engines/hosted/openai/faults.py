"""What went wrong with one HTTP request, and how long to wait before the next."""

from __future__ import annotations

import json
import math
import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, Literal

LONGEST_WAIT = 120.0
_FIRST_WAIT, _LAST_WAIT = 0.5, 8.0

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input|request) (is )?too (long|large)"
    r"|maximum (model|allowed) length|max_model_len|session_len",
    re.IGNORECASE,
)
_SCHEMA = re.compile(
    r"schema|grammar|response_format|pattern|failed to (parse input|initialize samplers)",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Fault(Exception):
    """`complaint` turns it into a message.

    `detail` never holds the key; `status` is 0 if none came.
    """

    cause: Literal["unreachable", "silent", "broken", "status"]
    detail: str
    status: int = 0
    retry_after: float | None = None

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.detail, re.IGNORECASE))

    @property
    def is_bad_request(self) -> bool:
        return self.status in (400, 413, 422)

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.is_bad_request and bool(_OVERFLOW.search(self.detail)))

    @property
    def is_about_schema(self) -> bool:
        """llama-server answers 500 to a schema that it could not compile."""
        is_refusal = self.is_bad_request or self.status == 500
        return is_refusal and not self.is_overflow and bool(_SCHEMA.search(self.detail))

    @property
    def is_out_of_credit(self) -> bool:
        return self.status == 402 or self.says("insufficient_quota")

    @property
    def may_pass(self) -> bool:
        if self.cause != "status":
            return not self.says("certificate|SSL")
        is_busy = self.status in (408, 409, 425, 429) or (self.status >= 500 and self.status != 501)
        return is_busy and not self.is_out_of_credit

    def wait(self, failures: int) -> float:
        """Never less than the server asked for. The jitter keeps a batch from returning at once."""
        if self.retry_after is not None:
            return self.retry_after
        return min(_FIRST_WAIT * 2.0 ** min(failures, 9), _LAST_WAIT) * random.uniform(0.75, 1)


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    if (until := _moment(headers.get("retry-after", ""))) is None:
        return None
    # By the server's own clock, which may differ from ours.
    return max(until - (_moment(headers.get("date", "")) or time.time()), 0.0)


def _moment(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def explanation(body: str) -> str:
    """The message and the code in any of the forms that servers give an error."""
    try:
        found: Any = json.loads(body)
    except (ValueError, RecursionError):
        return re.sub(r"<[^<>]*>", " ", body)  # a proxy's HTML page
    if isinstance(found, dict):
        found = found.get("error") or found.get("detail") or found
    if not (isinstance(found, dict) and "message" in found):
        return str(found)
    code = next((found[key] for key in ("code", "type") if isinstance(found.get(key), str)), None)
    return f"{found['message']} [{code}]" if code else str(found["message"])
