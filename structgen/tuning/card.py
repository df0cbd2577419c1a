"""The model card: a tuned folder's README.md, in the form that the Hugging Face hub shows."""

from __future__ import annotations

import re
from collections.abc import Iterable

from structgen.tuning.outline import Grid, Heading, Part, outline
from structgen.tuning.report import TuningReport

_CARD = """\
---
library_name: structgen
tags:
- information-extraction
---

# {schema} extractor

This model turns a text into a value of the schema {schema}. `structgen tune` made it with the
{student} student from {base}, whose licence applies to it too.

```sh
structgen extract INPUT --model THIS_FOLDER --precision 0.95
```

The figures hold for texts like those that were labelled. It was tuned on {device} with seed {seed}.

## How good it is

{figures}
"""


def model_card(report: TuningReport) -> str:
    return _CARD.format(
        schema=_escaped(report.schema),
        student=report.student,
        base=_escaped(report.base),
        device=report.device,
        seed=report.seed,
        figures="\n\n".join(map(_markdown, outline(report))),
    )


def _markdown(part: Part) -> str:
    if isinstance(part, Heading):
        return f"## {part.text}"
    if isinstance(part, Grid):
        rule = "|" + "---|" * len(part.words) + "--:|" * len(part.figures)
        return "\n".join([_row([*part.words, *part.figures]), rule, *map(_row, part.rows)])
    return _escaped(part)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    """Names from a schema stay text. An underscore within a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|\b_+|_+\b", _spelt_out, " ".join(text.split()))


def _spelt_out(match: re.Match[str]) -> str:
    return "".join(f"\\{sign}" for sign in match[0])
