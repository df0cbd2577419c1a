"""The engine around an LMDeploy pipeline."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from structgen.engines.decoding.context_budget import fit
from structgen.engines.features import ALL_FEATURES
from structgen.engines.hosted.lmdeploy.job import Job
from structgen.engines.hosted.lmdeploy.settings import check_sampling
from structgen.engines.local import LocalEngine
from structgen.engines.models.tokenizer import Tokenizer
from structgen.engines.request import Completion, Request
from structgen.errors import ModelError


class LMDeployEngine(LocalEngine):
    kind = "lmdeploy"
    # LMDeploy's log-probabilities are taken after the mask, so they cannot serve as confidence.
    features = ALL_FEATURES - {"filters", "parser", "confidence", "surveys", "guidance", "top_a"}

    def __init__(self, name: str, pipeline: Any, tokenizer: Tokenizer) -> None:
        super().__init__(name, tokenizer)
        self.context_length = pipeline.async_engine.session_len
        self.batch_size = pipeline.backend_config.max_batch_size
        self._pipeline = pipeline
        # A request that waits inside LMDeploy cannot be aborted, so it waits here.
        self._places = asyncio.Semaphore(self.batch_size)
        self._jobs: set[Job] = set()
        self._lock = threading.Lock()

    def check(self, requests: Sequence[Request]) -> None:
        super().check(requests)
        for request in requests:
            check_sampling(request)

    def _start(self, requests: Sequence[Request]) -> list[Future[Completion]]:
        jobs = [self._job(request) for request in requests]
        with self._lock:
            if (pipeline := self._pipeline) is None:
                raise ModelError("The engine has been closed. Load the model again.")
            self._jobs.update(jobs)
            for job in jobs:
                running = self._run(job, pipeline)
                asyncio.run_coroutine_threadsafe(running, pipeline.session_mgr.loop)
        return [job.future for job in jobs]

    def close(self) -> None:
        with self._lock:
            pipeline, self._pipeline = self._pipeline, None
            jobs = list(self._jobs)
        for job in jobs:
            job.fail(ModelError("The engine was closed before this request ended."))
        if pipeline is not None:
            pipeline.close()

    def _job(self, request: Request) -> Job:
        context = self.context_length
        prompt, _, transcript = fit(request, self.tokenizer, context, self.name, "session_len")
        return Job(request, prompt, transcript)

    async def _run(self, job: Job, pipeline: Any) -> None:
        try:
            async with self._places:
                await job.run(pipeline)
        finally:
            job.fail(ModelError("LMDeploy stopped before this request ended. Load it again."))
            with self._lock:
                self._jobs.discard(job)
