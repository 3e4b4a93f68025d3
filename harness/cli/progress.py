"""The progress bar. It appears on a terminal alone: in a log, its pace would be a channel out of the sandbox."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

WAITING_FOR_MOMENT = "Waiting for the run's next fixed moment to end."


@contextmanager
def progress_bar(when_done: str = "") -> Iterator[Callable[[int, int], None] | None]:
    """Give an `on_progress` for the library, or None off a terminal. `when_done` replaces a full bar.

    A total of 0 hides the bar until it is told of more.
    """
    if not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Column, Table

    done, total, spinner = 0, 0, Spinner("line")

    def line() -> Table:
        # It never wraps, so a notice or a verifier's log line can erase it and take its place.
        grid = Table.grid(Column(no_wrap=True), Column(no_wrap=True), padding=(0, 1))
        if when_done and done == total:
            grid.add_row(spinner, f"All {total:,} answered. {when_done}")
        else:
            grid.add_row(ProgressBar(total, done, width=30), f"{done:,} of {total:,}")
        return grid

    # Other output is not redirected through rich, which would read markup in it.
    live = Live(
        get_renderable=line,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=8,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def on_progress(now_done: int, now_total: int) -> None:
        nonlocal done, total
        done, total = now_done, now_total
        if not total:
            live.stop()
        elif not live.is_started:  # It starts late, so that it does not overwrite the passphrase prompt.
            live.start(refresh=True)
            live.console.show_cursor()  # Otherwise a killed command would leave the cursor hidden.

    try:
        yield on_progress
    finally:
        with suppress(OSError):  # The terminal may have been closed.
            live.stop()
