"""Does this checkout write the same records as a released commit, and as fast?

Both run `structgen extract` in processes of their own, in turns. It fails if a byte differs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import cores, processor, progress, table
from benchmarks.tasks import TASKS, Task, load_task, positive, task_parser

ROOT = Path(__file__).resolve().parent.parent


def unpack(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit, "structgen"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def extract(package: Path, folder: Path, model: str) -> tuple[bytes, float]:
    """The records and the seconds, loading the model included."""
    command = [sys.executable, "-m", "structgen", "extract", "rows.jsonl", "-s", "schema.json"]
    environment = os.environ | {"PYTHONPATH": str(package)}
    start = time.perf_counter()
    ran = subprocess.run([*command, "-m", model], cwd=folder, env=environment, capture_output=True)
    if ran.returncode > 1 or not ran.stdout:
        sys.exit(f"{package} could not extract: {ran.stderr.decode()}")
    return ran.stdout, time.perf_counter() - start


def write_input(task: Task, split: str, count: int, folder: Path) -> None:
    rows = ({"id": row.id, "text": row.text} for row in task.split(split, count))
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "schema.json").write_text(json.dumps(task.schema))


def main() -> None:
    parser = task_parser(__doc__)
    parser.add_argument("--commit", required=True)
    parser.add_argument("--rows", type=positive, default=32)
    parser.add_argument("--rounds", type=positive, default=2)
    parser.set_defaults(tasks=TASKS[:3])
    options = parser.parse_args()

    lines, all_same = [], True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        packages = [unpack(options.commit, folder / "released"), ROOT]
        for task in (load_task(options.data, each) for each in options.tasks):
            write_input(task, options.split, options.rows, folder)
            outputs, seconds = set(), {package: [] for package in packages}
            for turn in range(options.rounds):
                for package in packages[:: -1 if turn % 2 else 1]:
                    progress(f"{task.name}, round {turn + 1}: {package}")
                    records, taken = extract(package, folder, options.model)
                    outputs.add(records)
                    seconds[package].append(taken)
            all_same &= len(outputs) == 1
            then, now = seconds.values()
            times = (", ".join(f"{each:.1f}" for each in side) for side in (then, now))
            ratio = f"{min(now) / min(then):.2f}"
            lines.append((task.name, "the same" if len(outputs) == 1 else "DIFFER", *times, ratio))
    print(f"{options.rows} rows on {options.model}; {cores()} cores of {processor()}.\n")
    print(table(("Task", "Records", f"Seconds, {options.commit}", "Seconds, now", "Ratio"), lines))
    sys.exit(not all_same)


if __name__ == "__main__":
    main()
