import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from tests.support.speaking import FIM, last_turn, speaking

LONG = "On and on it goes. " * 30
PROGRAM = r"""
import structgen.cli, structgen.engines
from tests.support.speaking import last_turn, speaking
def answer(prompt):
    text, turns = last_turn(prompt), prompt.count("<|start|>user")
    special = {"talk": "Bla bla. " * 9000, "trick": "a\x1b]0;title\x07b"}
    return special.get(text, f"{turns}: {text[:20].upper()} ({len(text)})")
structgen.engines.load = lambda *_, **__: speaking(answer, pause=0.002)
structgen.cli.main()
"""


def counting(prompt):
    return f"{prompt.count('<|start|>user')}: {last_turn(prompt)!r}"


@pytest.mark.parametrize(
    ("arguments", "typed", "replies"),
    [
        ([], "", []),
        ([], "a\nb\n\n\n\nzoë", [r"1: 'a\nb'", "2: 'zoë'"]),
        ([], "\ufeffa\r\n\r\nb\r\n", ["1: 'a'", "2: 'b'"]),
        ([], "a\n\nend\nb\n\nend\n\nc\n\nexit\nd\n\n", ["1: 'a'", "1: 'b'", "1: 'c'"]),
        ([], "the\nend\nexit\n\n", [r"1: 'the\nend\nexit'"]),
        (
            ["--multiline"],
            "  if a:\n\n\tb!!\n!!\nend\n!!\nc\n!!\n",
            [r"1: '  if a:\n\n\tb!!'", "1: 'c'"],
        ),
    ],
)
def test_piped_messages(cli, arguments, typed, replies):
    ran = cli("chat", *arguments, stdin=typed.encode(), engine=speaking(counting))
    assert (ran.code, ran.out.splitlines()) == (0, replies)
    assert set(ran.err.splitlines()) <= {"New session."}


def test_a_new_session_keeps_the_system_message(cli):
    cli("chat", "--system", "S", stdin=b"a\n\nend\nb\n", engine=(engine := speaking()))
    assert [message["content"] for message in engine.requests[1].prompt] == ["S", "b"]


def test_each_overflow_is_a_warning_and_the_session_goes_on(cli):
    typed = f"a\n\n{LONG}\n\n{LONG}\n\nb\n\n".encode()
    ran = cli("chat", stdin=typed, engine=speaking(counting, context_length=100))
    assert (ran.code, ran.out) == (0, "1: 'a'\n2: 'b'\n")
    assert ran.err.count("Warning: This turn would overflow") == 2


def test_each_reply_under_a_schema_is_a_valid_line(cli):
    says = ['{"name": "Ada", "age": 36}', json.dumps({"name": LONG, "age": 1}), "No JSON today."]
    ran = cli("chat", "-s", "person.json", "--max-tokens", 30, stdin=b"a\n\nb\n\nc", says=says)
    assert [list(value) for value in ran.records] == [["name", "age"]] * 3
    assert "Warning: The reply was closed early" in ran.err


def test_a_bad_turn_costs_only_itself(cli):
    typed = b"no gap\n\n\xff <FILL>\n\nf(<FILL>)\n\n"
    ran = cli("chat", "--capability", "infilling", stdin=typed, engine=speaking("x", controls=FIM))
    assert (ran.code, ran.out, ran.err.count("Error: ")) == (1, "x\n", 2)


@pytest.mark.parametrize(
    ("arguments", "loads", "words"),
    [
        ("--capability poetry", 0, "infilling"),
        ("--capability python --system S", 0, "no system message"),
        ("--schema Hreo", 0, "Hero"),
        ("--top-k -1", 0, "--top-k is -1"),
        ("--capability infilling", 1, "no infilling tokens"),
        ("--schema Hero --max-tokens 2", 1, "at least"),
    ],
)
def test_refusal(cli, arguments, loads, words):
    ran = cli("chat", *arguments.split(), stdin=b"Hi\n\n")
    assert (ran.code, ran.out, len(ran.loads), ran.err.count("\n")) == (2, "", loads, 1)
    assert words in ran.err


class Terminal:
    def __init__(self, keyboard, process):
        self.keyboard, self.process, self.unread = keyboard, process, b""

    def until(self, words):
        """What was shown up to and with `words`."""
        while words not in self.unread:
            assert select.select([self.keyboard], [], [], 60)[0], self.unread
            self.unread += os.read(self.keyboard, 65536)
        before, _, self.unread = self.unread.partition(words)
        return before + words

    def type(self, keys, after=b">>> "):
        self.until(after)
        # Python's line editor notices a signal only once it waits for a key.
        while psutil.Process(self.process.pid).status() == psutil.STATUS_RUNNING:
            time.sleep(0.01)
        os.write(self.keyboard, keys)


@contextmanager
def started(**streams):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.alarm(120)
        if os.isatty(0):
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, "chat", "--max-tokens", "99999"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"TERM": "dumb"},
        start_new_session=True,
        preexec_fn=prepare,
        bufsize=0,
        **streams,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_a_terminal(**streams):
    keyboard, terminal = os.openpty()
    try:
        with started(**dict.fromkeys(("stdin", "stdout", "stderr"), terminal) | streams) as process:
            yield Terminal(keyboard, process)
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_ctrl_c_stops_a_reply_or_clears_the_prompt_and_ctrl_d_leaves():
    with on_a_terminal() as terminal:
        terminal.type(b"talk\n\n")
        terminal.type(b"\x03", after=b"Bla bla. Bla")
        terminal.until(b"Stopped.")
        terminal.type(b"never mind\n")
        terminal.type(b"\x03", after=b"... ")
        terminal.type(b"hi\n\n")
        terminal.until(b"2: HI (2)\r\n")
        terminal.type(b"trick\n\n")
        assert b"\x1b" not in terminal.until(rb"a\x1b]0;title\x07b")
        terminal.type(b"unsent\n")
        terminal.type(b"\x04", after=b"... ")
        assert terminal.process.wait() == 0
        assert terminal.until(b"\n").strip() == b""


def test_typed_messages_with_stdout_in_a_pipe_give_only_replies_there():
    with on_a_terminal(stdout=subprocess.PIPE) as terminal:
        terminal.type(b"oops\x03")
        terminal.type(b"hi\n\n")
        terminal.type(b"exit\n")
        assert (terminal.process.stdout.read(), terminal.process.wait()) == (b"1: HI (2)\n", 0)


def test_in_a_pipe_ctrl_c_stops_a_reply_and_otherwise_leaves():
    with started(**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)) as process:
        process.stdin.write(b"talk\n\n")
        assert process.stdout.read(1) == b"B"
        process.send_signal(signal.SIGINT)
        assert process.stderr.readline() == b"Stopped.\n"
        process.stdin.write(b"hi\n\nend\n")
        process.stdout.readline()
        assert process.stdout.readline() == b"2: HI (2)\n"
        assert process.stderr.readline() == b"New session.\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
