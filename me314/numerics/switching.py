"""Keep each switch at the right level, and decide when friction sticks."""

from __future__ import annotations

import numpy as np

from me314.numerics.model import Model, Snapshot
from me314.numerics.stop import Stop
from me314.numerics.switches import STUCK

#: Within this many rounding errors of an edge, a switch's argument does not tell its side.
ON_EDGE = 64
#: Forces, or accelerations, that differ by less than this fraction of their size are equal.
SAME_FORCE = 1e-10

CURE = (
    "Smooth it, as with tanh(x / 0.001) for sign(x); or if it is a corner in a gap, give each side "
    "a Contact of its own"
)


class Switching:
    """The levels of a model's switches, which live in its setting."""

    def __init__(self, model: Model) -> None:
        self._model, self.levels = model, model.now.levels
        self._staircase = np.array(
            [switch.staircase for switch in model.graph.switches], dtype=bool
        )
        self._on_rates = model.holds_rates[model.switches]
        #: The switches that have just reached an edge, whatever rounding says.
        self.on_edge = np.zeros(len(self.levels), dtype=bool)

    def name(self, i: int) -> str:
        """Name a switch by its argument."""
        return self._model.switch_names[i]

    def changes(self, before: np.ndarray) -> str:
        """Name the switches whose levels are no longer these."""
        changed = (before != self.levels).nonzero()[0]
        return ", ".join(self.name(i) + " sticks" * bool(self.levels[i] == STUCK) for i in changed)

    @property
    def stuck(self) -> list[int]:
        """The rows of the switches that are stuck."""
        return (self._model.switches.start + (self.levels == STUCK).nonzero()[0]).tolist()

    def cross(self, i: int, direction: int) -> None:
        """Move a switch past the edge that it has reached."""
        self.levels[i] = self.levels[i] + direction if self._staircase[i] else direction
        self.on_edge[i] = True

    def release(self) -> None:
        """Forget the edges that rates were on, because an impact has changed the rates."""
        self.levels[self.levels == STUCK] = 0
        self.on_edge &= ~self._on_rates

    def read(self, y: np.ndarray, at_start: bool = False) -> Snapshot:
        """Set each level from its argument, and return the snapshot at those levels."""
        if not len(self.levels):
            return self._model.snapshot(y)
        for _ in range(len(self.levels) + 2):  # one switch may be inside another's argument
            now = self._model.snapshot(y)
            x, doubt = now.value[self._model.switches], ON_EDGE * now.noise[self._model.switches]
            seen = np.where(self._staircase, np.floor(x), np.sign(x))
            clear = (
                np.where(self._staircase, np.abs(x - self.levels - 0.5) - 0.5, np.abs(x)) > doubt
            )
            change = (clear | at_start) & ~self.on_edge & (self.levels != STUCK) & np.isfinite(x)
            if (seen == self.levels)[change].all():
                break
            self.levels[change] = seen[change]
        return now

    def correct_one(self, now: Snapshot, qddot: np.ndarray, held: np.ndarray, scale: float) -> bool:
        """Change the first level that the coming motion contradicts; tell whether there was one.

        ``held`` is the force in each stuck switch, and ``scale`` a typical acceleration.
        """
        rows = self._model.switches
        x, reach = now.value[rows], now.reach[rows]
        trend = np.where(
            self._on_rates, now.gradient[rows] @ qddot + now.bias[rows], now.rate[rows]
        )
        level_trend = np.where(self._on_rates, reach * scale + np.abs(now.bias[rows]), 0)
        moving = (
            np.abs(trend) > SAME_FORCE * level_trend + ON_EDGE * now.noise[rows] * ~self._on_rates
        )
        at_edge = (self.on_edge | (np.abs(x) <= ON_EDGE * now.noise[rows])) & ~self._staircase
        forces = iter(held)
        for i, level in enumerate(self.levels.tolist()):
            if level == STUCK:
                force = next(forces)
                if not now.grip[i] >= 0:
                    raise self.chatter(i)
                if abs(force) > now.grip[i] * (1 + SAME_FORCE):
                    self.cross(i, -int(np.sign(force)))
                    return True
            elif at_edge[i] and moving[i] and level * trend[i] <= 0:
                sticks = level != 0 and now.grip[i] > 0
                self.levels[i] = STUCK if sticks else np.sign(trend[i])
                return True
        return False

    def chatter(self, i: int) -> Stop:
        """Explain a switch that flips without end."""
        return Stop(
            f"the switch on {self.name(i)} chatters: whichever side it is on, the motion drives it "
            f"back, so it flips without end. {CURE}"
        )
