"""The options that `generate` and `chat` share. Each group is checked without a model."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated

from structgen.cli.options.sections import section
from structgen.cli.options.task import SCHEMA_HELP, schema_files
from structgen.engines import Sampling
from structgen.engines.options import DEFAULT_MAX_NEW_TOKENS, GenerateOptions, make_requests
from structgen.errors import OptionError
from structgen.extraction.settings import Parser
from structgen.filters import ChoiceFilter, Filter, PrefixFilter, RegexFilter, SchemaFilter
from structgen.schemas.schema import Schema

_filter = section("Filters")
_text = section("Generation")
_sampling = section("Sampling (greedy, unless one of the first six is given)")


@dataclass(frozen=True)
class FilterOptions:
    """Which texts are allowed."""

    schema_name: Annotated[
        str | None, _filter("--schema", "-s", metavar="NAME", help=SCHEMA_HELP)
    ] = None
    parser: Annotated[
        Parser | None, _filter(help="What enforces the schema.  [default: llguidance]")
    ] = None
    prefix: Annotated[
        list[str] | None, _filter(metavar="TEXT", help="Begin with this. Repeat it for a choice.")
    ] = None
    regex: Annotated[
        str | None, _filter(metavar="PATTERN", help="The whole text matches this.")
    ] = None
    choice: Annotated[
        list[str] | None, _filter(metavar="TEXT", help="The text is one of these. Repeatable.")
    ] = None
    prefer_eos: Annotated[
        bool | None,
        _filter(
            "--prefer-eos/--no-prefer-eos",
            help="End as soon as the filters allow.  [default: with --schema]",
        ),
    ] = None

    @cached_property
    def schema(self) -> Schema | None:
        from structgen.schemas.lookup import find_schema

        return None if self.schema_name is None else find_schema(self.schema_name)

    @property
    def files(self) -> list[str]:
        return [] if self.schema_name is None else schema_files(self.schema_name)

    def build(self) -> GenerateOptions:
        filters: list[Filter] = []
        if self.schema is not None:
            filters.append(SchemaFilter(self.schema, self.parser or "llguidance"))
        elif self.parser is not None:
            raise OptionError("--parser enforces a schema. Give --schema too, or leave it out.")
        if self.prefix:
            filters.append(PrefixFilter(self.prefix))
        if self.regex is not None:
            filters.append(RegexFilter(self.regex))
        if self.choice:
            filters.append(ChoiceFilter(self.choice))
        if self.prefer_eos is None:
            return GenerateOptions(filters=filters)
        return GenerateOptions(filters=filters, filter_prefer_eos=self.prefer_eos)


@dataclass(frozen=True)
class TextOptions:
    """How a text begins and ends, and what it is steered away from."""

    max_tokens: Annotated[
        int,
        _text(
            "--max-tokens",
            "--max-new-tokens",
            min=1,
            metavar="N",
            help="The most tokens for one text.",
        ),
    ] = DEFAULT_MAX_NEW_TOKENS
    stop: Annotated[
        list[str] | None, _text(metavar="TEXT", help="End before this text. Repeatable.")
    ] = None
    stop_token: Annotated[
        list[int] | None, _text(min=0, metavar="ID", help="End before this token. Repeatable.")
    ] = None
    add_bos: Annotated[
        bool | None,
        _text(
            "--add-bos/--no-add-bos",
            help="Put the beginning-of-text token first.  [default: by the model]",
        ),
    ] = None
    truncate_prompt: Annotated[
        bool, _text("--truncate-prompt", help="Drop the start of a prompt that is too long.")
    ] = False
    negative_prompt: Annotated[
        str | None,
        _text(metavar="TEXT", help="What to steer away from; in a chat, another system message."),
    ] = None
    cfg_scale: Annotated[
        float | None,
        _text(metavar="X", help="0 follows the negative prompt, 1 ignores it, more pushes away."),
    ] = None

    def build(self) -> GenerateOptions:
        if (self.negative_prompt is None) != (self.cfg_scale is None):
            raise OptionError(
                "Guidance needs both --negative-prompt and --cfg-scale (such as 1.5). Give both."
            )
        if "" in (self.stop or ()):
            raise OptionError("--stop is empty. Give the text before which to end.")
        return GenerateOptions(
            max_new_tokens=self.max_tokens,
            stop_conditions=[*(self.stop or ()), *(self.stop_token or ())],
            add_bos=self.add_bos,
            truncate_prompt=self.truncate_prompt,
            negative_prompt=self.negative_prompt,
            cfg_scale=1.0 if self.cfg_scale is None else self.cfg_scale,
        )


@dataclass(frozen=True)
class SamplingOptions:
    """The fields of `Sampling`."""

    temperature: Annotated[
        float | None, _sampling(metavar="X", help="0 is greedy.  [default: 1 when sampling]")
    ] = None
    top_k: Annotated[int | None, _sampling(metavar="N", help="Keep the N likeliest tokens.")] = None
    top_p: Annotated[
        float | None, _sampling(metavar="X", help="Keep the likeliest that add up to X.")
    ] = None
    top_a: Annotated[
        float | None,
        _sampling(metavar="X", help="Drop those below X times the top probability squared."),
    ] = None
    min_p: Annotated[
        float | None, _sampling(metavar="X", help="Drop those below X times the top probability.")
    ] = None
    seed: Annotated[int | None, _sampling(metavar="N", help="Makes a run repeatable.")] = None
    repetition_penalty: Annotated[
        float | None, _sampling(metavar="X", help="Above 1, tokens seen before are less likely.")
    ] = None
    ban_eos: Annotated[bool, _sampling("--ban-eos", help="Do not let the model end.")] = False

    def build(self) -> GenerateOptions:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if given.keys() <= {"repetition_penalty", "ban_eos"}:
            given["temperature"] = 0
        return GenerateOptions(sampling=Sampling(**given))


def combine(*groups: FilterOptions | TextOptions | SamplingOptions) -> GenerateOptions:
    options = GenerateOptions()
    try:
        for group in groups:
            options |= group.build()
        make_requests([""], options)
    except OptionError as error:
        name, _, rest = str(error).partition(" ")
        if name.isidentifier() and any(hasattr(group, name) for group in groups):
            raise OptionError(f"--{name.replace('_', '-')} {rest}") from None
        raise
    return options
