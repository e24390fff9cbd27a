"""Host threads. They pay where the work frees the GIL, as Arrow, NumPy and our numba code do."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import pyarrow as pa

Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


def thread_count() -> int:
    """Arrow's count, which follows OMP_NUM_THREADS as those of torch and BLAS do."""
    return pa.cpu_count()


@contextmanager
def thread_pool() -> Iterator[Mapper]:
    """Yields a `map_threads` whose threads last, for many short rounds of work."""
    count = thread_count()
    with ThreadPoolExecutor(count) as pool:

        def map_items(work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
            items = list(items)
            if count == 1 or len(items) < 2:
                return [work(item) for item in items]
            if len(items) > count:
                return list(pool.map(work, items))
            # This thread takes an item too, which spares one wake-up in each round.
            others = [pool.submit(work, item) for item in items[1:]]
            return [work(items[0]), *(other.result() for other in others)]

        yield map_items


def map_threads(work: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    """`work` on each item, with the results in order."""
    with thread_pool() as map_items:
        return map_items(work, items)


def iterate_threads(
    work: Callable[[Any], Result], items: Sequence[Any], threads: int
) -> Iterator[Result]:
    """The results in order, while the threads work on the next few items."""
    if len(items) == 1:
        yield work(items[0])
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike a pool's, this thread is not waited for after Ctrl-C or an error."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
