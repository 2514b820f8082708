"""How any part of the simulator says that a run cannot go on."""

from __future__ import annotations

from me314.errors import ModelError


class Stop(ModelError):
    """Carries the cause. During a run it becomes a ``SimulationError`` with the trajectory."""

    def __init__(self, cause: str, time: float | None = None) -> None:
        super().__init__(cause)
        self.time = time
