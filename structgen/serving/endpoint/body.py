"""The body of a request to an endpoint, checked. It is data: nothing in it is run or imported."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from structgen.documents.formats.rows.fields import shown
from structgen.engines import Sampling
from structgen.engines.options import DEFAULT_MAX_NEW_TOKENS
from structgen.errors import InputError, OptionError, SchemaError
from structgen.schemas.schema import Schema
from structgen.serving.reading import PLAIN, Reading

_SAMPLERS = ("temperature", "top_k", "top_p")
_READING = ("allow_missing", "locale")
_PARAMETERS = (
    "max_new_tokens",
    "do_sample",
    *_SAMPLERS,
    "repetition_penalty",
    "stop",
    "deterministic_seed",
    "preset_truncation_token",
    "schema",
    *_READING,
)
_TUNED_PARAMETERS = ("precision", "preset_truncation_token", "schema", *_READING)
_FORM = '{"inputs": "...", "parameters": {...}}'
_WORD = re.compile(r"\S+")
_PYTHON_LIST = re.compile(r"(?s)\['.*'\]")

_log = logging.getLogger("structgen")


@dataclass(frozen=True)
class Body:
    texts: list[str]
    max_new_tokens: int
    sampling: Sampling
    stop: list[str]
    schema: Schema | None
    reading: Reading | None  # if it is given, the request is an extraction


def read_body(data: object) -> Body:
    texts, given = _parts(data, _PARAMETERS)
    of_reading = next((name for name in _READING if name in given), None)
    if of_reading and "schema" not in given:
        raise OptionError(f"{of_reading} says how to extract a value. Send a schema with it.")
    if of_reading and given.get("stop"):
        raise OptionError(f"With {of_reading}, an answer ends with its value. Leave out stop.")
    return Body(
        texts,
        _whole(given, "max_new_tokens", least=1) or DEFAULT_MAX_NEW_TOKENS,
        _sampling(given),
        _stop(given.get("stop", [])),
        _schema(given),
        _reading(given) if of_reading else None,
    )


def read_tuned_body(data: object) -> tuple[list[str], Schema | None, Any, Reading]:
    """The texts, the schema, the precision, which is yet to be checked, and how to read."""
    texts, given = _parts(data, _TUNED_PARAMETERS)
    return texts, _schema(given), given.get("precision"), _reading(given)


def _parts(data: object, known: tuple[str, ...]) -> tuple[list[str], dict[str, Any]]:
    if not isinstance(data, Mapping) or "inputs" not in data:
        raise InputError(f'The request has no "inputs". Send {_FORM}.')
    if others := [key for key in data if key not in ("inputs", "parameters")]:
        raise OptionError(f"The request has the unknown key {shown(others[0])}. Send {_FORM}.")
    texts, given = _texts(data["inputs"]), _parameters(data.get("parameters"), known)
    if (words := _whole(given, "preset_truncation_token", least=1)) is not None:
        texts = [_first_words(text, words) for text in texts]
    return texts, given


def _texts(inputs: object) -> list[str]:
    texts = [inputs] if isinstance(inputs, str) else inputs
    if not isinstance(texts, list | tuple):
        raise InputError(f"inputs is {shown(inputs)}; use a string, or a list of strings.")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"inputs[{index}] is {shown(text)}; use a string.")
    return list(texts)


def _parameters(parameters: object, known: tuple[str, ...]) -> dict[str, Any]:
    """A new dict, without the nulls, which is how clients spell a parameter that is not set."""
    if parameters is None:
        return {}
    if not isinstance(parameters, Mapping):
        raise OptionError(f"parameters is {shown(parameters)}; use an object.")
    if unknown := [name for name in parameters if name not in known]:
        raise OptionError(
            f"{shown(unknown[0])} is not a parameter. The parameters are {', '.join(known)}."
        )
    decoded = {name: v if name == "stop" else _decoded(v) for name, v in parameters.items()}
    return {name: value for name, value in decoded.items() if value is not None}


def _decoded(value: Any) -> Any:
    """A query string can only hold strings, so they are read as JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value.lower() if value in ("True", "False") else value)
    return value


def _whole(given: dict[str, Any], name: str, least: int | None = None) -> int | None:
    if (value := given.get(name)) is None:
        return None
    is_whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    if not is_whole or (least is not None and value < least):
        bound = "" if least is None else f" from {least} up"
        raise OptionError(f"{name} is {shown(value)}; use a whole number{bound}.")
    return int(value)


def _sampling(given: dict[str, Any]) -> Sampling:
    numbers = {n: given[n] for n in ("temperature", "top_p", "repetition_penalty") if n in given}
    for name, value in numbers.items():
        if type(value) is bool or not isinstance(value, int | float) or abs(value) > 1e300:
            raise OptionError(f"{name} is {shown(value)}; use a number.")
    sampling = Sampling(
        **numbers,
        top_k=_whole(given, "top_k", least=0) or 0,
        seed=_whole(given, "deterministic_seed"),
    )
    samplers = [name for name in _SAMPLERS if name in given]
    do_sample = given.get("do_sample", bool(samplers))
    if not isinstance(do_sample, bool):
        raise OptionError(f"do_sample is {shown(do_sample)}; use true or false.")
    if do_sample:
        return sampling
    if samplers and not sampling.greedy:
        _log.warning(
            "do_sample is false, so the likeliest token is taken whatever %s may be.",
            " and ".join(samplers),
        )
    return replace(sampling, temperature=0, top_k=0, top_p=1.0, seed=None)


def _stop(given: object) -> list[str]:
    if isinstance(given, str):
        if _PYTHON_LIST.fullmatch(given):
            raise OptionError("stop is a list in Python's spelling. Send it as a JSON list.")
        decoded = _decoded(given)
        is_list = isinstance(decoded, list) and decoded and isinstance(decoded[0], str)
        given = decoded if is_list else [given]
    if not isinstance(given, list | tuple):
        raise OptionError(f"stop is {shown(given)}; use a string, or a list of strings.")
    for word in given:
        if not (isinstance(word, str) and word) or word != word.encode(errors="replace").decode():
            raise OptionError(f"stop holds {word!a:.40}; use text of one or more whole characters.")
    return list(given)


def _schema(parameters: dict[str, Any]) -> Schema | None:
    if (given := parameters.get("schema")) is None:
        return None
    if not isinstance(given, dict):
        raise SchemaError(f"schema is {shown(given)}; send the JSON Schema itself, as an object.")
    return Schema(given)


def _reading(given: dict[str, Any]) -> Reading:
    if not isinstance(allow_missing := given.get("allow_missing", False), bool):
        raise OptionError(f"allow_missing is {shown(allow_missing)}; use true or false.")
    return PLAIN.changed(allow_missing, given.get("locale"))


def _first_words(text: str, most: int) -> str:
    """The first `most` words, with the spaces and line breaks between them unchanged."""
    end = 0
    for number, word in enumerate(_WORD.finditer(text)):
        if number == most:
            return text[:end]
        end = word.end()
    return text
