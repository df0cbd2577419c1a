"""Peers' replies, kept on disk as they finish: they are greedy, and slow to get again."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from benchmarks.peers.peer import Job
from benchmarks.tasks import Row


class Replies:
    """The replies of one peer and model to one job. A changed prompt, cap or text is a miss."""

    def __init__(self, folder: Path, name: str, job: Job) -> None:
        digest = hashlib.sha256(json.dumps(asdict(job)).encode()).hexdigest()[:12]
        self._path = folder / f"{name}-{digest}.jsonl"
        self._known: dict[tuple[str, str], str] = {}
        if self._path.exists():
            for line in self._path.read_text().splitlines():
                with suppress(ValueError):  # An interrupted run can leave half a line.
                    record = json.loads(line)
                    self._known[record["id"], record["text"]] = record["reply"]

    def __contains__(self, row: Row) -> bool:
        return (row.id, row.text) in self._known

    def __getitem__(self, row: Row) -> str:
        return self._known[row.id, row.text]

    def add(self, row: Row, reply: str) -> None:
        self._known[row.id, row.text] = reply
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a") as file:
            # The line break comes first, so that half a line spoils no later one.
            file.write("\n" + json.dumps({"id": row.id, "text": row.text, "reply": reply}))
