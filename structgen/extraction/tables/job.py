"""A document with a table on its way to a result: map the columns, take the rows, ask the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from structgen.batching.work import Work
from structgen.documents import Document
from structgen.extraction.evidence.spans.conventions import Conventions
from structgen.extraction.job import Assess
from structgen.extraction.result import Result
from structgen.extraction.tables.answers import Item, Said, items_of
from structgen.extraction.tables.asking import Asker, Question
from structgen.extraction.tables.cells import CellReader
from structgen.extraction.tables.choosing import choose
from structgen.extraction.tables.excerpts import ROWS_SHOWN, Excerpt, of_rows
from structgen.extraction.tables.items import items_from
from structgen.extraction.tables.lists import Keys
from structgen.extraction.tables.matching import Match
from structgen.extraction.tables.plan import TablePlan, header_key
from structgen.extraction.tables.sampling import learn, paired, unsettled
from structgen.extraction.tables.steps import Start, Stepped, Steps
from structgen.extraction.tables.whole import whole_result

_SPARE_ITEMS = 1  # in a sample, since a model may take a header or a total for one


def table_job(
    plan: TablePlan, document: Document, assess: Assess, by_model: Start
) -> Work[Result[Any]] | None:
    """None if no table fits a list. `by_model` starts the job that reads it without this."""
    conventions = Conventions(document.text, plan.method.settings.locale)
    reader = CellReader(document.text, conventions)
    if not (matches := plan.matches(document, reader)):
        return None
    asker = Asker(plan, document, conventions)
    return Stepped(_steps(matches, reader, asker, assess, by_model), plan.pieces.at_once)


def _steps(
    matches: list[Match], reader: CellReader, asker: Asker, assess: Assess, by_model: Start
) -> Steps[Result[Any]]:
    plain = [each for each in matches if each.is_plain]
    chosen = choose(plain, reader)
    yield from _completed([*chain(*chosen.values())], asker)
    taken = {each.body for each in plain} | {each.target for each in plain}
    unclear = [each for each in matches if taken.isdisjoint((each.body, each.target))]
    chosen |= choose((yield from _completed(unclear, asker)), reader)
    lists: dict[Keys, Said] = {}
    for target, parts in chosen.items():
        if (said := (yield from items_from(parts, asker))) is not None:
            lists[target.keys] = said
    if lists:
        used = (parts for target, parts in chosen.items() if target.keys in lists)
        result = assess((yield from whole_result(lists, asker.abridged(chain(*used)), asker)))
    else:
        (result,) = yield from asker.run([by_model])
    return replace(result, usage=asker.usage)


def _completed(matches: Sequence[Match], asker: Asker) -> Steps[list[Match]]:
    """Has the model settle what code left open. Returns the matches that then stand."""
    known = [m for m in matches if (m.is_plain and not unsettled(m)) or asker.plan.recall(m)]
    if not (unknown := [each for each in matches if each not in known]):
        return known
    samples = list(_samples(unknown, matches, asker))
    answers = yield from asker.ask([question for _, question in samples])
    for (group, _), said in zip(samples, answers, strict=True):
        items = list(items_of(group[0].target, said)) if said else []
        known += [each for each in group if _stands(each, items, asker.plan)]
    return known


def _samples(
    unknown: Sequence[Match], matches: Sequence[Match], asker: Asker
) -> Iterator[tuple[list[Match], Question]]:
    """A question for each list, if the abridged document is short. Else one for each table."""

    def question(shown: Sequence[Match], excerpt: Excerpt) -> Question:
        most = sum(min(len(each.body.items), ROWS_SHOWN) for each in shown) + _SPARE_ITEMS
        target = shown[0].target
        return asker.plan.for_list(target, target.item.properties, 1, most), excerpt

    whole = asker.abridged(matches)
    if not asker.plan.pieces.of(whole.text):
        for target in dict.fromkeys(each.target for each in unknown):
            shown = [each for each in matches if each.target is target]
            yield [each for each in shown if each in unknown], question(shown, whole)
        return
    for each in unknown:
        if each.is_plain:  # shown any other table alone, a model would find the list in it
            rows = of_rows(asker.document, each.body, each.body.items[:ROWS_SHOWN])
            yield [each], question([each], rows)


def _stands(match: Match, items: Sequence[Item], plan: TablePlan) -> bool:
    key, was_plain, answers = header_key(match), match.is_plain, paired(match, items)
    learn(match, answers)
    is_shown = len(answers) > 1 and len(match.columns) > 1
    if is_shown and not match.common:
        plan.remember(key, match)
    return was_plain or is_shown
