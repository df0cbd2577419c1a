"""llama-server with Q8_0 weights, its slots and its prompt cache, on the loopback address."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from benchmarks.peers import install
from benchmarks.peers.peer import Job
from benchmarks.peers.server_process import ServerProcess

INDENT = 2  # Its grammar allows line breaks, and models use them.

_TOKENS_PER_SLOT = 4096


class LlamaServer:
    def __init__(self, model: str, slots: int, *, polite: bool = False) -> None:
        self._slots = slots
        sizes = ("--parallel", slots, "--ctx-size", slots * _TOKENS_PER_SLOT)
        self._server = ServerProcess(
            install.llama_server(), install.gguf(model), sizes, polite=polite
        )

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
        self._server.close()

    def _reply(self, text: str) -> str:
        schema = {"name": "answer", "schema": self._job.schema, "strict": True}
        status, body = self._server.call(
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
