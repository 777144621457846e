"""Telling how far a job is, and timing its stages. A terminal gets bars; a log gets plain lines."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from docclust_spark.terminal import printable

TaskCounter = Callable[[], tuple[int, int]]  # finished and all tasks of what Spark is running


class Progress:
    """For the Python API: lines go to the `docclust` logger."""

    def __init__(self, timings: dict[str, float] | None = None) -> None:
        self.timings = {} if timings is None else timings

    def say(self, line: str) -> None:
        logging.getLogger("docclust").info("%s", printable(line))

    def update(self, detail: str) -> None:
        """News from within a stage."""
        self.say(f"  {detail}")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        with self._showing(name):
            yield
        self.timings[name] = round(time.perf_counter() - began, 3)
        self.say(f"{name}: {self.timings[name]:.1f} s")

    @contextmanager
    def _showing(self, name: str) -> Iterator[None]:
        yield


class LogProgress(Progress):
    def say(self, line: str) -> None:
        with suppress(BrokenPipeError):  # the job goes on when the reader of its log has gone
            print(printable(line), file=sys.stderr, flush=True)


class TerminalProgress(LogProgress):
    def __init__(self, count_tasks: TaskCounter) -> None:
        super().__init__()
        self._count_tasks, self._detail = count_tasks, ""

    def update(self, detail: str) -> None:
        self._detail = printable(detail)

    @contextmanager
    def _showing(self, name: str) -> Iterator[None]:
        from rich import progress as bars
        from rich.console import Console

        columns = bars.TextColumn(name), bars.BarColumn(), bars.TimeElapsedColumn()
        detail = bars.TextColumn("{task.description}", markup=False)
        self._detail, over = "", threading.Event()
        with bars.Progress(*columns, detail, console=Console(stderr=True), transient=True) as display:

            def follow() -> None:
                bar = display.add_task("", total=None)
                while not over.wait(0.25):
                    done, tasks = self._count_tasks()
                    # Half a task more, so that a finished Spark stage does not stop the clock.
                    display.update(bar, description=self._detail, completed=done + 0.5, total=tasks + 1)

            follower = threading.Thread(target=follow, daemon=True)
            follower.start()
            try:
                yield
            finally:
                over.set()
                follower.join()


def command_progress(count_tasks: TaskCounter) -> Progress:
    return TerminalProgress(count_tasks) if sys.stderr.isatty() else LogProgress()
