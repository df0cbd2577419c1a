"""What only a process of its own can show: imports, signals, pipes and the locale."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version
from subprocess import PIPE

import pytest

EXTRACT = ["extract", "--schema", "person.json"]
ROW = b'{"text": "Zo\\u00eb is 36."}\n'
SCRIPTED = """
import structgen, structgen.cli, structgen.testing
says = ['{"name": "Zo\\\\u00eb", "age": 36}']
structgen.engines.load = lambda *_, **__: structgen.testing.scripted(says)
structgen.cli.main()
"""
STUCK_LOADING = """
import os, time, structgen.cli, structgen.engines
def load(*_, **__):
    try:
        with open("weights.incomplete", "wb"):
            os.write(1, b"loading\\n")
            for _ in range(6000):
                time.sleep(0.01)
    except KeyboardInterrupt:  # as some imports do
        raise ImportError("half imported")
structgen.engines.load = load
structgen.cli.main()
"""


@contextmanager
def started(program, *arguments, **variables):
    with subprocess.Popen(
        [sys.executable, "-c", program, *EXTRACT, *arguments],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        bufsize=0,
        env=os.environ | variables,
        preexec_fn=lambda: (signal.signal(signal.SIGINT, signal.SIG_DFL), signal.alarm(90)),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "code", "words", "unwanted"),
    [
        (["--help"], 0, "extract", {"torch", "transformers", "pydantic", "rich"}),
        (["--version"], 0, f"structgen {version('structgen')}", {"torch"}),
        (["schema", "Hero"], 0, "secret_identity", {"torch", "transformers"}),
        ([*EXTRACT, "ada.txt", "--model", "./missing"], 2, "not found", {"torch", "transformers"}),
        ([*EXTRACT, "ada.txt", "--dtype", "int3"], 2, "bfloat16", {"torch", "transformers"}),
    ],
)
def test_nothing_heavy_is_imported_without_a_model(folder, arguments, code, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "structgen", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=90)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, imported & unwanted) == (code, set())
    assert "typer" in imported
    assert words in ran.stdout + ran.stderr


def test_each_row_of_a_slow_pipe_is_answered_and_ctrl_c_is_quiet(folder):
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    with started(SCRIPTED, **plain) as process:
        for number in (1, 2):
            process.stdin.write(ROW)
            line = process.stdout.readline()
            assert json.loads(line)["id"] == number
            assert "Zoë".encode() in line
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")


def test_ctrl_c_while_loading_is_quiet(folder):
    with started(STUCK_LOADING, "ada.txt") as process:
        assert process.stdout.readline() == b"loading\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert not (folder / "weights.incomplete").exists()


def test_a_closed_pipe_is_quiet(folder):
    with started(SCRIPTED) as process:
        process.stdin.write(ROW)
        assert json.loads(process.stdout.readline())["status"] == "ok"
        process.stdout.close()
        process.stdin.write(ROW)
        assert (process.wait(), process.stderr.read()) == (141, b"")
