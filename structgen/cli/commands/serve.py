"""`structgen serve`: one loaded model, shared over HTTP."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from structgen.cli.display.messages import prints_to_stderr, say
from structgen.cli.display.progress import loading
from structgen.cli.options.model import ModelOptions
from structgen.cli.options.sections import section
from structgen.cli.options.task import SCHEMA_HELP, AllowMissing, Locale, Precision, named_schema
from structgen.engines import Engine
from structgen.errors import OptionError
from structgen.extraction.assessing import Assessor
from structgen.extraction.extractor import Extractor
from structgen.extras import import_extra
from structgen.filters import SchemaFilter
from structgen.schemas.schema import Schema
from structgen.serving.http.limits import Limits
from structgen.serving.reading import PLAIN, Reading
from structgen.serving.tuned import TunedModel

KEY_VARIABLE = "STRUCTGEN_API_KEY"

_limit = section("Limits")


@dataclass(frozen=True)
class LimitOptions:
    output_tokens: Annotated[
        int, _limit("--max-tokens", min=1, metavar="N", help="For one answer.")
    ] = Limits.output_tokens
    input_tokens: Annotated[
        int, _limit("--max-input-tokens", min=1, metavar="N", help="In the texts of one request.")
    ] = Limits.input_tokens
    body_bytes: Annotated[
        int, _limit("--max-body-bytes", min=1, metavar="N", help="In one request.")
    ] = Limits.body_bytes
    queue: Annotated[
        int, _limit("--max-queue", min=0, metavar="N", help="Requests that wait for the batch.")
    ] = Limits.queue
    schema_seconds: Annotated[
        float,
        _limit(
            "--max-schema-seconds",
            min=0.01,
            max=3600,
            metavar="X",
            help="CPU time for trying a request's schema.",
        ),
    ] = Limits.schema_seconds


def serve(
    model: ModelOptions,
    limits: LimitOptions,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    schemas: Annotated[
        list[str] | None,
        Option(
            "--schema",
            "-s",
            metavar="[ALIAS=]NAME",
            help=f"One that requests may name. Repeatable. {SCHEMA_HELP}",
        ),
    ] = None,
    precision: Precision = None,
    allow_missing: AllowMissing = False,
    locale: Locale = None,
    served_name: Annotated[
        str | None, Option(metavar="NAME", help="What clients see as the model's name.")
    ] = None,
    allow_no_key: Annotated[
        bool, Option("--allow-no-key", help="Serve other machines without a key.")
    ] = False,
) -> None:
    """Share one loaded model over HTTP.

    It answers /v1/extract and OpenAI's protocols, and has a playground at /. With
    $STRUCTGEN_API_KEY set, every route but /health needs that key as a bearer token. A tuned
    folder only extracts, and only its own schema.
    """
    if not hasattr(os, "fork"):
        raise OptionError("structgen serve needs Linux or macOS. On Windows, run it under WSL.")
    for module in ("fastapi", "fastapi_offline", "prometheus_client", "uvicorn"):
        import_extra(module, "serve", "structgen serve", OptionError)
    from structgen.serving.http.access import is_loopback
    from structgen.serving.http.app import create_app
    from structgen.serving.http.listener import allow_many_connections, bind, url_of
    from structgen.serving.http.server import Server
    from structgen.serving.http.service import Service

    key, reading = _key(), PLAIN.changed(allow_missing, locale)
    allow_many_connections()
    with bind(host, port) as listener, prints_to_stderr(), _ending_at_sigterm():
        if not (key or allow_no_key or is_loopback(listener.getsockname()[0])):
            raise OptionError(
                f"--host {host} lets other machines use the model. Set {KEY_VARIABLE} to a secret, "
                "or pass --allow-no-key."
            )
        named = _named(schemas or [])
        if model.tuned is not None:
            named = named or {model.tuned.schema_name: model.tuned.schema}
        with (
            _loaded(model, named, precision, reading, limits) as loaded,
            closing(
                Service(loaded, named, Limits(**asdict(limits)), served_name, reading)
            ) as service,
            _logging(),
        ):
            service.trials.start()
            server = Server(create_app(service, key, any_host=allow_no_key), listener)
            gc.collect()
            gc.freeze()  # so that later collections need not walk the model and its libraries
            how = ", with a key" if key else ""
            server.run_until_stopped(
                lambda: say(f"Serving {service.name} at {url_of(listener)}{how}")
            )


def _loaded(
    model: ModelOptions,
    named: dict[str, Schema],
    precision: float | None,
    reading: Reading,
    limits: LimitOptions,
) -> AbstractContextManager[Engine | TunedModel]:
    if (folder := model.tuned) is None:
        Assessor(precision=precision)  # refuses any
        return model.load()
    schema, *others = named.values()
    if others:
        raise OptionError(f"{model.name} is tuned for one schema. Give --schema once at most.")
    extractor = Extractor(
        schema,
        model=folder.path,
        precision=precision,
        max_tokens=limits.output_tokens if folder.writes_tokens else None,
        **vars(reading),
        **vars(model.placement),
    )
    with loading(model.name):
        return nullcontext(TunedModel(folder, extractor))


def _key() -> str | None:
    key = os.environ.get(KEY_VARIABLE)
    if key is not None and not key.strip():  # as when a secret failed to load
        raise OptionError(f"{KEY_VARIABLE} is set, but empty. Give it a secret, or unset it.")
    return key and key.strip()


def _named(given: list[str]) -> dict[str, Schema]:
    named: dict[str, Schema] = {}
    for each in given:
        alias, equals, place = each.partition("=")
        if not (alias and equals) or os.path.exists(each.rpartition(":")[0] or each):
            place = each
            alias = Path(each).stem if os.path.isfile(each) else each.rpartition(":")[2]
        if alias in named:
            raise OptionError(
                f"Two schemas are named {alias}. Rename one, as in --schema Other={place}."
            )
        named[alias] = named_schema(place)
        SchemaFilter(named[alias])  # refused now, and not at a client's request
    return named


@contextmanager
def _ending_at_sigterm() -> Iterator[None]:
    """End at SIGTERM until the server handles it.

    A container's first process ignores it otherwise.
    """
    before = signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _logging() -> Iterator[None]:
    logger, handler = logging.getLogger("structgen.serving"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S"))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
