"""What the server tells its operator: Prometheus metrics, and a line of log for each request.

Neither contains any text that a client sent.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from structgen.engines import Engine
from structgen.engines.decoding.engine import TokenEngine
from structgen.serving.http.bodies import is_last
from structgen.serving.http.errors import log

CLIENT_LEFT = 499  # as nginx logs it
LATE_STATUS = "structgen.status"  # scope key for the status of an error in mid-stream
_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 120, 300)
_POLLED = ("/health", "/metrics")


class Metrics:
    def __init__(self, engine: Engine | None) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        if isinstance(engine, TokenEngine):
            own.register(_Work(engine))
        self.requests = Counter(
            "structgen_requests", "Requests answered.", ["route", "status"], registry=own
        )
        self.seconds = Histogram(
            "structgen_request_seconds",
            "From the arrival of a request to the end of its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=own,
        )
        self.in_flight = Gauge("structgen_requests_in_flight", "Running or queued.", registry=own)
        self.places = Gauge("structgen_request_places", "The most in flight.", registry=own)
        self._results = Counter("structgen_results", "Answers.", ["status"], registry=own)
        self._tokens = Counter("structgen_tokens", "Tokens of answers.", ["kind"], registry=own)

    def count(self, status: str, input_tokens: int, output_tokens: int) -> None:
        self._results.labels(status).inc()
        self.count_tokens(input_tokens, output_tokens)

    def count_tokens(self, input_tokens: int, output_tokens: int) -> None:
        self._tokens.labels("input").inc(input_tokens)
        self._tokens.labels("output").inc(output_tokens)


@dataclass(eq=False)
class _Work(Collector):
    engine: TokenEngine

    def collect(self) -> Iterator[Metric]:
        done = self.engine.counters
        yield GaugeMetricFamily("structgen_sequences", "In the engine's batch.", done.running)
        yield CounterMetricFamily("structgen_passes", "Forward passes.", done.passes)
        yield CounterMetricFamily(
            "structgen_computed_tokens",
            "Tokens fed to the model; cached ones are not.",
            done.tokens,
        )


@dataclass
class Observer:
    app: ASGIApp
    metrics: Metrics
    routes: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status, ended = time.monotonic(), CLIENT_LEFT, False

        async def watched(message: Message) -> None:
            nonlocal status, ended
            status = message.get("status", status)
            if is_last(message):
                ended = True  # first, so that whoever has an answer finds it counted
                self._record(scope, scope.get(LATE_STATUS, status), time.monotonic() - began)
            await send(message)

        try:
            await self.app(scope, receive, watched)
        finally:
            if not ended:
                self._record(scope, CLIENT_LEFT, time.monotonic() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = scope["path"] if scope["path"] in self.routes else "other"
        self.metrics.requests.labels(route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        if route not in _POLLED or status != 200:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            client, _ = scope.get("client") or ("-", 0)
            log.info("%s %s %s %d %.2f s", client, method, route, status, seconds)
