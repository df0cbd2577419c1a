"""What a server says about itself. One that says nothing is served all the same."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from structgen.engines.hosted.openai import kinds
from structgen.engines.hosted.openai.complaints import complaint, listed
from structgen.engines.hosted.openai.connection import Connection
from structgen.engines.hosted.openai.faults import LONGEST_WAIT, Fault
from structgen.engines.hosted.openai.kinds import Kind
from structgen.errors import ModelError

_SECONDS = 10.0
_LM_STUDIO = "organization_owner"  # as it signs its models
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")


@dataclass(frozen=True)
class Server:
    kind: Kind
    model: str  # empty if nobody has named it
    models: tuple[str, ...]
    context_length: int | None
    batch_size: int


async def discover(connection: Connection, model: str, kind: Kind | None, retries: int) -> Server:
    if connection.address.is_azure:  # it lists the models that could be deployed, not the user's
        kind = kind or kinds.OPENAI
        if not (model := connection.address.deployment or model):
            raise ModelError("Azure needs the name of your deployment. Give it as model (--model).")
        return Server(kind, model, (), kind.context_length, kind.batch_size)
    cards = await _cards(connection, retries)
    names = tuple(connection.brief(card["id"]) for card in cards)
    if not model and len(cards) > 1:
        raise ModelError(
            f"The server at {connection.root} has {len(cards)} models. Name one as model "
            f"(--model): {listed(names)}."
        )
    model = model or (cards[0]["id"] if cards else "")
    kind = kind or _kind_of(connection.root, cards)
    named = [card for card in cards if card["id"] in (model, f"{model}:latest")]
    card = named[0] if named else cards[0] if len(cards) == 1 else {}
    lengths = [card.get(name) for name in _CONTEXT_FIELDS]
    slots = None

    home = connection.root.removesuffix("/v1")
    if kind is kinds.LLAMA_SERVER:
        settings = await _optional(connection, f"{home}/props")
        lengths += [
            _at(settings, "default_generation_settings", "n_ctx"),
            _at(card, "meta", "n_ctx"),
        ]
        slots = settings.get("total_slots")
    elif kind is kinds.OLLAMA:
        running = _objects((await _optional(connection, f"{home}/api/ps")).get("models"))
        lengths += [m.get("context_length") for m in running if m.get("name") == card.get("id")]
    elif card.get("owned_by") == _LM_STUDIO:
        described = _objects((await _optional(connection, f"{home}/api/v0/models")).get("data"))
        lengths += [m.get("loaded_context_length") for m in described if m.get("id") == card["id"]]
    context = _first_count(*lengths, kind.context_length)
    return Server(kind, model, names, context, _first_count(slots) or kind.batch_size)


async def _cards(connection: Connection, retries: int) -> list[dict[str, Any]]:
    for failures in range(retries + 1):
        try:
            answer = await connection.get(f"{connection.root}/models", _SECONDS)
            return [
                card for card in _objects(answer.get("data")) if isinstance(card.get("id"), str)
            ]
        except Fault as error:
            fault = error
        # A key may be good for completions and lack the scope for this list.
        if fault.cause == "unreachable" or (fault.status == 401 and not fault.says("scope")):
            raise complaint(fault, connection)
        # llama-server answers 503 while it loads its model.
        if fault.status != 503 or failures == retries or fault.wait(failures) > LONGEST_WAIT:
            break
        await asyncio.sleep(fault.wait(failures))
    return []


async def _optional(connection: Connection, url: str) -> dict[str, Any]:
    with suppress(Fault):
        return await connection.get(url, _SECONDS)
    return {}


def _kind_of(root: str, cards: list[dict[str, Any]]) -> Kind:
    address = urlsplit(root)
    if (address.hostname or "").endswith(".openai.com"):
        return kinds.OPENAI
    owners = [card.get("owned_by") for card in cards]
    # Gateways list any model as owned by OpenAI, so OpenAI itself is known by its host alone.
    known = (kind for kind in kinds.KINDS.values() if any(own in owners for own in kind.owners))
    return next(known, kinds.OLLAMA if address.port == 11434 else kinds.GENERIC)


def _objects(found: object) -> list[dict[str, Any]]:
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _at(found: dict[str, Any], outer: str, inner: str) -> object:
    return found[outer].get(inner) if isinstance(found.get(outer), dict) else None


def _first_count(*values: object) -> int | None:
    return next((value for value in values if type(value) is int and value > 0), None)
