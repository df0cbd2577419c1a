"""The errors that every layer may raise. Each message is one line: cause, place and fix."""


class StructgenError(Exception):
    """The base of every error that structgen raises on purpose."""


class SchemaError(StructgenError):
    """A schema cannot be found, is malformed, or states something that cannot be guaranteed."""


class OptionError(StructgenError, ValueError):
    """An argument is out of range, or asks for something that the engine does not support."""


class BudgetError(OptionError):
    """The token budget is smaller than the shortest valid value."""


class InputError(StructgenError):
    """A document, a prompt or a file of labelled rows cannot be used."""


class ContextError(InputError):
    """A prompt does not fit the model's context."""


class ModelError(StructgenError):
    """A model cannot be found, loaded or run."""


class Unavailable(ModelError):
    """No request can succeed, so a run should stop instead of failing document by document."""


class Rejected(ModelError):
    """A reply is a refusal or no valid value. Asking again may help."""

    reason = ""  # in words that the model can be shown
    text = ""  # the reply; empty for a refusal
    input_tokens = 0
    output_tokens = 0


class FilterError(StructgenError):
    """A filter is malformed, or the filters of one sequence allow no text together."""
