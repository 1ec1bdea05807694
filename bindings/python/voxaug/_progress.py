"""A progress bar that C++ can drive."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def window_progress(shown: bool | None) -> Iterator[Callable[[int, int], None]]:
    """Gives `report(done, total)`. With None, the bar shows on a terminal alone."""
    with tqdm(unit="window", leave=False, disable=None if shown is None else not shown) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report
