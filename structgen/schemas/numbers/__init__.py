"""The spellings of a `Number`: as a pattern, as completions of a prefix, and for a value."""

from structgen.schemas.numbers.completion import number_completions, spell_number
from structgen.schemas.numbers.pattern import needs_check, number_pattern

__all__ = ["needs_check", "number_completions", "number_pattern", "spell_number"]
