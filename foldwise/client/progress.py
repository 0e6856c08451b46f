"""A job's progress, drawn on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich.console import Console

from foldwise.client.text import printable
from foldwise.contracts.jobs import Job

Watcher = Callable[[Job], None]


@contextmanager
def watching(progress: bool | Watcher) -> Iterator[Watcher | None]:
    """The caller's own watcher; or a bar, if one is wanted and a person is there to see it."""
    if not isinstance(progress, bool):
        yield progress
        return
    console = Console(stderr=True)
    visible = find_spec("ipywidgets") if console.is_jupyter else console.is_terminal
    if not (progress and visible):
        yield None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("queued", total=None)
        yield lambda job: bar.update(
            task,
            description=printable(job.waiting_for or job.status),
            completed=job.progress.completed,
            total=job.progress.total or None,
        )
