"""One request on a pipeline's event loop."""

from __future__ import annotations

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from lmdeploy import GenerationConfig
from lmdeploy.serve.core.exceptions import ErrorCode, RequestError

from structgen.engines.decoding.scheduler import as_structgen_error
from structgen.engines.decoding.transcript import Transcript
from structgen.engines.features import essential
from structgen.engines.hosted.lmdeploy.answers import JsonAnswer, TextAnswer
from structgen.engines.hosted.lmdeploy.settings import generation_settings
from structgen.engines.request import Completion, Ending, Request
from structgen.errors import ContextError, ModelError
from structgen.filters import SchemaFilter


class _Uncompiled(Exception):
    """LMDeploy made no grammar of the response format."""


class Job:
    def __init__(self, request: Request, prompt: list[int], transcript: Transcript) -> None:
        self.future: Future[Completion] = Future()
        self._prompt = prompt
        self._budget = transcript.budget
        self._eos = transcript.vocabulary.eos
        self._answer: JsonAnswer | TextAnswer
        self._ending: Ending | None = None
        if any(isinstance(each, SchemaFilter) for each in essential(request.filters)):
            self._answer = JsonAnswer(request, transcript.vocabulary)
        else:
            self._answer = TextAnswer(request, transcript)
            if transcript.ending() is not None:  # the empty text will do
                self._settle("complete")

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)

    async def run(self, pipeline: Any) -> None:
        while not self.future.done():
            try:
                await self._attempt(pipeline)
            except _Uncompiled as error:
                if not self._answer.simplify():
                    self.fail(
                        ModelError(
                            f"LMDeploy cannot enforce this filter: {error}. Simplify it, or use "
                            "the torch or llamacpp engine."
                        )
                    )
            except RequestError as error:
                self.fail(self._explain(error))
            except Exception as error:
                self.fail(as_structgen_error(error))

    async def _attempt(self, pipeline: Any) -> None:
        session, prepared = await self._prepare(pipeline)
        wanted = prepared.gen_config.response_format
        self._ending, count, reason, fault = None, 0, None, None
        # It is always read to its end, which is when its place is free again.
        async for output in pipeline.async_engine.generate(prepared, stream_response=True):
            if self._ending or fault or self.future.done():
                await session.async_abort()
                continue
            count, reason = output.generate_token_len, output.finish_reason
            try:
                # TurboMind only logs that, and goes on with no constraint.
                if wanted and prepared.gen_config.response_format is None:
                    raise _Uncompiled("TurboMind could not compile its grammar")
                self._take(output.token_ids or [])
            except Exception as error:
                fault = error
            if self._ending or fault:
                await session.async_abort()
        if fault:
            raise fault
        if not self.future.done():
            self._settle(self._ending or self._why(reason, count))

    async def _prepare(self, pipeline: Any) -> tuple[Any, Any]:
        session = pipeline.session()
        config = GenerationConfig(
            max_new_tokens=self._budget,
            response_format=self._answer.response_format,
            **generation_settings(self._answer.request, self._eos),
        )
        try:
            # The pipeline's own calls take only text, in which a document could spell a role.
            return session, await pipeline.async_engine.preprocess(
                None, session, gen_config=config, input_ids=self._prompt
            )
        except RequestError as error:
            pipeline.session_mgr.remove(session)
            if config.response_format and error.code is ErrorCode.INVALID_REQUEST:
                raise _Uncompiled(f"{' '.join(error.message.split()).rstrip('.'):.300}") from error
            raise

    def _take(self, tokens: list[int]) -> None:
        for token in tokens:
            is_stop = token in self._answer.request.stop_tokens
            self._ending = "stop" if is_stop else self._answer.add(token)
            if self._ending:
                return

    def _why(self, reason: str | None, count: int) -> Ending:
        if reason == "stop":
            return "complete"
        if reason == "length":  # it shortens the budget where its cache is smaller than a session
            return "budget" if count >= self._answer.request.max_tokens else "context"
        raise ModelError(f"LMDeploy gave up the request ({reason}). See its log, and try again.")

    def _settle(self, ending: Ending) -> None:
        if completion := self._answer.finish(ending, len(self._prompt)):
            with suppress(InvalidStateError):
                self.future.set_result(completion)

    def _explain(self, error: Any) -> BaseException:
        if error.code is ErrorCode.CONTEXT_LENGTH_EXCEEDED:
            failure: Exception = ContextError(
                f"The prompt has {len(self._prompt):,} tokens, which is more than LMDeploy's cache "
                "holds. Shorten the text, or raise cache_max_entry_count."
            )
        else:
            failure = ModelError(
                f"LMDeploy failed on this request: {error.message.rstrip('.')}. Its log on stderr "
                "says why; if memory ran out, lower batch_size or cache_max_entry_count."
            )
        failure.__cause__ = error
        return failure
