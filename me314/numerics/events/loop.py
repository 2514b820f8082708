"""The loop of a run: step, search the step for an event, take its transition, and go on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.integrate import OdeSolver, Radau

from me314.numerics.events.bridging import only_forces_differ, only_watched, rest_of, retimed
from me314.numerics.events.diagnosis import SINGULAR_POSE, loses_rank, why_stuck
from me314.numerics.events.guards import (
    ContactGuard,
    Guard,
    SwitchGuard,
    allowances,
    guard_values,
    guards_of,
)
from me314.numerics.events.journal import Journal
from me314.numerics.events.lone_bounce import Bounce, lone_bounce
from me314.numerics.events.pace import BATCH, Pace, is_stiff
from me314.numerics.events.poses import EVERY_STEP, PoseWatch, has_linkage
from me314.numerics.events.search import Found, Search
from me314.numerics.events.slipping import FrictionGuard
from me314.numerics.events.switching import (
    check_data,
    check_poles,
    check_release,
    check_slopes,
    is_short_of_edge,
    leaps,
    read_levels,
)
from me314.numerics.events.time_stepping import (
    TimeStepper,
    check_size,
    resume_events,
    usual_time_step,
)
from me314.numerics.events.timetable import cross_edge, next_edge
from me314.numerics.events.transitions import begin, go_on
from me314.numerics.events.when import fire_events
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import kernel_for, projected
from me314.numerics.model.mode import Mode
from me314.numerics.stepping.dormand_prince import DormandPrince
from me314.numerics.stepping.polynomial import state_at
from me314.numerics.stepping.record import Change, Record
from me314.numerics.stepping.slope import Slope
from me314.numerics.stepping.solvers import SolverStepper
from me314.numerics.stepping.workspace import Stepper, Workspace
from me314.numerics.stop import NeedsTimeSteps, SharingMatters, StepTooSmall, Stop
from me314.numerics.tolerances import (
    BRIDGE_FIT,
    HUGE,
    LEAP,
    MUCH_NOISE,
    ON_GRID,
    ROUGH_BRIDGE_FIT,
    ROUNDING,
    SHORTEST_RESTART,
)

#: The first step is this share of the longest.
FIRST_STEP = 1 / 8
#: A step is too long for its guards if the search had to look at parts shorter than this share.
FINEST_WANTED = 1 / 8
#: Bounces that die out get shorter steps, in which a low bounce is not lost. The step after an
#: event is at most this many times the part before it, but at least this share of the last step.
RESTART_GROWTH, RESTART_LEAST = 100, 0.1
#: A step that is taken again, to end at an event, is this many times as long as the way there.
JUST_PAST = 1.005
#: One that is taken again, to keep clear of the end of a slide, goes this share of the way.
JUST_SHORT = 0.9
#: Time-stepping goes on for at least this many steps. Each try at leaving it doubles that.
FEWEST_TIME_STEPS = 8


class Integration:
    """One run. However it ends, ``record`` holds the motion up to the state ``y`` at ``t``."""

    def __init__(
        self, start: Instant, workspace: Workspace, solver: type[OdeSolver] | None, may_switch: bool
    ) -> None:
        self.record = Record(len(start.y))
        self.record.enter(start.mode)
        self.journal = Journal()
        self._patience = FEWEST_TIME_STEPS
        self.t, self.y = start.t, start.y
        self._start = self._phase = start
        self._first_stuck = dict.fromkeys(start.mode.stuck, start)
        self._workspace = workspace
        self._accuracy = start.system.accuracy
        self._solver, self._may_switch = solver, may_switch
        self._has_inputs = bool(start.mode.parameters.signals)
        self._has_constraints = bool(start.model.rows.constraints)

    def run(
        self, progress: bool, most_steps: float, always_time_step: bool, is_under_way: bool
    ) -> None:
        """Integrate to the end, or raise :class:`Stop`.

        A motion that ``is_under_way`` has had the events of its first instant already.
        """
        pace = Pace(self._start.system, progress, most_steps)
        try:
            if always_time_step:
                self._time_step(pace, self._accuracy.max_step, may_resume=False)
            else:
                self._locate_events(pace, is_under_way)
        except StepTooSmall as stop:
            check_slopes(self._instant(), self._first_stuck)
            raise Stop(why_stuck(self._instant(), self._start, stop.saw_nan)) from None
        except Stop as stop:
            if stop.time is not None:
                self.t = float(stop.time)
            raise
        finally:
            self.record.enter(self._phase.mode)  # the last state may follow an event
            pace.line.clear()

    def _locate_events(self, pace: Pace, is_under_way: bool) -> None:
        """Follow the events one by one, and time-step through any stretch where that fails."""
        resumed: Instant | None = None
        while self._goes_on:
            try:
                first = resumed or self._first_instant(is_under_way)
                self._enter(first, FIRST_STEP * self._accuracy.max_step)
                self._step_to_end(pace)
            except (NeedsTimeSteps, StepTooSmall) as trouble:
                if isinstance(trouble, StepTooSmall) and not self._phase.mode.rubs:
                    raise
                self.journal.sharing_matters |= isinstance(trouble, SharingMatters)
                began, h = self.t, usual_time_step(self._accuracy)
                try:
                    resumed = self._time_step(pace, h, may_resume=True)
                finally:
                    self.journal.add_time_stepping(str(trouble), began, self.t, h)

    def _time_step(self, pace: Pace, h: float, may_resume: bool) -> Instant | None:
        """Time-step to the end, or return the instant from which events can be located again."""
        before, t_end = self._phase.mode, self._accuracy.t_end
        mode = Mode(before.parameters, before.enforced, before.levels, is_time_stepped=True)
        instant = self._instant().with_mode(mode)
        stepper = TimeStepper(self._workspace, self.record)
        count, next_try = 0, self._patience
        while self._goes_on:
            instant = stepper.advance(instant, h)
            is_last = t_end - instant.t < ON_GRID * h + ROUNDING * abs(t_end)
            if instant.events or instant.mode.levels != self._phase.mode.levels:
                instant = fire_events(instant, self._phase.mode, has_moved=False)
                check_data(instant)
            self.journal.add(instant.events)
            self.journal.sharing_matters |= stepper.sharing_matters
            if instant.events:
                instant = replace(instant, events=())
            self._phase = instant
            self.t, self.y = t_end if is_last else instant.t, instant.y
            count += 1
            pace.report(self.t)
            pace.check_memory(len(self.record.data))
            if may_resume and self._goes_on and count >= next_try and stepper.is_calm:
                next_try = count + self._patience
                self._patience *= 2
                if resumed := resume_events(instant, before):
                    return resumed
        if stepper.sinking:
            self.journal.note(str(stepper.sinking))
        return None

    @property
    def _goes_on(self) -> bool:
        return self.t < self._accuracy.t_end and not self.journal.has_ended

    def _first_instant(self, is_under_way: bool) -> Instant:
        as_given = self._start if is_under_way else read_levels(self._start, even_on_edge=True)
        return fire_events(begin(self._start), as_given.mode, has_moved=False)

    def _instant(self) -> Instant:
        return Instant.of(self._phase.system, self.y, self._phase.mode)

    def _open_phase(self, instant: Instant, change: Change) -> None:
        self._phase = instant
        self.journal.add(instant.events)
        self.record.enter(instant.mode, change)
        self._workspace.enter(instant)

    def _enter(self, instant: Instant, h: float, change: Change = Change.ANYTHING) -> None:
        """Begin a phase, with the stepper and the search that its mode needs."""
        model, workspace = instant.model, self._workspace
        check_size(instant)
        check_data(instant)
        for switch in instant.mode.stuck:
            self._first_stuck.setdefault(switch, instant)
        self._open_phase(instant, change)
        self._kernel = kernel = kernel_for(model, instant.mode)
        self._search = search = workspace.tool(Search, model.built(guard_values, kernel))
        if search.lines:
            search.allowance[:] = allowances(instant)
        self._is_noisy = bool(model.rows.switches) and instant.now.noise.max() > MUCH_NOISE
        self._stepper: Stepper
        self._watch: PoseWatch
        if self._solver:
            self._stepper = SolverStepper(workspace, kernel, search, self._solver)
        else:
            self._stepper = workspace.tool(DormandPrince, kernel, search)
        accuracy = self._accuracy
        if not self._solver and _stays_put(instant):
            h = accuracy.t_end - instant.t
            accuracy = replace(accuracy, max_step=max(h, accuracy.max_step))
        self._next_edge = accuracy.t_end if self._solver else next_edge(instant)
        if self._next_edge < accuracy.t_end:
            accuracy = replace(accuracy, t_end=self._next_edge)
        self._stepper.restart(instant.y, h, accuracy)
        self.t, self.y = instant.t, self._stepper.y
        if change is Change.RATES:
            self._watch.resume(instant)
        elif change is Change.NOTHING:
            self._watch.carry_on(instant)
        elif change is Change.FORCES:
            self._watch.change_forces(instant, is_near=len(self.record) - 1 in self.record.bridges)
        else:
            self._watch = PoseWatch(instant, self.record, self.journal)

    def _step_to_end(self, pace: Pace) -> None:
        """Take steps, search the last of them, and take the transition of any guard it crosses."""
        work = 0  # steps and extra scans, since the last batch
        while self._goes_on:
            stepper, search = self._stepper, self._search
            is_wary = self._has_inputs or self._is_noisy
            steps = stepper.advance(EVERY_STEP if is_wary else self._watch.usual_health)
            self.record.data += steps.polynomials.data
            self.t, self.y = stepper.t, stepper.y
            work += len(steps.healths)
            found = None
            if steps.suspects:
                found = search.first_crossing()
                work += search.scans
                if search.finest < FINEST_WANTED and not found:
                    stepper.h /= 2
            if found:
                self._meet_guard(found, pace)
            else:
                self._keep_steps(steps.healths)
            pace.report(self.t)
            if work >= BATCH and self.t < self._accuracy.t_end:
                work = 0
                self._take_stock(pace)

    def _keep_steps(self, healths: list[float]) -> None:
        """Go on from steps that have crossed no guard."""
        watch, is_last = self._watch, self.t >= self._accuracy.t_end
        if self._has_constraints and is_last and watch.is_near(self._search.step, 1):
            self.record.bridges.add(len(self.record) - 1)
        if self._has_inputs:
            self.record.keep_inputs(1.0)
        if is_last:
            watch.see_end(1.0)
        if renewed := watch.see(healths, self.y):
            watch.change_rows(renewed)
            self._enter(renewed, self._stepper.h, Change.NOTHING)
        if self.t == self._next_edge and not is_last:
            self._follow_timetable()
        elif quieter := self._with_less_noise():
            self._enter(quieter, self._stepper.h)
        elif self._has_constraints and not is_last:
            self._cross_singular_pose(watch.bridge_ahead(self.y, self._bridge_fit))

    def _follow_timetable(self) -> None:
        """Begin a phase at an edge whose time was known. Only the forces change there."""
        self.y[0] = self.t
        instant, self._next_edge = cross_edge(self._phase.continued_to(self.y))
        self._open_phase(instant, Change.ANYTHING)
        until_next = replace(self._accuracy, t_end=self._next_edge)
        self._stepper.restart(self.y, self._stepper.h, until_next)

    def _meet_guard(self, found: Found, pace: Pace) -> None:
        """End the phase where the last step has crossed a guard."""
        watch, step = self._watch, self._search.step
        is_degraded = self._has_constraints and watch.is_degraded(step, found.fraction)
        is_near = is_degraded and watch.is_near(step, found.fraction)
        if is_degraded and not self._has_inputs and self._redo_step(found, is_near):
            return
        if not is_near and self._ends_slide_abruptly(found):
            self._step_again(found.fraction * JUST_SHORT)
            return
        if is_near:
            self.record.bridges.add(len(self.record) - 1)
        watch.see_end(found.fraction)
        before = self._phase
        self._end_phase(found, may_project=not is_near)
        pace.check_crowding(self.journal.events, before, self._phase)

    def _ends_slide_abruptly(self, found: Found) -> bool:
        if found.guard is None or self._solver or self._has_inputs:
            return False
        guard = self._phase.model.built(guards_of)[found.guard]
        if not isinstance(guard, FrictionGuard):
            return False
        return guard.stops_abruptly(self._phase, self._search.step, found.fraction)

    def _redo_step(self, found: Found, is_near: bool) -> bool:
        """Replace a step that a singular pose near its event has spoilt. Tell whether it was."""
        watch, step = self._watch, self._search.step
        if not is_near:
            if not self._overshoots(found):
                return False
            self._step_again(found.fraction * JUST_PAST)
        elif (bridge := watch.bridge_within(step, found.fraction, self._bridge_fit)) is not None:
            self._cross_singular_pose(bridge)
        elif self._solver or watch.is_near(step, 0):
            return False
        else:
            self._step_again(found.fraction / 2)
        return True

    @property
    def _bridge_fit(self) -> float:
        return ROUGH_BRIDGE_FIT if self._solver else BRIDGE_FIT

    def _overshoots(self, found: Found) -> bool:
        """Tell whether the last step went far past its event, where a singular pose may be."""
        return not self._solver and JUST_PAST - 1 < found.fraction < JUST_PAST**-2

    def _step_again(self, share: float) -> None:
        """Replace the last step by a shorter one. One across a singular pose can be too rough."""
        step = self.record.take_back()
        self._stepper.restart(step[0], share * step[1, 0], self._accuracy)
        self.t, self.y = self._stepper.t, self._stepper.y

    def _with_less_noise(self) -> Instant | None:
        """Return the instant to go on from, if the guards' allowances have become far too wide."""
        if not self._is_noisy:
            return None
        self._is_noisy, instant, noise = False, self._instant(), self._phase.now.noise
        has_fallen = (noise > MUCH_NOISE) & (noise > 2 * instant.now.noise)
        return instant if has_fallen.any() else None

    def _cross_singular_pose(self, step: np.ndarray | None) -> None:
        """Follow a bridge, if there is one, to its end or to an event that leaves its path."""
        watch = self._watch
        while step is not None:
            search, before = self._search, self._phase
            search.step[:] = step
            self.record.bridges.add(len(self.record))
            self.record.data += step.data
            search.scan()
            self._stepper.h = step[1, 0] / 4
            found, count = search.first_crossing() or Found(1.0, None), len(self.journal.events)
            is_across = found.fraction == 1 and step[0, 0] + step[1, 0] < self._accuracy.t_end
            watch.see_bridge(step, found.fraction)
            self._end_phase(found, may_project=is_across)
            if found.fraction == 1 or not self._goes_on:
                return
            step = rest_of(step, found.fraction)
            if not only_watched(before, self._phase, self.journal.events[count:]):
                step = retimed(step, before, self._phase)
            if step is None:
                watch.check_way_out(self._phase)

    def _end_phase(self, found: Found, may_project: bool) -> None:
        """Cut the last step short where the search says, and take the guard's transition.

        Next to a singular pose, projecting onto the constraints would magnify the state's error.
        """
        phase, fraction = self._phase, found.fraction
        guard = None if found.guard is None else phase.model.built(guards_of)[found.guard]
        h = self._stepper.h * min(max(RESTART_GROWTH * fraction, RESTART_LEAST), 1)
        if fraction == 0:  # the same step again could fail by the same rounding, without end
            h = min(h, RESTART_LEAST * self._search.step[1, 0])
        h = max(h, SHORTEST_RESTART * self._accuracy.max_step)
        if guard and guard.holds_equality(phase.mode):
            fraction = 0.0  # a smooth function that leaves zero has been leaving all along
        if phase.mode.parameters.signals:
            self.record.keep_inputs(fraction)
        self.y = state_at(self._search.step, fraction)
        self.t = self.y[0] = min(self.y[0], self._accuracy.t_end)
        instant = phase.continued_to(self.y)
        if isinstance(guard, ContactGuard) and (bounce := lone_bounce(instant, guard.contact)):
            self._fly_on(bounce, h)
            return
        if may_project:
            instant = projected(instant)
        if instant.t == phase.t:
            for switch, crossing in phase.crossings.items():
                instant = instant.with_crossing(switch, crossing)
        step, arrival = self._search.step, instant
        if isinstance(guard, SwitchGuard) and leaps(instant, guard.switch, step, fraction):
            beyond = phase.continued_to(state_at(step, fraction + LEAP))
            instant = fire_events(go_on(beyond, phase.mode), phase.mode, has_moved=True)
        elif guard and not (instant.t > phase.t and _is_false_alarm(guard, instant)):
            instant = fire_events(guard.transition(instant), phase.mode, instant.t > phase.t)
        elif phase.mode.levels:
            check_poles(instant)
        if phase.mode.stuck:
            check_release(instant, phase.mode, self._first_stuck)
        self._enter(instant, h, _change_made(guard, phase, arrival, instant))

    def _fly_on(self, bounce: Bounce, h: float) -> None:
        """Begin a phase after a lone bounce. It keeps the stepper, and no gap needs a margin."""
        self._open_phase(bounce.after, Change.RATES)
        self._search.allowance[:] = 0
        self._search.allowance[:, 0] = bounce.noise
        self._stepper.restart(bounce.after.y, h, self._accuracy)
        self.y = self._stepper.y
        self._watch.resume(bounce.after)

    def _take_stock(self, pace: Pace) -> None:
        try:
            pace.look(self.t, self._kernel, self.journal.events, len(self.record.data))
        except Stop:
            here = self._instant()
            check_slopes(here, self._first_stuck)
            if np.abs(here.q).max() < HUGE and loses_rank(here, self._phase):
                raise Stop(SINGULAR_POSE) from None
            raise
        pace.check_creep(self._instant())
        if not (self._may_switch and pace.may_be_stiff):
            return
        if is_stiff(self._workspace.tool(Slope, self._kernel), self.y, self._stepper.h):
            self._solver, self._may_switch = Radau, False
            self.journal.note(
                f"the system is stiff, so the method changed to Radau at t = {self.t:.4g}"
            )
            self._enter(self._instant(), self._stepper.h)


def _change_made(guard: Guard | None, phase: Instant, arrival: Instant, after: Instant) -> Change:
    """Tell what a guard's transition has changed, as far as the watch on the poses cares."""
    if isinstance(guard, ContactGuard) and after.mode is phase.mode:
        return Change.RATES
    if isinstance(guard, SwitchGuard):
        if _keeps_linkage_going(guard, phase, after):
            return Change.NOTHING
        if has_linkage(phase.model) and only_forces_differ(arrival, after):
            return Change.FORCES
    return Change.ANYTHING


def _keeps_linkage_going(guard: SwitchGuard, before: Instant, after: Instant) -> bool:
    """Tell whether a user's event only watched, so the motion before it may serve a bridge."""
    return (
        guard.switch >= after.model.own_switch_count
        and any(after.mode.enforced)
        and after.mode.enforced == before.mode.enforced
        and only_watched(before, after, after.events)
    )


def _is_false_alarm(guard: Guard, instant: Instant) -> bool:
    if not isinstance(guard, SwitchGuard) or guard.switch in instant.mode.stuck:
        return False
    return is_short_of_edge(instant, guard.switch)


def _stays_put(instant: Instant) -> bool:
    """Tell whether contacts hold every coordinate, and nothing changes with time to free one."""
    model, mode = instant.model, instant.mode
    held = len(mode.held_rows(model.rows))
    if not held or held + sum(mode.enforced) < len(model.names) or model.changes_with_time:
        return False
    return bool((np.abs(instant.qdot) <= instant.errors[model.qdot]).all())
