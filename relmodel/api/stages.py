"""Progress of work that has several stages, such as rendering, training a judge and scoring."""

from contextlib import AbstractContextManager, nullcontext

from datagen.core.progress import Progress


def stage(progress: Progress, title: str) -> AbstractContextManager[Progress]:
    """The `Progress` of one stage: `progress.stage(title)` if it has that method, and else `progress` itself."""
    return progress.stage(title) if hasattr(progress, "stage") else nullcontext(progress)
