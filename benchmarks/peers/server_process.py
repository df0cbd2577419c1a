"""A llama-server process on the loopback address."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.peers import HOME
from benchmarks.peers.peer import process_environment
from benchmarks.report import cores

_HOST = "127.0.0.1"


class ServerProcess:
    """Set `polite` when not timing: idle threads then sleep and leave the cores to others."""

    def __init__(
        self,
        program: Path | str,
        model: Path,
        arguments: Sequence[object],
        *,
        polite: bool,
        threads: int | None = None,
    ) -> None:
        port = _free_port()
        self.address = f"{_HOST}:{port}"
        self._log = HOME / f"llama-server-{port}.log"
        command = [
            *(program, "--model", model, "--host", _HOST, "--port", port),
            *("--offline", "--no-webui", "--threads", threads or cores(), *arguments),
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

    def call(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        with closing(HTTPConnection(self.address)) as connection:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, json.load(response)

    def close(self) -> None:
        if self._process.poll() is None:  # The log of a server that died is worth keeping.
            self._log.unlink()
        self._process.kill()
        self._process.wait()

    def _wait_until_loaded(self) -> None:
        while self._process.poll() is None:
            with suppress(ConnectionError):
                if self.call("GET", "/health")[0] == 200:
                    return
            time.sleep(0.2)
        sys.exit(f"llama-server stopped while loading. Its messages are in {self._log}.")


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return int(listener.getsockname()[1])
