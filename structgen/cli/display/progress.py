"""Progress on stderr: a bar on a terminal; elsewhere a line now and then, and none if quick."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from structgen.cli import exits
from structgen.cli.display.messages import console, printable, say

T = TypeVar("T")

FIRST_LINE_SECONDS = 10.0
LONGEST_SILENCE_SECONDS = 60.0


@contextmanager
def loading(name: str) -> Iterator[None]:
    """While a model loads. On a terminal, the hub draws the bars of a download itself."""

    def line(seconds: float) -> str:
        size = sum(_downloads().values())
        fetched = f", {size / 1e6:,.0f} MB downloaded" if size else ""
        return f"Loading {name} ... {duration(seconds)}{fetched}"

    with _exit_on_interrupt():
        if _on_terminal():
            say(f"Loading {name} ...")
            yield
        else:
            with _lines(line):
                yield


@contextmanager
def working(what: str) -> Iterator[None]:
    """For a step that is over at once, unless the job is large."""
    with _lines(lambda seconds: f"{what} ... {duration(seconds)}"):
        yield


@contextmanager
def tracking(
    items: Iterable[T], total: int | None, *, before: int = 0, prints: bool = True
) -> Iterator[Iterator[T]]:
    """Count documents as `items` gives them, after the `before` that an earlier run did.

    With `prints`, the loop's body is free to write to the terminal.
    """
    done = before

    def line(seconds: float) -> str:
        rate = (done - before) / seconds if seconds else 0.0
        parts = [f"{done:,} of {total:,} done" if total else f"{done:,} done"]
        parts.append(f"in {duration(seconds)}" + (f", {rate:,.2f} a second" if rate else ""))
        left = f", {duration(max(total - done, 0) / rate)} left" if total and rate else ""
        return " ".join(parts) + left

    with _bar(line, lambda: done, total, prints) if _on_terminal() else _lines(line) as aside:

        def counted() -> Iterator[T]:
            nonlocal done
            for item in items:
                done += 1
                aside(True)
                yield item
                aside(False)

        yield counted()


@contextmanager
def stages() -> Iterator[Callable[[str, float], None]]:
    """For work in stages. Gives a function that takes a stage's name and the share that is done."""
    stage, percent = "Starting", 0

    def line(seconds: float) -> str:
        return f"{printable(stage)} ... {percent}%, {duration(seconds)} in all"

    def tell(name: str, share: float) -> None:
        nonlocal stage, percent
        stage, percent = name, int(100 * share)

    with _bar(line, lambda: percent, 100, prints=False) if _on_terminal() else _lines(line):
        yield tell


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _downloads() -> dict[str, int]:
    """The files that the hub is fetching for this process, and their sizes so far."""
    import psutil

    with suppress(psutil.Error, OSError):
        paths = [file.path for file in psutil.Process().open_files()]
        return {path: os.path.getsize(path) for path in paths if path.endswith(".incomplete")}
    return {}


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def _bar(
    line: Callable[[float], str], done: Callable[[], int], total: int | None, prints: bool
) -> Iterator[Callable[[bool], None]]:
    """Gives a switch that takes the bar off the screen and puts it back."""
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table

    start = time.monotonic()

    def draw() -> Table:
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(total if total != 1 else None, done(), width=24)
        row.add_row(bar, line(time.monotonic() - start))
        return row

    live = Live(
        console=console(stderr=True), get_renderable=draw, transient=True, redirect_stdout=False
    )
    shares_screen = prints and sys.__stdout__ is not None and sys.__stdout__.isatty()

    def aside(hidden: bool) -> None:
        if shares_screen:
            live.stop() if hidden else live.start(refresh=True)

    with live:
        yield aside


@contextmanager
def _lines(line: Callable[[float], str]) -> Iterator[Callable[[bool], None]]:
    start, over = time.monotonic(), threading.Event()

    def report() -> None:
        pause = FIRST_LINE_SECONDS
        while not over.wait(pause):
            say(line(time.monotonic() - start))
            pause = min(1.5 * pause, LONGEST_SILENCE_SECONDS)

    thread = threading.Thread(target=report, name="structgen progress", daemon=True)
    thread.start()
    try:
        yield lambda hidden: None
    finally:
        over.set()
        thread.join()


@contextmanager
def _exit_on_interrupt() -> Iterator[None]:
    """Imports of native code swallow a KeyboardInterrupt, or turn it into a crash."""
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _abandon_loading)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _abandon_loading(*_: object) -> None:
    try:
        for path in _downloads():
            os.unlink(path)  # the hub never resumes one, and it may be gigabytes
    finally:
        os._exit(exits.INTERRUPTED)
