"""Look for the records' documents, a file at a time. Only the texts that are wanted are kept."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

from structgen.documents.io.files import display_name
from structgen.documents.io.listing import Listing
from structgen.documents.options import ReadOptions
from structgen.review.matching import Candidate, Claim, Fit, Match, compare
from structgen.review.origins import Folders, Trust, tails
from structgen.review.readings import Reading, other_readings
from structgen.schemas.shape import Shape

_ROWS_TRIED = 1000  # past the first place that is wanted, before a guessed reading is given up
_MOST_WITH_ONE_ID = 10  # an id that more records share identifies no document

_Wanted: TypeAlias = dict[Claim, list[str]]  # each with its places in one file


class _Index:
    def __init__(self, claims: Iterable[Claim]) -> None:
        self._by_digest: dict[str | None, list[Claim]] = defaultdict(list)
        self._by_id: dict[str | None, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._by_digest[claim.digest].append(claim)
            self._by_id[claim.id].append(claim)

    def interested_in(self, candidate: Candidate) -> list[Claim]:
        """The claims with this text's digest or id. By digest, each is returned only once."""
        by_id = self._by_id.get(candidate.id, []) if candidate.id is not None else []
        by_digest = self._by_digest.pop(candidate.digest, [])
        return by_digest + (by_id if len(by_id) <= _MOST_WITH_ONE_ID else [])


class Search:
    """Building it works out which files to read. `run` gives each claim its best match.

    A file that a source leads to is searched for the records that name it. The `named` ones, which
    the user has given, are searched for all.
    """

    def __init__(
        self,
        claims: Sequence[Claim],
        shape: Shape,
        folders: Folders,
        named: Listing | None = None,
    ) -> None:
        self._shape, self._folders = shape, folders
        self._named = (
            dict.fromkeys(p for p in named.paths if p not in named.faults) if named else {}
        )
        self._arguments = named.named if named else set()
        self._pipes = named.pipes if named else set()
        self._open = {claim for claim in claims if not claim.had_no_text}
        self._everyone = _Index(claim for claim in claims if claim in self._open)
        self._open_by_options: dict[ReadOptions, set[Claim]] = defaultdict(set)
        for claim in claims:
            self._open_by_options[claim.options] |= {claim} & self._open
        self._plan: dict[str, _Wanted] = defaultdict(dict)
        self._adrift: set[Claim] = set()  # those whose source leads nowhere
        self._make_plan(claims)
        self._printed_adrift = {claim for claim in self._adrift if claim.was_printed}
        self._adrift = {claim for claim in self._adrift if claim.needs_guess}

    @property
    def files(self) -> list[str]:
        return list(self._plan)

    def run(self) -> None:
        for file, wanted in self._plan.items():
            by_options: dict[ReadOptions, _Wanted] = defaultdict(dict)
            for claim, places in wanted.items():
                if not claim.is_settled:
                    by_options[claim.options][claim] = places
            if file in self._named:
                for options in self._open_by_options:
                    by_options.setdefault(options, {})
            for options, unsettled in by_options.items():
                if unsettled or self._open_by_options.get(options):
                    with no_warnings():
                        self._search(file, options, unsettled)
                    if file in self._pipes:
                        break

    def _make_plan(self, claims: Sequence[Claim]) -> None:
        by_tail = defaultdict(list)
        for file in self._named:
            for tail in tails(os.path.abspath(file)):
                by_tail[tail].append(file)
        spelt = {os.path.abspath(file): file for file in self._named}
        known: dict[str, list[str]] = {}

        def files_of(path: str) -> list[str]:
            if path not in known:
                moved = next((by_tail[tail] for tail in tails(path) if tail in by_tail), [])
                there = (spelt.get(os.path.normpath(f), f) for f in self._folders.files(path))
                known[path] = list(dict.fromkeys([*(moved if len(moved) == 1 else ()), *there]))
            return known[path]

        for claim in claims:
            for path, place in claim.origins:
                for file in files_of(path):
                    claim.files.append(file)
                    self._plan[file].setdefault(claim, []).append(place)
        self._adrift = {claim for claim in self._open if not claim.files}
        paths = {claim.origins[0].path if claim.origins else None for claim in self._adrift}
        if len(self._named) == len(paths) == 1 and self._plan.keys().isdisjoint(self._named):
            # One file is lost and one is new: it was renamed, or had been piped in.
            (file,) = self._named
            for claim in self._adrift:
                claim.files.append(file)
                alone = [""] if len(self._adrift) == 1 else []
                self._plan[file][claim] = [way.place for way in claim.origins[:1]] or alone
        # What the user names goes first, except for the files that no record points to.
        order = sorted(self._plan, key=lambda file: file not in self._named)
        self._plan = {file: self._plan[file] for file in (*order, *self._named)}

    def _search(self, file: str, options: ReadOptions, wanted: _Wanted) -> None:
        is_named = file in self._named
        # Only a digest or a span can tell a right reading from a wrong one.
        telling = [c for c in wanted if c.needs_guess and (c.digest or c.spans)]
        adrift = len(self._adrift) if is_named and not wanted else 0

        def is_misread() -> bool:
            left = sum(claim in self._open for claim in telling) + (adrift and len(self._adrift))
            return 2 * left >= len(telling) + adrift > 0

        # A folder may hold many scans that no record came from.
        is_worth_ocr = wanted or file in self._arguments or self._printed_adrift
        first = options if is_worth_ocr else replace(options, ocr="never")
        reading = Reading(file, first, is_pipe=file in self._pipes)
        self._read(reading, options, wanted, patience=None)
        if reading.is_pipe or not is_misread():
            return
        places = {place for claim in telling for place in wanted[claim]}
        rows = (place.rpartition(":")[2][-18:] for place in places)
        patience = _ROWS_TRIED + min((int(row or 0) for row in rows), default=0)
        for other in other_readings(reading, places):
            self._read(other, options, wanted, patience)
            if not is_misread():
                return

    def _read(
        self, reading: Reading, options: ReadOptions, wanted: _Wanted, patience: int | None
    ) -> None:
        """For the claims with these `options`. A guess ends after `patience` rows in vain."""
        file, is_guess = reading.file, patience is not None
        wanted = {claim: places for claim, places in wanted.items() if not claim.is_proven}
        index, to_find = _Index(wanted), len(wanted)
        if file in self._named:
            index, to_find = self._everyone, len(self._open) + len(wanted.keys() - self._open)
        by_place = defaultdict(list)
        for claim, places in wanted.items():
            for place in places:
                by_place[place].append(claim)

        matches: dict[Claim, Match] = {}
        is_confirmed = False
        for candidate in self._candidates(reading):
            there, fault = by_place.get(candidate.place, []), candidate.document.error
            if fault is not None and not is_guess:
                for claim in there if candidate.place else wanted:
                    claim.fault = claim.fault or fault
            for claim in dict.fromkeys([*there, *index.interested_in(candidate)]):
                best = matches.get(claim)
                is_sought = claim in wanted or claim in self._open
                is_its_way = claim.options == options and (claim.needs_guess or not is_guess)
                is_sought &= is_its_way or claim.digest == candidate.digest
                if not is_sought or (best and best.fit == Fit.CERTAIN):
                    continue
                match = compare(claim, candidate, self._shape, wanted.get(claim), is_guess=is_guess)
                if match.fit != Fit.NONE and match.beats(best):
                    matches[claim] = match
                    is_confirmed |= match.is_proven
                    to_find -= match.fit == Fit.CERTAIN
            if not to_find or (candidate.position == patience and not is_confirmed):
                break
        for claim, match in matches.items():
            if not (is_confirmed or match.found):
                if is_guess:
                    continue
                # Or else a stranger's record could have any column shown by naming a row's id.
                if claim.steers_reading and file not in self._arguments:
                    match = Match(min(match.fit, Fit.BY_PLACE))
            self._offer(claim, replace(match, is_confirmed=is_confirmed, reading=reading))

    def _candidates(self, reading: Reading) -> Iterator[Candidate]:
        name, trust = display_name(reading.file), self._trust(reading.file)
        for position, document in enumerate(reading.source.documents(), 1):
            place = (document.source or "").removeprefix(name)
            yield Candidate(document, place, position, trust, reading)

    def _trust(self, file: str) -> Trust:
        if file not in self._named:
            return self._folders.trust(file)
        return Trust.NAMED if file in self._arguments else Trust.EXPECTED

    def _offer(self, claim: Claim, match: Match) -> None:
        if match.is_proven or match.beats(claim.match):
            claim.match = match
        if claim.is_settled:
            alike = self._open_by_options[claim.options]
            for claims in (self._open, alike, self._adrift, self._printed_adrift):
                claims.discard(claim)


@contextmanager
def no_warnings() -> Iterator[None]:
    """Silences the readers: `extract` showed their warnings, and guessed options add false ones."""
    logger = logging.getLogger("structgen")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
