"""What happens at the instant a guard reaches zero: switches, impacts, rest and lift-off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from me314.numerics.dormand_prince import Accuracy
from me314.numerics.impact_law import collide
from me314.numerics.kernel import kernel_for
from me314.numerics.mobility import DEPENDENT, Mobility
from me314.numerics.model import ROUNDING, Model
from me314.numerics.stop import Stop
from me314.numerics.switching import SAME_FORCE, Switching

#: Gaps below this distance touch: they strike together, and a lower bounce is the last.
TOUCH = 1e-10
#: A value this many tolerances from where it should be has jumped, not drifted.
JUMP = 1e4


class Strike(NamedTuple):
    """One impact, with contacts by number."""

    before: np.ndarray
    after: np.ndarray
    contacts: np.ndarray
    impulses: np.ndarray


class Referee:
    """Decides how the motion goes on from an event, and writes that in the model's setting."""

    def __init__(
        self, model: Model, names: Sequence[str], restitution: np.ndarray, accuracy: Accuracy
    ) -> None:
        self.model, self.switching = model, Switching(model)
        self._names, self._restitution, self._accuracy = names, restitution, accuracy
        self._touch = min(TOUCH, 100 * accuracy.atol)
        self.kernel = kernel_for(model, model.now.slots)
        self.events: list[tuple[str, float, str]] = []
        self.strikes: list[Strike] = []
        #: The contacts at rest. Those in the slots carry the load; any others are redundant.
        self.resting: list[int] = []

    def resolve(self, y: np.ndarray, guard: int | None) -> np.ndarray:
        """Return the state just after a guard has fired, or (with None) just after the start."""
        model, count = self.model, len(self._names)
        model.now.thawed[0] = 0
        if guard is not None and self.kernel.is_constrained:
            model.signals.fill(y)
            (y,) = self.kernel.projection(y, model.setting)
        self._y, self._at_start = y.copy(), guard is None
        self.switching.on_edge[:] = False
        levels = self.switching.levels.copy()
        if guard is not None and guard >= count:
            self._cross_switch(*divmod(guard - count, len(levels)))
        else:
            self._now = self.switching.read(self._y)
        is_contact = guard is not None and guard < count
        lifting = guard if is_contact and model.gaps.start + guard in model.now.slots else None
        touching, still = self._meet_contacts(guard if is_contact else None)
        self._choose_closed([i for i in still if i != lifting], touching)
        if guard is not None and len(levels) and (changes := self.switching.changes(levels)):
            self._log("switch", changes)
        self.kernel = kernel_for(model, model.now.slots)
        return self._y

    def _log(self, kind: str, name: str) -> None:
        self.events.append((kind, float(self._y[0]), name))

    def _mobility(self, also: Sequence[int] = ()) -> Mobility:
        """Return the mobility while the constraints, and some other rows, hold."""
        rows = [*range(self.model.constraints.stop), *also]
        return Mobility(self._now.mass, self._now.gradient[rows])

    def _drift(self, rows: slice | np.ndarray) -> np.ndarray:
        """Return how far from zero the integrator may leave some rows that ought to be zero."""
        scale = self._accuracy.atol + self._accuracy.rtol * np.abs(self._y[self.model.q]).max()
        return scale * self._now.reach[rows] + self._now.noise[rows]

    def _cross_switch(self, upward: int, i: int) -> None:
        """Flip a switch. Momentum carries across, and the constraints go on holding."""
        model, y = self.model, self._y
        old = model.snapshot(y)
        self.switching.cross(i, 1 if upward else -1)
        self._now = now = self.switching.read(y)
        if not len(now.momentum) and not model.constraints.stop:
            return
        name, row, held = self.switching.name(i), model.switches.start + i, model.holonomic
        if (np.abs(now.value - old.value)[held] > JUMP * self._drift(held)).any():
            raise Stop(f"a constraint jumps at the switch on {name}, and a body cannot")
        jump = old.momentum - now.momentum if len(now.momentum) else np.zeros(len(now.force) + 1)
        if now.reach[row] > 0 and jump[-1]:
            forces = np.abs(old.force).sum() + np.abs(now.force).sum() + np.abs(now.momentum).sum()
            if abs(jump[-1]) > JUMP * self._drift(row) / now.reach[row] * forces:
                raise Stop(
                    f"the Lagrangian jumps at the switch on {name}, which would take an infinite "
                    "force. Make the step a steep ramp, or model a wall with md.Contact"
                )
        y[model.qdot] += self._mobility().response(jump[:-1], -now.rate[model.constraints])
        self._now = self.switching.read(y)

    def _meet_contacts(self, fired: int | None) -> tuple[np.ndarray, list[int]]:
        """Apply any impact. Return the contacts that touch, and those of them that are still."""
        model, y, now = self.model, self._y, self._now
        gaps = now.value[model.gaps]
        self._thickness = self._touch * now.reach[model.gaps] + 16 * now.noise[model.gaps]
        near = gaps <= self._thickness
        for i in self.resting:
            near[i] = gaps[i] <= max(self._thickness[i], 10 * self._drift(model.gaps.start + i))
        if fired is not None:
            near[fired] = True
        if not len(touching := near.nonzero()[0]):
            return touching, []
        rows, thickness = model.gaps.start + touching, self._thickness[touching]
        normals, rates, mobility = now.gradient[rows], now.rate[rows], self._mobility()
        if (gaps[touching] < -thickness / 2).any():
            self._lift_out(mobility, touching)
        # Slower than this, a gap's rate is within the integrator's error of zero.
        creep = thickness + self._touch * (np.abs(normals) @ np.abs(y[model.qdot]))
        still = self._too_slow_to_bounce(mobility, rows, rates, thickness, creep)
        if ((rates < 0) & ~still).any():
            before = y.copy()
            slow = np.where(still, np.abs(rates), creep)
            jump, impulses = collide(mobility, normals, rates, self._restitution[touching], slow)
            y[model.qdot] += jump
            struck = impulses.nonzero()[0]
            self.strikes.append(Strike(before, y.copy(), touching[struck], impulses[struck]))
            self._log("impact", ", ".join(self._names[i] for i in touching[struck].tolist()))
            self.switching.release()
            self._now = self.switching.read(y)
            rates = self._now.rate[rows]
            creep += self._touch * (np.abs(normals) @ np.abs(jump))
            still = self._too_slow_to_bounce(mobility, rows, rates, thickness, creep)
        while still.any():  # stopping one contact may set another closing
            held = np.concatenate([np.zeros(model.constraints.stop), -rates[still]])
            change = self._mobility(rows[still]).response(0 * now.force, held)
            y[model.qdot] += change
            rates = rates + normals @ change
            if not (closing := ~still & (rates < 0)).any():
                self._now = self.switching.read(y)
                break
            still |= closing
        return touching, touching[still].tolist()

    def _lift_out(self, mobility: Mobility, touching: np.ndarray) -> None:
        """Undo a penetration the size of the integrator's error; refuse a greater one."""
        rows = self.model.gaps.start + touching
        depth = -self._now.value[rows]
        excess = depth - JUMP * np.maximum(self._drift(rows), self._thickness[touching])
        if excess.max() > 0:
            i = excess.argmax()
            raise Stop(
                f'the gap of contact "{self._names[touching[i]]}" jumps to {-depth[i]:.3g}; a gap '
                "must change continuously, so give a step's side a gap of its own"
            )
        allowed = self._thickness[touching] / 8
        self._y[self.model.q] += mobility.least_change(self._now.gradient[rows], depth - allowed)[0]

    def _too_slow_to_bounce(
        self,
        mobility: Mobility,
        rows: np.ndarray,
        rates: np.ndarray,
        thickness: np.ndarray,
        creep: np.ndarray,
    ) -> np.ndarray:
        """Tell which contacts barely move, or are pressed so that a bounce stays within touch."""
        now, still = self._now, np.abs(rates) <= creep
        normals = now.gradient[rows]
        free = (
            normals @ mobility.response(now.force, -now.bias[self.model.constraints])
            + now.bias[rows]
        )
        # Resting on other bodies presses a contact harder than its own fall, but not this much.
        slow = rates**2 <= 1e4 * thickness * np.abs(free).max()
        if not (slow & ~still).any():
            return still
        slow |= still
        pressing = np.zeros(len(rows))
        try:
            pushes = mobility.least_change(normals[slow], -free[slow])[1]
        except Stop:  # they cannot all stay closed
            return still
        pushes = mobility.shared_evenly(normals[slow], pushes)
        pressing[slow] = pushes * ((normals[slow] @ mobility.root) ** 2).sum(axis=1)
        return still | (rates**2 <= 4 * thickness * pressing)

    def _choose_closed(self, still: list[int], touching: np.ndarray) -> None:
        """Find which contacts push and which switches stick, and set the guards' allowances."""
        model, first = self.model, self.model.gaps.start
        closed: list[int] = []
        resting: list[int] = []
        force_scale = 0.0
        if still or len(self.switching.levels):
            closed, resting, force_scale = self._settle(still)
        for i in sorted({*resting} ^ {*self.resting}) if not self._at_start else ():
            self._log("rest" if i in resting else "liftoff", self._names[i])
        self.resting, now = resting, self._now
        held = [first + i for i in closed] + self.switching.stuck
        model.now.slots[:] = -1
        model.now.slots[: len(held)] = held
        noise, margin = now.noise.copy(), np.zeros(len(now.noise))
        for i in touching.tolist():
            if now.rate[first + i] ** 2 <= self._thickness[i] * self._touch * JUMP or i in still:
                margin[first + i] = self._thickness[i]
        for i in resting:
            margin[first + i] = max(self._thickness[i], 3 * self._drift(first + i))
        for row in held:
            noise[row] = 16 * ROUNDING * force_scale / now.reach[row] + 1e-300
            margin[row] = 10 * SAME_FORCE * force_scale / now.reach[row]
        for j, per_row in enumerate((noise, margin)):
            model.allowance[: len(noise) - first, j] = per_row[first:]
            model.allowance[len(noise) - first :, j] = per_row[model.switches]

    def _settle(self, still: list[int]) -> tuple[list[int], list[int], float]:
        """Return the contacts that push, those that rest, and the size of the forces at work."""
        model, tried = self.model, []
        rows = model.gaps.start + np.array(still, dtype=int)
        while True:
            now, stuck = self._now, self.switching.stuck
            if not (np.isfinite(now.force).all() or model.now.thawed[0]):
                model.now.thawed[0] = 1
                self._now = now = model.snapshot(self._y)
            held = [*range(model.constraints.stop), *stuck]
            mobility, normals = self._mobility(stuck), now.gradient[rows]
            free = mobility.response(now.force, -now.bias[held])
            scale = float(
                np.linalg.norm(free) + np.linalg.norm(now.force) / (np.abs(now.mass).max() or 1)
            )
            doubt = SAME_FORCE * (now.reach[rows] * scale + np.abs(now.bias[rows]))
            demand = -(normals @ free + now.bias[rows])
            change, pushes = mobility.least_change(
                normals, np.where(np.abs(demand) > doubt, demand, 0)
            )
            reaction = now.mass @ (free + change) - now.force - pushes @ normals
            forces = (
                np.linalg.lstsq(now.gradient[held].T, reaction, rcond=None)[0]
                if stuck
                else pushes[:0]
            )
            tried.append(self.switching.levels.copy())
            if not self.switching.correct_one(
                now, free + change, forces[model.constraints.stop :], scale
            ):
                break
            if any((levels == self.switching.levels).all() for levels in tried):
                raise self.switching.chatter(int((tried[-1] != self.switching.levels).argmax()))
            self.switching.on_edge |= tried[-1] != self.switching.levels
            self._now = self.switching.read(self._y)
        ways = normals @ mobility.root
        pushing = pushes * (ways**2).sum(axis=1) > doubt
        rests = pushing.copy()
        if pushing.any() and not pushing.all():  # some could share the load, or are held in place
            tight = pushing | (normals @ change - demand <= JUMP * doubt)
            shares = mobility.shared_evenly(normals[tight], pushes[tight])
            rests[tight] |= shares * (ways[tight] ** 2).sum(axis=1) > JUMP * doubt[tight]
            fit = np.linalg.lstsq(ways[pushing].T, ways.T, rcond=None)[0].T @ ways[pushing]
            implied = np.linalg.norm(ways - fit, axis=1) <= DEPENDENT * np.linalg.norm(ways, axis=1)
            rests |= implied & tight
        closed, resting = (
            [i for i, yes in zip(still, x, strict=True) if yes] for x in (pushing, rests)
        )
        forces_at_work = [
            now.force,
            now.mass @ free,
            pushes * now.reach[rows],
            now.grip[now.grip > 0],
        ]
        return closed, resting, sum(float(np.linalg.norm(force)) for force in forces_at_work)
