"""The host's work for a row, and the rate that it would allow on a GPU. It needs no GPU.

A real model's decisions are recorded once. They are then replayed through the real scheduler,
filters and extraction, on a back end that computes nothing and only waits as long as a pass is
assumed to take. The rate is a prediction from that assumption, not a measurement of a card.
Each replay has a process of its own, so that no cache has seen its rows.
"""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.playback import GPU_LIMITS, WARM_UP_ROWS, Pace, Run
from benchmarks.released import ROOT, unpack
from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import TASKS, load_task, positive, task_parser

BATCH_SIZES = (128, GPU_LIMITS["batch_size"])
HEADER = (
    *("Task", "Code", "Batch", "Host ms a row", "With the lock held", "Passes"),
    *("Predicted rows a second", "Against generate"),
)


def ask(package: Path, **order: Any) -> Any:
    """What `playback` gives with the structgen in `package`."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "outcome")
        subprocess.run(
            [sys.executable, "-P", ROOT / "benchmarks" / "playback.py"],
            input=pickle.dumps(order | {"file": file}),
            env=os.environ | {"PYTHONPATH": str(package)},
            check=True,
        )
        return pickle.loads(file.read_bytes())


def rate_of_generate(run: Run, pace: Pace, batch_size: int) -> float:
    """At the same pace, with no host work and no padding: whole prompts, then a pass a token."""
    tokens = batch_size * (run.prompt_tokens + run.answer_tokens)
    return batch_size / (run.answer_tokens * pace.launching + tokens * pace.a_token)


def figures(runs: list[Run], pace: Pace) -> list[str]:
    rows = len(runs[0].values) - WARM_UP_ROWS
    host, locked, passes, seconds = (
        statistics.median(getattr(run, name) for run in runs)
        for name in ("host_seconds", "locked_seconds", "passes", "seconds")
    )
    ratio = rows / seconds / rate_of_generate(runs[0], pace, max(BATCH_SIZES))
    times = (f"{1e3 * each / rows:.1f}" for each in (host, locked))
    return [*times, str(passes), f"{rows / seconds:.0f}", f"{ratio:.2f}x"]


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--commit", help="a release to replay too")
    parser.add_argument("--rows", type=positive, default=256)
    parser.add_argument("--dtype", default="auto", help="for the recording")
    parser.add_argument("--pass-ms", type=float, default=10, help="to launch a pass")
    parser.add_argument("--token-us", type=float, default=8, help="for each token in it")
    parser.set_defaults(tasks=TASKS[:1], split="tune")  # the other has too few rows for a batch
    options = parser.parse_args()
    pace, lines = Pace(options.pass_ms / 1e3, options.token_us / 1e6), []

    with tempfile.TemporaryDirectory() as folder:
        packages = {"now": ROOT}
        if options.commit:
            packages[options.commit] = unpack(options.commit, Path(folder, "released"))
        for task in (load_task(options.data, name) for name in options.tasks):
            texts = [row.text for row in task.split(options.split, WARM_UP_ROWS + options.rows)]
            work = dict(model=options.model, dtype=options.dtype, schema=task.schema, texts=texts)  # noqa: C408
            progress(f"Recording {task.name}")
            recorded = {code: ask(package, **work) for code, package in packages.items()}
            runs: dict[tuple[str, int], list[Run]] = {}
            for code, size in [(code, size) for code in packages for size in BATCH_SIZES] * 3:
                recording, values = recorded[code]
                replay = {"recording": recording, "pace": tuple(pace), "batch_size": size}
                run = Run(*ask(packages[code], **work, **replay))
                if run.values != values:
                    sys.exit(f"{task.name}, {code}: the answers differ from those without drafts.")
                runs.setdefault((code, size), []).append(run)
            lines += [[task.name, c, str(n), *figures(each, pace)] for (c, n), each in runs.items()]
    print(f"{options.rows} rows on {options.model}; {cores()} cores of {processor()}.\n")
    print(table(HEADER, lines))


if __name__ == "__main__":
    main()
