"""The `structgen` command. Each subcommand has a file of its own, and `app` lists them."""

import gc
import os
import sys
from typing import NoReturn

from structgen.cli import exits


def main() -> NoReturn:
    try:
        from structgen.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = exits.INTERRUPTED
    if code in (exits.INTERRUPTED, exits.PIPE_CLOSED):
        os._exit(code)  # records are flushed already, and a forward pass is not worth waiting for
    _flush(code)
    gc.freeze()  # or the last collection walks all of torch and transformers
    sys.exit(code)


def _flush(code: int) -> None:
    """Python would try a broken stream again as it exits, complain, and change the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError as error:
            if stream is sys.stdout and code == exits.OK:
                code = exits.PIPE_CLOSED if isinstance(error, BrokenPipeError) else exits.REFUSED
            os._exit(code)
