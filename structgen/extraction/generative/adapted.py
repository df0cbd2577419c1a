"""The method of the `lora` student: a model that has learnt its task, and is not told of it."""

from __future__ import annotations

from structgen.engines import Engine
from structgen.engines.policy import Policy
from structgen.engines.request import Message
from structgen.engines.tuned import adapted_engine
from structgen.extraction.generative.grounding import Grounding
from structgen.extraction.generative.leanings import Leanings
from structgen.extraction.generative.method import Generative
from structgen.extraction.generative.prompt import Prompt
from structgen.extraction.generative.weighing import Weighing
from structgen.extraction.method import Question
from structgen.extraction.settings import Settings
from structgen.extraction.tuned import TunedFolder
from structgen.schemas.shape import Property

# Adapters are trained on this prompt and on texts of these sizes, so all belong to a folder's
# format. Without a system message, many templates add a longer one of their own.
TUNED_PROMPT = Prompt([Message(role="system", content="JSON")])
_LONGEST_TEXT, _PIECE = 1024, 512

OWN_BASE = "base"  # the folder's copy of a base that has no name on the hub


def text_sizes(context: int) -> tuple[int, int]:
    """In tokens: the longest text that is read whole, and a piece of a longer one."""
    longest = min(_LONGEST_TEXT, context // 3)
    return longest, min(_PIECE, longest)


class Adapted(Generative):
    needs_engine = False
    scores_know_the_text = True
    follows_conventions = False

    def __init__(self, settings: Settings, model: str | Engine) -> None:
        folder = TunedFolder.find(model)
        assert folder is not None
        base = str(own) if (own := folder.path / OWN_BASE).is_dir() else folder.base
        engine = adapted_engine(base, folder.path, **vars(settings.placement))
        super().__init__(settings, engine)
        longest, self.usual_piece = text_sizes(engine.context_length)
        self.longest_text = min(self.longest_text, longest)

    @classmethod
    def takes(cls, model: str | Engine) -> bool:
        folder = TunedFolder.find(model)
        return folder is not None and folder.student == "lora"

    def for_field(self, member: Property) -> None:
        """It has only ever written whole records."""

    def _measure_leanings(self) -> Leanings:
        """It has learnt how common each choice is."""
        return {}

    def _check_for_topic(self) -> None:
        """It would answer any question with a record."""

    def _build_prompt(self) -> Prompt:
        return TUNED_PROMPT

    def _messages(self, question: Question, shown: str) -> list[Message]:
        """It has never seen a complaint, so it is asked again in the same words."""
        return self._prompt.ask(shown)

    def _is_stuck(self, question: Question) -> bool:
        return bool(question.refusals)

    def _policy(self, grounding: Grounding) -> Policy:
        """No priors: it has learnt how often a field is empty, and when a value is only implied."""
        return Weighing(None, grounding.dates)
