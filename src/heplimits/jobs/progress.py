"""A progress bar on standard error, which appears once a job has lasted a moment."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0


class ProgressBar:
    """Counts finished tasks against a total that may be revised."""

    def __init__(self, title: str, *, shown: bool | None) -> None:
        self.done = self.total = 0
        self._title = title
        self._wanted = sys.stderr is not None and sys.stderr.isatty() if shown is None else shown
        self._due = time.monotonic() + (0.0 if shown else _PATIENCE)
        self._bar: Progress | None = None

    def advance(self) -> None:
        """Count one more task."""
        self.done += 1
        if self._bar is None and self._wanted and time.monotonic() >= self._due:
            self._bar = self._start()
        if self._bar is not None:
            # A bar that reaches its total stops estimating, and an adaptive job may go on.
            total = max(self.total, self.done + 1e-9)
            self._bar.update(self._bar.task_ids[0], completed=self.done, total=total)

    def close(self) -> None:
        """Take the bar down."""
        if self._bar is not None:
            self._bar.stop()

    def _start(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=console,
            transient=console.is_terminal,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        bar.add_task(self._title, completed=self.done, total=self.total)
        bar.start()
        return bar
