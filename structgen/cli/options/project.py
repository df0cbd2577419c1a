"""`structgen.toml` in the working folder holds the options that a user would otherwise repeat."""

import difflib
import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from typer import BadParameter, Option

from structgen.cli.display.messages import say
from structgen.cli.options.sections import SectionedCommand
from structgen.errors import OptionError
from structgen.results.options import OPTIONS

FILE = "structgen.toml"
COMMANDS = ("extract", "review", "tune", "eval", "export")

_WITHOUT = "no-project"
_MODES = {"overwrite", "resume", "update", "retry-failed", "drop-gone"}
# These mean something else to each command, and so belong in its table.
_OWN = {"output", "format", "json", "results", "labelled", *_MODES}
# A command that has an option of this name, but for another purpose, does not take the shared one.
# Records say how they were read, which a flag may have decided.
_NOT_SHARED = {
    "tune": {"model", "base-url", "text-field"},
    "review": {"input", *(each.replace("_", "-") for each in OPTIONS)},
}
_FREE_TEXT = {"instructions", "delimiter", "engine-option"}
_MADE = ("output", "corrections")  # files that the project's own work leaves
_HIDDEN = {"base-url", "engine-option", "instructions"}  # they may hold a secret, or be long
_LONGEST_SHOWN = 60


class Project(NamedTuple):
    taken: frozenset[str] = frozenset()  # the running command's parameters that the file gave
    files: tuple[str, ...] = (FILE,)  # these are no documents


current: ContextVar[Project] = ContextVar("project", default=Project())  # noqa: B039


@dataclass(frozen=True)
class ProjectOptions:
    """Only `ProjectCommand` looks at it, before the other options get their values."""

    no_project: Annotated[bool, Option(f"--{_WITHOUT}", help=f"Ignore {FILE}.")] = False


class ProjectCommand(SectionedCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, parsed = self.make_parser(ctx).parse_args(list(args))
        given = [each for each in parsed if each.param_type_name == "option"]
        flags = set(map(_key, given))
        if os.path.isfile(FILE) and flags.isdisjoint(("help", _WITHOUT)):
            whole = _read()
            stated = _for_command(whole, str(self.name), ctx.parent.command.commands)
            ctx.meta[FILE] = tuple(_files_made(whole))
            own = _parameters(self)
            typed = {key: values.get(each.name) for key, each in own.items()}
            void = _overruled(stated, flags, typed)
            stated = {key: each for key, each in stated.items() if key not in void}
            ctx.default_map = {
                own[key].name: _as_flag(own[key], each) for key, each in stated.items()
            }
        try:
            return super().parse_args(ctx, args)
        except BadParameter as error:
            if error.param is None or error.param in given or FILE not in ctx.meta:
                raise
            key = _key(error.param)
            if error.param.name in ctx.default_map:
                raise OptionError(f"{FILE}: {key} is wrong: {error.message}") from None
            if error.message:
                raise
            raise OptionError(
                f"{error.format_message()} Give it, or put {key} under [{self.name}] in {FILE}."
            ) from None

    def invoke(self, ctx: Any) -> Any:
        taken = [
            each
            for each in self.params
            if getattr(ctx.get_parameter_source(each.name), "name", "") == "DEFAULT_MAP"
        ]
        if taken:
            shown = (_shown(each, ctx.default_map[each.name]) for each in taken)
            say(f"From {FILE}: {', '.join(shown)}.")
        names = frozenset(str(each.name) for each in taken)
        token = current.set(Project(names, (FILE, *ctx.meta.get(FILE, ()))))
        try:
            return super().invoke(ctx)
        finally:
            current.reset(token)


def _overruled(stated: dict[str, Any], flags: set[str], typed: dict[str, Any]) -> set[str]:
    """The keys that were written for another run than the command line asks for."""
    void = set()
    # One way of treating the output replaces another, and is not added to it.
    if flags & (_MODES - {"retry-failed", "drop-gone"}):
        void |= _MODES
    outputs = (typed["output"], stated["output"]) if "output" in flags & stated.keys() else ()
    if len({os.path.abspath(_word(each)) for each in outputs}) > 1:
        void |= {*_MODES, "format"}
    if isinstance(typed.get("input"), list | tuple) and typed["input"] and "input" in stated:
        void.add("drop-gone")  # or the file's own inputs would count as gone
    return void


def _read() -> dict[str, Any]:
    try:
        with open(FILE, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except OSError as error:
        raise OptionError(
            f"{FILE} cannot be read: {error.strerror}. Check its permissions."
        ) from None
    except UnicodeDecodeError:
        raise OptionError(f"{FILE} is not UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise OptionError(
            f"{FILE} is not valid TOML: {error}. Write lines such as schema = 'Order', with a "
            "text or a path in single quotes."
        ) from None


def _for_command(stated: dict[str, Any], name: str, commands: Mapping[str, Any]) -> dict[str, Any]:
    """The whole file is checked, so that a slip shows at once and not next week."""
    known = {each: _parameters(commands[each]) for each in COMMANDS if each in commands}
    tables = {key: each for key, each in stated.items() if isinstance(each, dict)}
    shared = _keyed({key: each for key, each in stated.items() if key not in tables}, FILE)
    for key in shared:
        if key in _OWN:
            raise OptionError(
                f"{FILE}: {key} differs by command. Put it under a line such as [extract]."
            )
        _check(key, {each for own in known.values() for each in own}, f"{FILE}: no command has")
    for table, options in tables.items():
        if table not in known:
            raise OptionError(f"{FILE} has a table [{table}]. Use one of {', '.join(known)}.")
        tables[table] = _keyed(options, f"{FILE}, [{table}]")
        for key in tables[table]:
            _check(key, set(known[table]), f"{FILE}: {table} does not have")
    wanted = known[name].keys() - _NOT_SHARED.get(name, set())
    return {key: each for key, each in shared.items() if key in wanted} | tables.get(name, {})


def _files_made(stated: dict[str, Any]) -> Iterator[str]:
    tables = (_keyed(each, FILE) for each in stated.values() if isinstance(each, dict))
    for table in (_keyed(stated, FILE), *tables):
        for value in (table[key] for key in _MADE if key in table):
            yield from map(_word, value if isinstance(value, list) else [value])


def _keyed(options: dict[str, Any], place: str) -> dict[str, Any]:
    keyed: dict[str, Any] = {}
    for spelt, value in options.items():
        if (key := spelt.removeprefix("--").replace("_", "-")) in keyed:
            raise OptionError(f"{place} has {key} twice. Remove one.")
        keyed[key] = value
    return keyed


def _check(key: str, known: set[str], complaint: str) -> None:
    if key not in known:
        close = difflib.get_close_matches(key, known, 1)
        fix = f"Did you mean {close[0]}?" if close else "Use the name of a flag in its --help."
        raise OptionError(f"{complaint} the option {key!r}. {fix}")


def _parameters(command: Any) -> dict[str, Any]:
    return {_key(each): each for each in command.params if _key(each) != _WITHOUT}


def _key(parameter: Any) -> str:
    """Its long flag, or the name that the help gives an argument."""
    is_flag = parameter.param_type_name == "option"
    return str(max(parameter.opts, key=len) if is_flag else parameter.metavar).strip("-").lower()


def _as_flag(parameter: Any, value: Any) -> Any:
    """What the command line would have given."""
    place = f"{FILE}: {_key(parameter)} is {value!r:.40}"
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise OptionError(f"{place}. Make it true or false.")
        return value
    takes_many = parameter.multiple or parameter.nargs == -1
    items = value if isinstance(value, list) and takes_many else [value]
    if any(type(each) not in (str, int, float) for each in items):
        raise OptionError(
            f"{place}. Make it a text or a number{', or a list of them' * takes_many}."
        )
    words = list(map(_word, items))
    if _key(parameter) not in _FREE_TEXT and any(not each or min(each) < " " for each in words):
        raise OptionError(
            f"{place}, which is empty or has a control character. Remove it, or put it in single "
            "quotes, where a backslash stays one."
        )
    return words if takes_many else words[0]


def _word(value: object) -> str:
    """The shell would have expanded a home folder."""
    return os.path.expanduser(word) if (word := str(value)).startswith("~/") else word


def _shown(parameter: Any, value: Any) -> str:
    key = _key(parameter)
    if value is True or key in _HIDDEN:
        return key
    words = shlex.join(map(str, value)) if isinstance(value, list) else shlex.quote(str(value))
    return f"{key} {words if len(words) <= _LONGEST_SHOWN else words[:_LONGEST_SHOWN] + '...'}"
