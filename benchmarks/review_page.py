"""How quickly the review page answers in Chromium: `python -m benchmarks.review_page`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.report import cores, processor, table
from structgen.review.page.writing import Entry, review_page
from structgen.schemas.schema import Schema
from tests.support.browser import browsing, chromium, close_chromium
from tests.support.reviewing import CONFIRM, NEXT, PERSON, entry

RECORDS = 5000
REPEATS = 9
LINE = "The committee met again, and nothing was decided before the evening. 😀\n"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def entries(count: int, size: int) -> list[Entry]:
    rng = random.Random(0)
    filler = LINE * (size // len(LINE))
    return [entry(n, f"{filler}Ada is 36, says row {n}.", sure=rng.random()) for n in range(count)]


def measure(listed: list[Entry], path: Path) -> list[str]:
    began = time.perf_counter()
    path.write_text(review_page(listed, Schema(PERSON), "results.jsonl"), encoding="utf-8")
    writing = time.perf_counter() - began
    with browsing() as profile:
        page = profile.new_page()

        def timed(act) -> str:
            times = []
            for turn in range(REPEATS):
                start = time.perf_counter()
                act(turn)
                page.evaluate(PAINTED)
                times.append(time.perf_counter() - start)
            return f"{statistics.median(times) * 1000:.0f} ms"

        return [
            f"{path.stat().st_size / 1e6:.1f} MB",
            f"{writing:.1f} s",
            timed(lambda _: page.goto(path.as_uri())),
            timed(lambda _: page.keyboard.press(NEXT)),
            timed(lambda _: page.keyboard.press(CONFIRM)),
            timed(lambda turn: page.fill("#search", f"row {turn}")),
            timed(lambda _: download_workbook(page)),
        ]


def download_workbook(page) -> None:
    page.click("#table")
    with page.expect_download():
        page.click("#table-xlsx")


def main() -> None:
    cases = {
        f"{RECORDS:,} records of 1 KB": entries(RECORDS, 1000),
        "20 records of 1 MB": entries(20, 1_000_000),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        rows = [[name, *measure(listed, path)] for name, listed in cases.items()]
    print(f"Chromium {chromium().version}, {cores()} cores of {processor()}\n")
    print(
        table(
            ["Page", "Size", "Write", "Open", "Next record", "Confirm", "Search", "Workbook"], rows
        )
    )
    close_chromium()


if __name__ == "__main__":
    main()
