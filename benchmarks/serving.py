"""`structgen serve` beside `Extractor.map`, and under a flood: python -m benchmarks.serving DATA

The server is the real command, in a process of its own. Its clients share the cores with it.
"""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import psutil

from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import WARM_UP, Task, load_task, positive, task_parser
from benchmarks.timing import Timing, Work, in_fresh_process, time_structgen

LEAST_SHARE = 0.85  # of the throughput of `Extractor.map`
MOST_MEMORY = 1.1  # under a flood, times that with a full queue
FLOOD = 10  # times as many requests as there are places


class Answer(NamedTuple):
    status: int
    text: str
    seconds: float


class Served:
    def __init__(self, port: int, pid: int) -> None:
        self._port = port
        self.process = psutil.Process(pid)

    async def call(self, path: str, body: Any = None) -> Answer:
        data, start = b"" if body is None else json.dumps(body).encode(), time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        head = f"{'POST' if data else 'GET'} {path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n"
        writer.write(head.encode() + data)
        head, _, text = (await reader.read()).decode().partition("\r\n\r\n")
        writer.close()
        status = int(head.split()[1])
        if status == 429 and "retry-after:" not in head.lower():
            raise SystemExit("A 429 came without Retry-After.")
        return Answer(status, text, time.perf_counter() - start)

    def extract(self, schema: Any, texts: Sequence[str], clients: int) -> list[Answer]:
        """Each client sends the next text as soon as it has an answer."""

        async def all_of_them() -> list[Answer]:
            free = asyncio.Semaphore(clients)

            async def one(text: str) -> Answer:
                async with free:
                    return await self.call("/v1/extract", {"text": text, "schema": schema})

            return await asyncio.gather(*map(one, texts))

        return asyncio.run(all_of_them())

    def places(self) -> int:
        text = asyncio.run(self.call("/metrics")).text
        return int(re.findall(r"^structgen_request_places (\d+)", text, re.M)[0])


@contextmanager
def served(model: str, dtype: str, queue: int) -> Iterator[Served]:
    options = ["--model", model, "--device", "cpu", "--dtype", dtype, "--max-queue", str(queue)]
    command = [sys.executable, "-m", "structgen", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = []
            for line in process.stderr or ():
                if port := re.search(r"^Serving .*:(\d+)$", line):
                    break
                said.append(line)
            else:
                raise SystemExit("".join(said))
            threading.Thread(target=list, args=[process.stderr], daemon=True).start()
            server = Served(int(port[1]), process.pid)
            server.extract(WARM_UP.schema, [row.text for row in WARM_UP.rows], len(WARM_UP.rows))
            yield server
        finally:
            process.terminate()


def time_clients(server: Served, work: Work, clients: int) -> Timing:
    start = time.perf_counter()
    answers = server.extract(work.schema, work.batch, clients)
    seconds = time.perf_counter() - start
    if lost := [answer.status for answer in answers if answer.status != 200]:
        raise SystemExit(f"Requests were lost, with the statuses {lost}.")
    return Timing(seconds, [json.loads(answer.text)["value"] for answer in answers])


def flood(server: Served, task: Task, count: int) -> tuple[list[Answer], int]:
    """`count` requests at once, and the server's peak memory meanwhile."""
    texts = [f"{task.rows[n % len(task.rows)].text} ({n})" for n in range(count)]
    sizes, done = [server.process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            sizes.append(server.process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return server.extract(task.schema, texts, count), max(sizes)
    finally:
        done.set()


def main() -> int:
    parser = task_parser(__doc__)
    parser.set_defaults(tasks=["e2e_restaurants"])
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--rows", type=positive, default=96)
    parser.add_argument("--clients", type=positive, default=32)
    parser.add_argument("--rounds", type=positive, default=3, help="of both, in turn")
    parser.add_argument("--queue", type=positive, default=32, help="the server's --max-queue")
    options = parser.parse_args()
    tasks = [load_task(options.data, name) for name in options.tasks]
    print(f"{options.model} on {cores()} cores of {processor()}\n")

    rows, medians = [], []
    for task in tasks:
        work, shares = Work(task.schema, [row.text for row in task.rows[: options.rows]]), []
        for _ in range(options.rounds):
            progress(f"{task.name}: Extractor.map, then {options.clients} clients")
            (run,) = in_fresh_process(time_structgen, options.model, options.dtype, [work])
            with served(options.model, options.dtype, options.queue) as server:
                ours = time_clients(server, work, options.clients)
            shares.append(run.batch.seconds / ours.seconds)
            rates = [f"{len(work.batch) / each.seconds:.2f}" for each in (run.batch, ours)]
            same = sum(a == b for a, b in zip(run.batch.values, ours.values, strict=True))
            rows.append([task.name, *rates, f"{shares[-1]:.0%}", f"{same} of {len(work.batch)}"])
        medians.append(statistics.median(shares))
    print(table(["Task", "map, a second", "Served, a second", "Share", "Same value"], rows), "\n")

    rows, peaks, is_orderly = [], [], True
    with served(options.model, options.dtype, options.queue) as server:
        places = server.places()
        for count in (places, places, *[FLOOD * places] * options.rounds):
            progress(f"{count} requests at once")
            answers, peak = flood(server, tasks[0], count)
            statuses = Counter(answer.status for answer in answers)
            is_orderly &= statuses[200] >= places and statuses.keys() <= {200, 429}
            is_orderly &= (statuses[429] > 0) == (count > places)
            slowest = max((each.seconds for each in answers if each.status == 429), default=0)
            peaks.append(peak)
            cells = [count, statuses[200], statuses[429], f"{slowest:.2f} s", f"{peak / 1e6:,.0f}"]
            rows.append(list(map(str, cells)))
    print(table(["At once", "200", "429", "Slowest 429", "Peak MB"], rows), "\n")

    growth = max(peaks[2:]) / max(peaks[:2])
    print(f"Median share: {min(medians):.0%} (at least {LEAST_SHARE:.0%}).")
    print(f"Memory under the flood: {growth:.3f}x (at most {MOST_MEMORY}x).")
    return int(not (is_orderly and min(medians) >= LEAST_SHARE and growth <= MOST_MEMORY))


if __name__ == "__main__":
    sys.exit(main())
