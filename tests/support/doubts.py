"""A schema, and a method whose doubts depend on the text alone."""

import json
import re

from structgen.batching.work import OneStep
from structgen.extraction.method import Answer, Method

BILL = {
    "title": "Bill",
    "type": "object",
    "properties": {"due": {"type": "string", "format": "date"}, "total": {"type": "integer"}},
    "required": ["due", "total"],
}
DUE = "2022-09-08"
CLEAR, AMBIGUOUS = f"Due {DUE}, total 5.", "Due 8-9-2022, total 5."
NO_TOTAL, OTHER = f"Due {DUE}.", "It rains."


class Biller(Method):
    """Every bill is due on one day. It makes up what a text lacks, unless it may say null."""

    needs_engine = True
    scores_know_the_text = True

    @classmethod
    def takes(cls, model):
        return True

    def start(self, question):
        total = re.search(r"total (\d+)", question.text)
        value = {"due": DUE, "total": int(total[1]) if total else 0}
        lacking = ["due"] * ("Due" not in question.text) + ["total"] * (not total)
        if self.settings.allow_missing:
            value, lacking = None if "due" in lacking else value | dict.fromkeys(lacking), []
        scores = {"": 0.9, "/due": 0.9, "/total": 0.6}
        unstated = [f"/{name}" for name in lacking]
        return OneStep.done(Answer(json.dumps(value), scores, unstated=unstated))
