"""A progress bar with the time left, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from node_host.cli.output import console


@contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[float], None] | None]:
    """Yields a function to call with the share that is done, or None if nobody would see it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True) as bar:
        task = bar.add_task(activity, total=1)
        yield lambda share: bar.update(task, completed=share)
