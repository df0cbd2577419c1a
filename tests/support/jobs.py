"""Jobs whose answers depend on the document alone, and processes that die in the middle of one."""

import io
import json
import multiprocessing
import os
import re
import resource
import signal
import sys
from functools import cache

import numpy as np

from structgen import engines
from structgen.cli.app import run
from structgen.testing.pretend import pretend, small_tokenizer

FORMATS = ["json", "jsonl", "csv", "parquet"]
NAMES = ["Ada", "Zoë", "=Bo", 'Li, "Lee"', "Two\nlines", "Kai"]


def rows(count):
    """Each text holds its own answer. The third row is unreadable."""
    people = ({"name": NAMES[n % len(NAMES)], "age": n - 1} for n in range(count))
    texts = (f"Say {json.dumps(person, ensure_ascii=False)}" for person in people)
    lines = [json.dumps({"id": f"{n:03}", "text": text}) + "\n" for n, text in enumerate(texts)]
    lines[2] = '{"id": \n'
    return "".join(lines).encode()


def echo(asked=None):
    """An engine that says the JSON in each document, and adds it to the set `asked`."""
    vocabulary = small_tokenizer().vocabulary

    def logits(request, prompt, output):
        answer = re.search("{.*}", request.prompt[-1]["content"])[0]
        if asked is not None:
            asked.add(answer)
        rest = answer.encode().removeprefix(vocabulary.decode(output).lstrip())
        scores = np.zeros(vocabulary.size)
        scores[vocabulary.encode(rest[:1])[:1] or list(vocabulary.eos)] = 12
        scores[vocabulary.encode(rest[:8])[:1]] = 24
        return scores

    return pretend(logits)


@cache
def _processes():
    """Forks of one process that has done the imports, as each would take a second over them."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "pytest",
            "pandas",
            "pyarrow.parquet",
            "structgen.cli.app",
            "structgen.filters.llguidance.parser",
            "structgen.schemas.json_schema",
            "structgen.testing",
            "tokenizers",
        ]
    )
    return context


def start(*arguments, **mishaps):
    process = _processes().Process(target=_job, args=(arguments,), kwargs=mishaps, daemon=True)
    process.start()
    return process


def exit_code(*arguments, **mishaps):
    """Run a command in a process of its own. Its stderr goes to stderr.txt."""
    process = start(*arguments, **mishaps)
    process.join()
    return process.exitcode


def _job(arguments, kill_at=None, room=None, survives=True, loading=None):
    """It is killed before its `kill_at`-th change to a file, or no file can grow past `room`."""
    signal.alarm(90)
    sys.stderr = open("stderr.txt", "w")  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), 2)

    def load(*_, **__):
        if loading is not None:
            loading.send("loading")
            loading.recv()
        return echo()

    def counted(function):
        def call(*given):
            nonlocal kill_at
            kill_at -= 1
            if kill_at < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*given)

        return call

    class File(io.FileIO):
        write, truncate = counted(io.FileIO.write), counted(io.FileIO.truncate)

    engines.load = load
    if room is not None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN if survives else signal.SIG_DFL)
    if kill_at is not None:
        io.FileIO = File
        os.fsync, os.replace, os.unlink = map(counted, (os.fsync, os.replace, os.unlink))
    sys.exit(run(arguments))
