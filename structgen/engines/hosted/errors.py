"""The two faults of a hosted model that callers treat in their own ways."""

from __future__ import annotations

from structgen.errors import ModelError


class Unavailable(ModelError):
    """No request can succeed, so a run should stop instead of failing document by document."""


class Rejected(ModelError):
    """A reply is a refusal or no valid value. Asking again may help."""

    reason = ""  # in words that the model can be shown
    text = ""  # the reply; empty for a refusal
    input_tokens = 0
    output_tokens = 0
