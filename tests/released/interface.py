"""The public interface as plain data, so that a release's can be stored and compared with ours."""

import inspect
import re
import typing
from importlib import import_module

import pydantic
import pytest
import typer

import structgen
from structgen.cli.app import _app
from structgen.testing import scripted
from tests.support.serving import client_of

MODULES = ["", ".filters", ".ray", ".schemas", ".serving", ".testing"]
ENGINES = ["torch", "llamacpp", "exllamav2", "lmdeploy", "openai"]
REQUIRED = "<required>"


def describe():
    return {"python": python(), "engines": engines(), "commands": commands(), "routes": routes()}


def python():
    """Each public name, with what a caller can rely on: its parameters, or the errors above it."""
    found = {}
    for module in (import_module(f"structgen{suffix}") for suffix in MODULES):
        for name in module.__all__:
            found |= _member(f"{module.__name__}.{name}", getattr(module, name))
    for name, value in _returned_values().items():
        found |= _members(name, type(value))
    for name in import_module("structgen.schemas.formats").FORMATS:
        found[f"structgen.schemas.formats.FORMATS[{name}]"] = {}
    return found


def engines():
    """The options of each engine, as the refusal of an unknown one lists them."""
    found = {}
    for kind in ENGINES:
        with pytest.raises(structgen.OptionError) as refusal:
            structgen.load("some/model", kind, unheard_of=1)
        found[kind] = re.search(r"options are (.*)\.", str(refusal.value))[1].split(", ")
    return found


def commands():
    root = typer.main.get_command(_app())
    return {
        name: {
            spelling: {
                "takes": "nothing" if getattr(each, "is_flag", False) else each.nargs,
                "repeats": each.multiple,
                "default": REQUIRED if each.required else repr(each.default),
            }
            for place, each in enumerate(command.params)
            for spelling in _spellings(each, command.params[:place])
        }
        for name, command in {"structgen": root, **root.commands}.items()
    }


def routes():
    """Each route, with the keys that its bodies and answers may have, and those a body must."""
    with client_of(scripted(["a"])) as client:
        api = client.get("/openapi.json").json()
        found = {
            f"GET {page}": {"keys": [], "required": []}
            for page in ("/", "/docs", "/openapi.json")
            if client.get(page).is_success
        }
    schemas = api["components"]["schemas"]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            body = dict(_keys(operation.get("requestBody"), schemas, "body"))
            answer = dict(_keys(operation["responses"].get("200"), schemas, "answer"))
            found[f"{method.upper()} {path}"] = {
                "keys": sorted(body | answer),
                "required": sorted(key for key, is_required in body.items() if is_required),
            }
    return found


def _returned_values():
    """Objects that users hold, though their classes are not exported."""

    def plain(text: str) -> int: ...
    async def awaited(text: str) -> int: ...

    with scripted(["1"]) as engine:
        report = structgen.evaluate(structgen.Extractor(int, model=engine), [("1", 1)])
        return {
            "extract(def)": structgen.extract(plain),
            "extract(async def)": structgen.extract(awaited),
            "Engine.chat()": engine.chat(),
            "Report.overall": report.overall,
            "Report.rows[0]": report.rows[0],
            "Report.thresholds[0]": report.thresholds[0],
        }


def _member(name, value):
    if inspect.isfunction(value):
        return {name: {"parameters": _parameters(value)}}
    if not inspect.isclass(value):
        return {name: {}}
    if issubclass(value, pydantic.BaseModel):
        return {name: {}} | {f"{name}.{field}": {} for field in value.model_fields}
    if issubclass(value, BaseException):
        return {name: {"caught_as": [each.__name__ for each in value.__mro__[:-1]]}}
    abstract = sorted(getattr(value, "__abstractmethods__", ()))
    own = {"parameters": _parameters(value.__init__), "abstract": abstract}
    return {name: own} | _members(name, value)


def _members(name, kind):
    special = ("__call__", "__enter__", "__exit__", "__iter__")
    names = set(dir(kind)).union(*map(inspect.get_annotations, kind.__mro__))
    found = {}
    for each in sorted(each for each in names if each in special or not each.startswith("_")):
        found |= _member(f"{name}.{each}", inspect.getattr_static(kind, each, None))
    return found


def _parameters(function):
    found = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD and str(each.annotation).startswith("Unpack["):
            (options,) = typing.get_args(eval(each.annotation, function.__globals__))
            found |= {key: {"by": ["name"], "default": None} for key in options.__annotations__}
        elif each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            found["**" if each.kind is each.VAR_KEYWORD else "*"] = {"by": [], "default": None}
        else:
            by = ["name"] * (each.kind is not each.POSITIONAL_ONLY)
            by += [place] * (each.kind is not each.KEYWORD_ONLY)
            found[each.name] = {"by": by, "default": _default(each)}
    return found


def _default(parameter):
    if parameter.default is parameter.empty:
        return REQUIRED
    is_plain = isinstance(parameter.default, str | int | float | tuple | None)
    return repr(parameter.default) if is_plain else None


def _spellings(parameter, before):
    if parameter.param_type_name == "option":
        return [*parameter.opts, *parameter.secondary_opts]
    return [f"argument {sum(each.param_type_name != 'option' for each in before)}"]


def _keys(node, schemas, path, seen=()):
    """The dotted keys under an OpenAPI node, each with whether it is required."""
    if isinstance(node, list):
        for each in node:
            yield from _keys(each, schemas, path, seen)
    if not isinstance(node, dict):
        return
    if (name := str(node.get("$ref", "")).rpartition("/")[2]) and name not in seen:
        yield from _keys(schemas[name], schemas, path, (*seen, name))
    for key, inner in node.get("properties", {}).items():
        yield f"{path}.{key}", key in node.get("required", ())
        yield from _keys(inner, schemas, f"{path}.{key}", seen)
    others = [inner for key, inner in node.items() if key not in ("properties", "examples")]
    yield from _keys(others, schemas, path, seen)
