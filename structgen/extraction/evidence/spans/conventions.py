"""How a document writes its numbers and dates, where a spelling can be read in two ways.

Its other numbers and dates decide first, then its language, and last the user's locale. English
decides nothing, because it is written under every convention.
"""

from __future__ import annotations

import functools
import re
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from babel import Locale
    from py3langid.langid import LanguageIdentifier

First: TypeAlias = Literal["day", "month", "year"]

_FIRST: dict[str, First] = {"d": "day", "M": "month", "y": "year"}
_SAMPLE = 2000  # characters, which tell the language of a longer text too
# Related languages share the probability of a short text, but mostly their conventions too.
_LEAST_PROBABILITY = 0.1
_LEAD_OVER_ENGLISH = 20


class Conventions:
    """Each is worked out when it is first needed. None means that nothing decides it."""

    def __init__(self, document: str, locale: str | None = None) -> None:
        self._document = document
        self._given = locale

    @cached_property
    def shown_mark(self) -> str | None:
        """The decimal mark that the document's own numbers show."""
        # Compiling their patterns would slow every start-up.
        from structgen.extraction.evidence.spans.dates import Calendar
        from structgen.extraction.evidence.spans.numbers import decimal_mark, digit_runs

        return decimal_mark(digit_runs(self._document, Calendar(self._document).parts))

    @cached_property
    def decimal_mark(self) -> str | None:
        if self.shown_mark is not None or self.locale is None:
            return self.shown_mark
        from babel.numbers import get_decimal_symbol

        return get_decimal_symbol(self.locale)

    @property
    def mark_is_guessed(self) -> bool:
        """Whether the language alone gave it. Spain and Mexico have different marks."""
        if self.shown_mark is not None or self.language is None:
            return False
        return self._given is None or not self._given.startswith(self.language.language)

    @cached_property
    def first(self) -> First | None:
        """What a date in digits begins with."""
        from structgen.extraction.evidence.spans.dates import orders_shown

        if len(shown := orders_shown(self._document)) == 1:
            return "day" if "day" in shown else "month"
        if self.locale is not None:
            pattern = self.locale.date_formats["short"].pattern
            usual = _FIRST[re.findall("[dMy]", pattern)[0]]
            if usual != "month" or self.shown_mark != ",":
                return usual
        # No country has both a decimal comma and the month first.
        return "day" if self.shown_mark == "," else None

    @cached_property
    def likelier_first(self) -> First:
        """For when nothing decides."""
        return "month" if re.search(r"\$|\bUSD\b", self._document) else "day"

    @cached_property
    def locale(self) -> Locale | None:
        from babel import Locale

        given = None if self._given is None else Locale.parse(self._given)
        if given is None or self.language is None:
            return given or self.language
        return given if given.language == self.language.language else self.language

    @cached_property
    def language(self) -> Locale | None:
        """None for English, and for too few words."""
        from babel import Locale

        ranked = _identifier().rank(self._document[:_SAMPLE].lower().encode(errors="replace"))
        name, probability = ranked[0]
        least = max(_LEAST_PROBABILITY, _LEAD_OVER_ENGLISH * dict(ranked)["en"])
        return Locale.parse(name) if probability >= least else None


@functools.cache
def _identifier() -> LanguageIdentifier:
    from babel.localedata import exists
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(
        [name for name in identifier.labels if len(name) == 2 and exists(name)]
    )
    return identifier
