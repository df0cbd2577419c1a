"""A filter's language for XGrammar, spelt out so that no difference of dialect can change it."""

from __future__ import annotations

from structgen.errors import OptionError
from structgen.filters import ChoiceFilter, Filter, RegexFilter
from structgen.schemas.regex.tree import EMPTY, Chars, Concat, Either, Regex, Repeat


def write_regex(pattern: Filter) -> str:
    if isinstance(pattern, ChoiceFilter):
        return _any_of(["".join(_code(ord(each)) for each in text) for text in pattern.strings])
    assert isinstance(pattern, RegexFilter)
    return _write(pattern.language.regex)


def _write(regex: Regex) -> str:
    match regex:
        case _ if regex == EMPTY:
            return ""
        case Chars(ranges):
            return f"[{''.join(f'{_code(low)}-{_code(high)}' for low, high in ranges)}]"
        case Concat(parts):
            return "".join(map(_write, parts))
        case Either(options):
            return _any_of([_write(option) for option in options])
        case Repeat(part, least, most):
            return f"({_write(part)}){{{least},{'' if most is None else most}}}"
    raise OptionError(
        "The lmdeploy engine does not support look-arounds or word boundaries in a RegexFilter. "
        "Write the pattern without them, or use the torch or llamacpp engine."
    )


def _any_of(options: list[str]) -> str:
    written = "|".join(filter(None, options))
    return written and f"({written}){'?' * ('' in options)}"


def _code(point: int) -> str:
    # A letter after an escape could be read as one more of its digits, so all are escaped.
    return f"\\u{{{point:x}}}"
