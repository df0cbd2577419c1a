"""Loads what trials need once, then forks a child for each. Its stdin is a socket to the server."""

from __future__ import annotations

import gc
import json
import os
import pickle
import signal
import socket
import sys
from typing import NoReturn

from structgen.errors import StructgenError
from structgen.filters.vocabulary import Vocabulary
from structgen.serving.http.trials.rehearsal import Rehearsal

_NICE = 5  # a lower priority than the model's, yet high enough to refuse promptly


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # requests in flight still need it
    pieces, eos = pickle.load(sys.stdin.buffer)
    rehearsal = Rehearsal(Vocabulary.of_pieces(pieces, lambda _: [], eos))
    rehearsal.warm_up()
    gc.freeze()
    control = socket.socket(fileno=sys.stdin.fileno())
    control.sendall(b".")
    while channels := socket.recv_fds(control, 1, 1)[1]:
        control.sendall(b".")
        with socket.socket(fileno=channels[0]) as channel:
            if os.fork() == 0:
                control.close()
                _try(rehearsal, channel)


def _try(rehearsal: Rehearsal, channel: socket.socket) -> NoReturn:
    try:
        os.nice(_NICE)
        seconds, step, *arguments = json.loads(channel.makefile("rb").readline())
        signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal kills, even in native code
        objection = None
        try:
            getattr(rehearsal, step)(*arguments)
        except StructgenError as error:
            objection = str(error)
        except BaseException as error:  # a panic in Rust is no `Exception`
            objection = f"The schema cannot be used: it causes {type(error).__name__}. Simplify it."
        channel.sendall(json.dumps(objection).encode() + b"\n")
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
