"""Reads and writes cases on threads, so that the network never waits for a file."""

import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from tqdm import tqdm

from voxaug._command._messages import counted, one_line
from voxaug._errors import Error


class Case(NamedTuple):
    name: str
    read: Callable[[], Any]
    deliver: Callable[[Any], Any]
    """Takes the prediction, and gives the case's result."""


def work_through(
    cases: Sequence[Case],
    predict: Callable[[Any], Any],
    readers: int,
    writers: int,
    *,
    shows_bar: bool,
) -> list[Any]:
    """The result of each case. One that fails is named at once, and in an error at the end."""
    results: list[Any] = [None] * len(cases)
    failures: dict[int, Exception] = {}
    readers, writers = max(readers, 1), max(writers, 1)
    reading, writing = ThreadPoolExecutor(readers), ThreadPoolExecutor(writers)
    ahead = deque(reading.submit(case.read) for case in cases[:readers])
    behind: deque[tuple[int, Future[Any]]] = deque()

    def attempt(number: int, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except Exception as error:
            tqdm.write(f"error: {cases[number].name}: {one_line(error)}", file=sys.stderr)
            # Its traceback would keep the arrays of the case.
            failures[number] = error.with_traceback(None)
            return None

    def collect(pending: int) -> None:
        while behind and (len(behind) > pending or behind[0][1].done()):
            number, written = behind.popleft()
            results[number] = attempt(number, written.result)

    def step(number: int) -> None:
        future = ahead.popleft()
        ahead.extend(reading.submit(case.read) for case in cases[number + readers :][:1])
        behind.append((number, writing.submit(cases[number].deliver, predict(future.result()))))

    try:
        for number in tqdm(range(len(cases)), unit="case", disable=None if shows_bar else True):
            attempt(number, partial(step, number))
            collect(writers)
        collect(0)
    finally:
        reading.shutdown(cancel_futures=True)
        writing.shutdown()
    if failures:
        causes = [f"{cases[k].name} ({one_line(error)})" for k, error in sorted(failures.items())]
        raise Error(
            f"{len(failures)} of {counted(len(cases), 'case')} failed: {'; '.join(causes[:10])}"
        )
    return results
