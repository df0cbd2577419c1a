"""`structgen generate`: one prompt in and its text out, or a file of them and a record each."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from structgen.batching.stalling import Stalling
from structgen.cli import exits
from structgen.cli.display.messages import count, prints_to_stderr, say
from structgen.cli.display.progress import duration, tracking
from structgen.cli.display.screen import Screen, is_terminal
from structgen.cli.options.generation import FilterOptions, SamplingOptions, TextOptions, combine
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.prompts import PromptFile, one_prompt
from structgen.cli.options.sections import section
from structgen.documents import Document
from structgen.documents.formats.table import format_named
from structgen.documents.io.files import STDIN
from structgen.documents.options import ReadOptions
from structgen.documents.writers import WRITERS
from structgen.documents.writers.json import Record, Writer
from structgen.engines.chat import GAP, Capability, Framing, check_capability, check_text
from structgen.errors import OptionError
from structgen.jobs import output
from structgen.jobs.completions import Completer

_rows = section("A file of prompts")
_output = section("Output")


@dataclass(frozen=True)
class PromptOptions:
    prompt: Annotated[
        str | None, Argument(metavar="PROMPT", help="The text; `-` or none for stdin.")
    ] = None
    system: Annotated[
        str | None, Option(metavar="TEXT", help="A system message. It implies --chat.")
    ] = None
    chat: Annotated[
        bool, Option("--chat", help="Send each prompt through the model's chat template.")
    ] = False
    capability: Annotated[
        Capability | None,
        Option(help=f"infilling writes what belongs at {GAP}.  [default: completion]"),
    ] = None
    file: Annotated[
        str | None,
        _rows("--file", "-f", metavar="FILE", help="One a line, or one a row; `-` for stdin."),
    ] = None
    input_format: Annotated[
        str | None, _rows(metavar="NAME", help="[default: by name or first line]")
    ] = None
    encoding: Annotated[
        str | None, _rows(metavar="NAME", help="[default: UTF-8, UTF-16 or Windows-1252]")
    ] = None
    text_field: Annotated[
        str | None, _rows(metavar="NAME", help="A row's prompt.  [default: prompt, else text]")
    ] = None
    id_field: Annotated[str | None, _rows(metavar="NAME", help="A row's id.  [default: id]")] = None

    def __post_init__(self) -> None:
        if self.file is not None and self.prompt is not None:
            raise OptionError("There is a prompt and a --file of prompts. Give one of the two.")
        if self.file is None and (self.input_format or self.text_field or self.id_field):
            raise OptionError(
                "--input-format, --text-field and --id-field are for a file of prompts. Name it "
                "with --file, or use `--file -` for stdin."
            )
        if self.chat and self.mode != "chat":
            raise OptionError(f"--chat contradicts --capability {self.mode}. Give one of the two.")
        check_capability(self.mode, self.system)

    @property
    def mode(self) -> Capability:
        return self.capability or ("chat" if self.chat or self.system is not None else "completion")

    @property
    def files(self) -> list[str]:
        if self.file is not None:
            return [self.file]
        return [STDIN] if self.prompt in (None, STDIN) else []

    def open(self) -> Document | PromptFile:
        if self.file is not None:
            format = format_named(self.input_format)
            options = ReadOptions(format, self.encoding, self.text_field, self.id_field)
            return PromptFile(self.file, options)
        prompt = one_prompt(self.prompt, self.encoding)
        check_text(self.mode, prompt.text)
        return prompt


@dataclass(frozen=True)
class OutputOptions:
    path: Annotated[
        str,
        _output("--output", "-o", metavar="FILE", help="[default: stdout]", show_default=False),
    ] = output.STDOUT
    overwrite: Annotated[bool, _output("--overwrite", help="Replace an existing FILE.")] = False
    format: Annotated[
        str | None,
        _output(metavar="|".join(WRITERS), help="Write records.  [default: by FILE's extension]"),
    ] = None
    echo: Annotated[bool, _output("--echo", help="Put the prompt before its completion.")] = False
    stream: Annotated[
        bool | None,
        _output("--stream/--no-stream", help="Write text as it comes.  [default: on a terminal]"),
    ] = None


def generate(
    source: PromptOptions,
    filters: FilterOptions,
    text: TextOptions,
    sampling: SamplingOptions,
    to: OutputOptions,
    model: ModelOptions,
) -> int:
    """Complete a prompt, or a file of them.

    One prompt prints its text; a file prints one record a line, in input order. Exits with 1 if a
    result is truncated or failed, and with 2 if nothing could run.
    """
    chosen = output.choose_format(to.format, to.path)
    is_json = filters.schema_name is not None and not to.echo
    bare = source.file is None and (chosen is None or (chosen == "json" and is_json))
    if to.stream and not bare:
        raise OptionError("--stream is for the text of one prompt, not for records. Leave it out.")
    if to.echo and source.mode == "chat":
        raise OptionError("--echo needs a raw prompt, not a chat. Leave it out.")
    output.check_destination(to.path, [*source.files, *filters.files], to.overwrite)
    with output.sending(to.path, to.overwrite) as send:
        screen = Screen(send, is_terminal(to.path))
        with prints_to_stderr():
            options = combine(filters, text, sampling)
            prompts = source.open()
            engine, schema = model.load(is_for_job=source.file is not None), filters.schema
            framing = Framing(engine, source.system, source.mode, options)
            completer = Completer(engine, framing, schema, to.echo)
            if not (bare and isinstance(prompts, Document)):
                return _write_records(completer, prompts, WRITERS[chosen or "jsonl"](send))
            live = screen.terminal if to.stream is None else to.stream
            # A validator may yet refuse all that has been written.
            return _write_text(
                completer, prompts, screen, live and not (schema and schema.may_refuse)
            )


def _write_text(completer: Completer, prompt: Document, screen: Screen, live: bool) -> int:
    try:
        if live:
            record = completer.stream(prompt, screen.write)
        else:
            (record,) = completer.records([prompt])
            screen.write(record["text"] or "")
        if record["text"] == "":
            screen.write("\n")
    finally:
        screen.end_line()
    if record["status"] != "ok":
        say(f"{record['status'].capitalize()}: {record['error']}")
        return exits.INCOMPLETE
    if record["ending"] == "budget":
        say("The text was cut at its token budget. Raise --max-tokens for more.")
    return exits.OK


def _write_records(completer: Completer, prompts: Document | PromptFile, writer: Writer) -> int:
    start, cut = time.monotonic(), 0
    statuses = Counter(ok=0, truncated=0, failed=0)
    fault = ""
    with (
        closing(writer),
        closing(_records(completer, prompts)) as running,
        tracking(running, prompts.count if isinstance(prompts, PromptFile) else 1) as records,
    ):
        for record in records:
            writer.write(record)
            status = record["status"]
            statuses[status] += 1
            cut += status == "ok" and record["ending"] == "budget"
            if status != "ok" and not fault:
                fault = f" First {status}: {record['source']}: {record['error']}"
    line = f"{count(statuses.total(), 'prompt')} in {duration(time.monotonic() - start)}: "
    line += ", ".join(f"{number:,} {status}" for status, number in statuses.items() if number)
    say(line + (f"; {cut:,} cut at --max-tokens." if cut else ".") + fault)
    return exits.INCOMPLETE if fault else exits.OK


def _records(completer: Completer, prompts: Document | PromptFile) -> Generator[Record, None, None]:
    if isinstance(prompts, Document):
        return completer.records([prompts])
    return completer.records(Stalling(prompts) if prompts.may_stall else prompts)
