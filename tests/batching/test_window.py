import asyncio
import itertools
import threading
from concurrent.futures import Future
from contextlib import aclosing

import pytest

from structgen.batching.stalling import Stalling
from structgen.batching.window import ain_order, in_order
from structgen.batching.work import OneStep


def plainly(items, start, batch_size, got, most=None):
    results = in_order(items, start, lambda: batch_size)
    got.extend(itertools.islice(results, most))
    results.close()


def on_a_thread(items, *others, **options):
    plainly(Stalling(items), *others, **options)


def awaited(items, start, batch_size, got, most=None):
    async def source():
        for item in items:
            yield item

    async def consume():
        async with aclosing(ain_order(source(), start, lambda: batch_size)) as results:
            async for result in results:
                got.append(result)
                if len(got) == most:
                    break

    asyncio.run(consume())


every_way = pytest.mark.parametrize("run", [plainly, on_a_thread, awaited])


class Workshop:
    """Starts work that ends when the test says so."""

    def __init__(self, after_starting):
        self.futures = []
        self._after_starting = after_starting

    def __call__(self, item):
        self.futures.append(future := Future())
        self._after_starting(item, self.futures)
        return OneStep(future, future.result)


@every_way
def test_results_are_in_input_order_though_work_ends_in_reverse(run):
    def end_each_four(item, futures):
        if item % 4 == 3:
            for each in range(item, item - 4, -1):
                threading.Thread(target=futures[each].set_result, args=[f"r{each}"]).start()

    run(range(40), Workshop(end_each_four), 2, got := [])
    assert got == [f"r{item}" for item in range(40)]


@every_way
@pytest.mark.parametrize(("others_end", "started"), [(False, 6), (True, 24)])
def test_two_batches_are_in_flight_and_eight_are_held(run, others_end, started):
    seen = []

    def end_the_first_late(item, futures):
        if item and others_end:
            futures[item].set_result("other")
        if item == started - 1:
            threading.Timer(0.05, release, [futures]).start()

    def release(futures):
        seen.append(len(futures))
        futures[0].set_result("first")

    workshop = Workshop(end_the_first_late)
    run(itertools.count(), workshop, 3, got := [], most=1)
    assert (got, seen) == (["first"], [started])
    assert all(future.done() for future in workshop.futures)  # leaving has cancelled the rest


@every_way
@pytest.mark.parametrize("where", ["reading", "starting", "settling"])
def test_an_error_comes_after_the_results_before_it(run, where):
    def items():
        yield from range(3)
        if where == "reading":
            raise LookupError(where)
        yield from range(3, 9)

    def fail_the_fourth(item, futures):
        if item == 2:
            threading.Timer(
                0.05, lambda: [futures[n].set_result(f"r{n}") for n in range(3)]
            ).start()
        if item == 3 and where == "starting":
            raise LookupError(where)
        if item == 3:
            futures[3].set_exception(LookupError(where))

    workshop, got = Workshop(fail_the_fourth), []
    with pytest.raises(LookupError, match=where):
        run(items(), workshop, 4, got)
    assert got == ["r0", "r1", "r2"]
    assert all(future.cancelled() for future in workshop.futures[4:])


def test_results_come_while_input_stalls_and_its_reader_ends_with_the_window():
    answered, readers = threading.Event(), []

    def pipe():
        readers.append(threading.current_thread())
        yield "a"
        assert answered.wait(30)
        yield from itertools.repeat("b")

    results = in_order(Stalling(pipe()), OneStep.done, lambda: 4)
    assert next(results) == "a"
    answered.set()
    assert next(results) == "b"
    results.close()
    readers[0].join(30)
    assert not readers[0].is_alive()


def test_awaited_work_is_settled_while_its_caller_is_away_and_leaving_closes_the_source():
    second, events = Future(), []

    async def source():
        try:
            yield OneStep.done("first")
            yield OneStep(second, lambda: events.append("settled") or "second")
            await asyncio.Event().wait()
        finally:
            events.append("closed")

    async def consume():
        async with aclosing(ain_order(source(), lambda work: work, lambda: 4)) as results:
            assert await anext(results) == "first"
            second.set_result(None)
            for _ in range(10):
                await asyncio.sleep(0)
            assert events == ["settled"]
        for _ in range(10):
            await asyncio.sleep(0)
        assert events == ["settled", "closed"]

    asyncio.run(consume())
