"""Outlines on transformers, driven in its own environment over a pipe."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.peers import ROOT, install
from benchmarks.peers.peer import Job, process_environment
from benchmarks.report import cores


class Outlines:
    """With `timed=False` its grammar runs in a quicker loop than its own: see `shared_prefix`."""

    def __init__(self, model: str, dtype: str, batch_size: int, *, timed: bool = True) -> None:
        self.batch_size = batch_size
        self._timed = timed
        worker = [install.environment(), "-m", "benchmarks.peers.outlines_worker"]
        self._process = subprocess.Popen(
            [*worker, model, dtype, str(cores())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**process_environment(polite=not timed), "PYTHONPATH": str(ROOT)},
        )

    def prepare(self, job: Job) -> None:
        self._job = job
        self._send(schema=job.schema)
        self._receive()

    def answer(self, texts: Sequence[str]) -> Iterator[tuple[int, str]]:
        self._send(
            chats=[self._job.chat(text) for text in texts],
            max_tokens=self._job.max_tokens,
            batch_size=self.batch_size,
            share_prefix=not self._timed,
        )
        for _ in texts:
            index, reply = self._receive()
            yield index, reply

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, **request: Any) -> None:
        print(json.dumps(request), file=self._process.stdin, flush=True)

    def _receive(self) -> Any:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            sys.exit("Outlines stopped. Its messages are above.")
        return json.loads(line)
