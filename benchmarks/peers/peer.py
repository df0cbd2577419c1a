"""What every peer is asked, and how its reply is read."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from jsonschema import Draft202012Validator
from tokenizers import Tokenizer

from benchmarks.tasks import Task

Message = dict[str, str]


@dataclass(frozen=True)
class Job:
    """All that is the same for every document of a task."""

    schema: dict[str, Any]
    messages: list[Message]
    max_tokens: int

    @classmethod
    def of(cls, task: Task, model: str, examples: int = 0, indent: int | None = None) -> "Job":
        """`indent` is for a peer whose grammar lets the model indent, which takes more tokens."""
        instruction = (
            "Extract the information from the user's text. "
            f"Answer with JSON that follows this JSON Schema:\n{_spell(task.schema)}"
        )
        messages = [{"role": "system", "content": instruction}]
        for text, value in task.examples(examples):
            messages.append({"role": "user", "content": text})
            messages.append({"role": "assistant", "content": _spell(value)})
        # Room for any right answer, but no more: a peer that loops pays for the whole cap.
        longest = max(count_tokens(model, _spell(row.expected, indent)) for row in task.rows)
        return cls(task.schema, messages, longest * 5 // 4 + 16)

    def chat(self, text: str) -> list[Message]:
        return [*self.messages, {"role": "user", "content": text}]

    def value(self, reply: str) -> Any:
        """The reply as data, or None if it is cut off or breaks the schema."""
        try:
            value = json.loads(reply)
        except ValueError:
            return None
        return value if Draft202012Validator(self.schema).is_valid(value) else None


class Peer(Protocol):
    def prepare(self, job: Job) -> None:
        """Do the work that is not timed, such as compiling the grammar."""

    def answer(self, texts: Sequence[str]) -> Iterator[tuple[int, str]]:
        """The greedy reply to each text, with that text's index, as each is finished."""

    def close(self) -> None: ...


def process_environment(polite: bool) -> dict[str, str]:
    return {**os.environ, **({"OMP_WAIT_POLICY": "PASSIVE"} if polite else {})}


def count_tokens(model: str, text: str) -> int:
    return len(_tokenizer(model).encode(text, add_special_tokens=False))


@cache
def _tokenizer(model: str) -> Tokenizer:
    if Path(model).is_dir():
        return Tokenizer.from_file(str(Path(model) / "tokenizer.json"))
    from huggingface_hub import hf_hub_download

    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))


def _spell(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
