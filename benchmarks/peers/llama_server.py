"""llama-server with Q8_0 weights, its slots and its prompt cache, on the loopback address."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from http.client import HTTPConnection
from typing import Any

from benchmarks.peers import HOME, install
from benchmarks.peers.peer import Job, process_environment
from benchmarks.report import cores

INDENT = 2  # Its grammar allows line breaks, and models use them.

_HOST = "127.0.0.1"
_TOKENS_PER_SLOT = 4096


class LlamaServer:
    """Set `polite` when not timing: idle threads then sleep and leave the cores to others."""

    def __init__(self, model: str, slots: int, *, polite: bool = False) -> None:
        self._slots = slots
        self._port = _free_port()
        self._log = HOME / f"llama-server-{self._port}.log"
        command = [
            *(install.llama_server(), "--model", install.gguf(model)),
            *("--host", _HOST, "--port", self._port, "--offline", "--no-webui"),
            *("--threads", cores(), "--parallel", slots, "--ctx-size", slots * _TOKENS_PER_SLOT),
            *(("--poll", 0) if polite else ()),
        ]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=process_environment(polite)
            )
        try:
            self._wait_until_loaded()
        except BaseException:
            self._process.kill()
            raise

    def prepare(self, job: Job) -> None:
        self._job = job

    def answer(self, texts: Sequence[str]) -> Iterator[tuple[int, str]]:
        pool = ThreadPoolExecutor(self._slots)
        try:
            indices = {pool.submit(self._reply, text): i for i, text in enumerate(texts)}
            for future in as_completed(indices):
                yield indices[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        if self._process.poll() is None:  # The log of a server that died is worth keeping.
            self._log.unlink()
        self._process.kill()
        self._process.wait()

    def _reply(self, text: str) -> str:
        schema = {"name": "answer", "schema": self._job.schema, "strict": True}
        status, body = self._call(
            "POST",
            "/v1/chat/completions",
            {
                "messages": self._job.chat(text),
                "response_format": {"type": "json_schema", "json_schema": schema},
                "max_tokens": self._job.max_tokens,
                "temperature": 0,
                "cache_prompt": True,
            },
        )
        if status != 200:  # Scoring a refusal as empty would hide a fault of this harness.
            raise RuntimeError(f"llama-server answered {status}: {body}")
        return str(body["choices"][0]["message"]["content"] or "")

    def _wait_until_loaded(self) -> None:
        while self._process.poll() is None:
            with suppress(ConnectionError):
                if self._call("GET", "/health")[0] == 200:
                    return
            time.sleep(0.2)
        sys.exit(f"llama-server stopped while loading. Its messages are in {self._log}.")

    def _call(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        with closing(HTTPConnection(_HOST, self._port)) as connection:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, json.load(response)


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return int(listener.getsockname()[1])
