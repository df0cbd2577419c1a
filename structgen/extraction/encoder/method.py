"""A question goes to a tuned encoder, and its options become an answer."""

from __future__ import annotations

import re
from collections.abc import Hashable
from concurrent.futures import Future
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from structgen.attempts import Usage
from structgen.batching.work import OneStep
from structgen.engines import Engine
from structgen.errors import InputError
from structgen.extraction.encoder.assembling import Assembler, Part
from structgen.extraction.encoder.form import FieldPath, Picks
from structgen.extraction.evidence.fields import leaves
from structgen.extraction.method import Answer, Method, Question
from structgen.extraction.settings import Settings
from structgen.extraction.tuned import MANIFEST, TunedFolder
from structgen.schemas.spelling import identity, spell

if TYPE_CHECKING:
    from structgen.extraction.encoder.running import Running

_BATCH_SIZE = 64


class Encoder(Method):
    scores_know_the_text = True
    invents = False
    follows_conventions = False
    # It reads in windows, and weighs their spans together. Only for a book would that take too
    # much memory.
    longest_text = usual_piece = 32_768

    def __init__(self, settings: Settings, model: str | Engine) -> None:
        super().__init__(settings, model)
        folder, placement = Path(str(model)).resolve(), settings.placement
        written = (folder / MANIFEST).stat().st_mtime_ns
        self._running = _running(folder, written, placement.device, placement.dtype)
        self.batch_size = placement.batch_size or _BATCH_SIZE

    @classmethod
    def takes(cls, model: str | Engine) -> bool:
        folder = TunedFolder.find(model)
        return folder is not None and folder.student == "encoder"

    def start(self, question: Question) -> OneStep[Answer]:
        future = self._running.submit(question.text)
        return OneStep(future, partial(self._answer, question, future))

    def count_tokens(self, text: str) -> int:
        return self._running.network.splitter.count_tokens(text)

    def _answer(self, question: Question, future: Future[tuple[Picks, int]]) -> Answer:
        picks, tokens = future.result()
        shape = self.settings.schema.shape
        banned: set[tuple[FieldPath, Hashable]] = set()
        part = Assembler(question.text).assemble(shape, picks)
        if part is None:
            raise InputError(
                f"{self.settings.schema.name} requires a quote, and no words of this text fit it. "
                "Make that field optional, or check the text."
            )
        for refusal in question.refusals:
            banned.add(self._culprit(part, refusal.reason))
            part = Assembler(question.text, banned).assemble(shape, picks) or part
        shortfall = None
        if part.filled:
            shortfall = (
                f"The model found nothing for {part.filled[0] or 'the value'}, which the schema "
                "requires, so it was filled in. Check the fields marked as cut."
            )
        text = spell(shape, part.value)
        return Answer(
            text,
            part.chances,
            part.places,
            (*part.filled,),
            shortfall,
            usage=Usage(tokens),
            unstated=part.unstated,
        )

    def _culprit(self, part: Part, complaint: str) -> tuple[FieldPath, Hashable]:
        """The value to give up for its runner-up: the least sure of those complained of."""
        named = tuple(f"{at}/" for at in re.findall(r"(?:^|; )(/.*?): ", complaint))
        leaf = min(
            leaves(self.settings.schema.shape, part.value),
            key=lambda leaf: (
                not f"{leaf.pointer}/".startswith(named),
                part.chances.get(leaf.pointer, 1.0),
            ),
        )
        return tuple(map(str, leaf.field)), identity(leaf.value)


def forget_encoders() -> None:
    """So that each is freed once no extractor needs it."""
    _running.cache_clear()


@lru_cache(maxsize=2)
def _running(folder: Path, written: int, device: str, dtype: str) -> Running:
    """Extractors share it, until the folder is `written` anew."""
    from structgen.extraction.encoder.running import Running

    return Running(folder, device, dtype)
