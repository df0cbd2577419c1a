"""`structgen chat`: a conversation, typed or piped in."""

import math
import time
from contextlib import closing
from typing import Annotated

from typer import Option

from structgen.cli import exits
from structgen.cli.display.keyboard import END, EXIT, Keyboard
from structgen.cli.display.messages import prints_to_stderr, say
from structgen.cli.display.screen import Screen, is_terminal
from structgen.cli.options.generation import FilterOptions, SamplingOptions, TextOptions, combine
from structgen.cli.options.model import ModelOptions
from structgen.engines.chat import GAP, Capability, Chat, check_capability
from structgen.errors import ContextError, InputError, ModelError, Unavailable
from structgen.jobs import output
from structgen.schemas.schema import InvalidValue

_TWICE_SECONDS = 1.0


def chat(
    filters: FilterOptions,
    text: TextOptions,
    sampling: SamplingOptions,
    model: ModelOptions,
    system: Annotated[str | None, Option(metavar="TEXT", help="The system message.")] = None,
    capability: Annotated[
        Capability,
        Option(help=f"Only chat has a history; infilling writes what belongs at {GAP}."),
    ] = "chat",
    multiline: Annotated[
        bool, Option("--multiline", help="For code: !! sends, and blank lines are kept.")
    ] = False,
) -> int:
    """Talk to a model.

    A blank line sends, `end` starts a new session, `exit` or Ctrl-D leaves, and Ctrl-C stops a
    reply. Messages can be piped in too: replies go to stdout, and all else to stderr.
    """
    check_capability(capability, system)
    with output.sending() as send:
        session = _Session(Keyboard(multiline), Screen(send, is_terminal()))
        with prints_to_stderr():
            options = combine(filters, text, sampling)
            conversation = Chat(model.load(), system, capability, options, session.warn)
        return session.run(conversation)


class _Session:
    def __init__(self, keyboard: Keyboard, screen: Screen) -> None:
        self._keyboard = keyboard
        self._screen = screen
        self._failed = False
        self._stopped_at = -math.inf

    def run(self, conversation: Chat) -> int:
        keyboard = self._keyboard
        keyboard.show(f"{keyboard.hint}\n")
        while True:
            try:
                message = keyboard.message()
                if message == EXIT:
                    # A person at the keyboard has seen each error. A script has only the exit code.
                    return exits.INCOMPLETE if self._failed and not keyboard.terminal else exits.OK
                if message == END:
                    conversation.reset()
                    say("New session.")
                else:
                    self._reply(conversation, message)
            except ContextError as error:
                fix = f"The session is as it was, and `{END}` starts a new one."
                self.warn(f"This turn would overflow the context. {error} {fix}")
            except InvalidValue as error:
                self._fail(f"The schema refused the reply, so this turn is not kept: {error}")
            except (InputError, ModelError) as error:
                if isinstance(error, Unavailable) and not keyboard.terminal:
                    raise  # a person at the keyboard can restart the server and keep the session
                self._fail(str(error))
            except KeyboardInterrupt:
                if not keyboard.terminal:
                    raise
                keyboard.show(f"\n{keyboard.hint}\n")

    def warn(self, message: str) -> None:
        self._screen.end_line()
        say(f"Warning: {message}")

    def _fail(self, message: str) -> None:
        self._failed = True
        say(f"Error: {message}")

    def _reply(self, conversation: Chat, message: str) -> None:
        try:
            with prints_to_stderr(), closing(conversation.stream(message)) as pieces:
                self._screen.write(next(pieces, "\n"))  # an empty reply is a line too
                for piece in pieces:
                    self._screen.write(piece)
        except KeyboardInterrupt:
            self._screen.end_line()
            # A long script would otherwise take one Ctrl-C for each of its messages.
            before, self._stopped_at = self._stopped_at, time.monotonic()
            if not self._keyboard.terminal and self._stopped_at - before < _TWICE_SECONDS:
                raise
            say("Stopped.")
        finally:
            self._screen.end_line()
        self._keyboard.show("\n")
