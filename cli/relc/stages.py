"""The progress of a command that has several stages."""

from relc.output import watching


class StagedProgress:
    """Shows each stage under its own title. Work outside a stage shows nothing."""

    stage = staticmethod(watching)

    def __call__(self, done: float, total: float | None) -> None:
        pass
