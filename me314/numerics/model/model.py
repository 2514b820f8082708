"""One system and its gaps as CasADi graphs: built once, then used with any parameters.

The state is the vector ``y = (t, q, qdot, inputs)``. Whatever else can change without building
anything again is in the mode. No run can change what a model gives another.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

import casadi as ca
import numpy as np
import sympy as sp

from me314.errors import raise_faults
from me314.expressions.display import brief
from me314.expressions.splines import DEGREE, Spline
from me314.expressions.symbolic import name_of, nodes, symbols_in
from me314.frames import Frame
from me314.loads import Load, SoftContact, SpringDamper, TorsionSpringDamper
from me314.numerics.accuracy import Accuracy
from me314.numerics.model.formulas import Formulas, misplaced, written_out
from me314.numerics.model.graph import STEPS, Graph, Speeds
from me314.numerics.model.mode import Setting
from me314.numerics.model.routine import Routine, column
from me314.numerics.model.rows import Rows, Surface, depends, span
from me314.numerics.model.sticking import (
    friction_of,
    with_conditions_at_rest,
    with_friction_centred,
)
from me314.numerics.model.triggers import Constraints, Trigger
from me314.numerics.tolerances import (
    ALIGNMENT,
    BESIDE,
    MUCH_NOISE,
    ROUNDING,
    THICKNESS_IN_ROUNDINGS,
    TINY,
)

if TYPE_CHECKING:
    from me314.equations import Equations

#: How many sets of contacts stay compiled for one ``Equations``.
MODELS_KEPT = 8

Built = TypeVar("Built")


class Snapshot(NamedTuple):
    """The numbers that describe one instant. From ``value`` on, there is one for each row."""

    mass: np.ndarray
    force: np.ndarray
    value: np.ndarray
    rate: np.ndarray
    gradient: np.ndarray
    bias: np.ndarray
    #: The value's rounding error.
    noise: np.ndarray
    #: Within this of zero, a value touches zero.
    thickness: np.ndarray
    #: The most that each switch can hold when stuck; negative if it cannot stick.
    grip: np.ndarray


class Model:
    """The graphs of ``mass @ qddot = force + rows.gradient.T @ multipliers``."""

    def __init__(
        self,
        equations: Equations,
        surfaces: Sequence[Surface],
        triggers: Sequence[Trigger],
        formulas: Formulas,
        contact_names: Sequence[str],
    ) -> None:
        self._equations = weakref.ref(equations)  # a model is kept only as long as they are
        self.surfaces, self.triggers = tuple(surfaces), tuple(triggers)
        self.names = [name_of(coordinate) for coordinate in equations.q]
        #: For each body with Euler parameters, their places among the coordinates.
        self.euler_places = [
            [self.names.index(name_of(x)) for x in p] for p in equations.euler_parameters
        ]
        #: What the generalized speeds, and the names that have formulas, stand for.
        self.meanings: Speeds = (*equations.speeds.items(), *formulas)
        self.graph = graph = Graph(equations.q, self.meanings)
        gaps = [surface.gap for surface in surfaces]
        raise_faults("this model cannot be simulated", misplaced(equations, gaps, formulas))
        self.balance = equations.balance(graph)
        self.mass, self.force = self.balance.mass, self.balance.force
        self.masses = graph.take([self._known_mass(body.mass) for body in equations.bodies])
        #: What holds a step, among the poses and the formulas whose rates matter. A step has no
        #: slope, so the equations cannot show it.
        frames = [*(body.frame for body in equations.bodies), *_ends_of_dampers(equations.loads)]
        inputs = [written_out(x, formulas) for x in graph.differentiated]
        self.stepped_poses = graph.take(_entries_with_steps(frames, inputs))
        self.constraints = Constraints(equations, triggers)
        given = self.constraints.holonomic, self.constraints.nonholonomic
        written = (chain(*x.poses) if x.poses else (x.gap, *x.slips) for x in surfaces)
        for expression in chain(*given, *written):
            graph.scalar(expression)
        #: The switches after this many are no events: they choose which parts of shapes may touch.
        self.written_switch_count = len(graph.switches)
        for expression in chain(*((x.gap, *x.slips) for x in surfaces)):
            graph.scalar(expression)
        #: The switches after this many are only in the events, and change no force.
        self.own_switch_count = len(graph.switches)
        self.shape_switches = range(self.written_switch_count, self.own_switch_count)
        #: For each trigger: 1 while its condition is true, and the values that it resets to.
        self.conditions = column(graph.truth(trigger.condition) for trigger in triggers)
        always_needed = set(graph.switches.splines)
        self.resets = [graph.take(trigger.values) for trigger in triggers]
        #: The splines that need to be within their data only when a reset reads them.
        self.reset_splines = {
            i
            for i, spline in graph.switches.splines.items()
            if i not in always_needed and not ca.depends_on(graph.switches.arguments, spline.piece)
        }
        self.rows = Rows(graph, *given, surfaces)
        faults = [*self.rows.faults(graph, contact_names), *self._faults()]
        raise_faults("this model cannot be simulated", faults)
        graph.switches.kinked = self._kinked_splines()
        self.force = with_conditions_at_rest(self.force, graph, self.rows)
        self.force = with_friction_centred(self.force, graph, self.rows)
        self.setting = Setting(graph, self.rows)
        self.state = column([graph.t, graph.q, graph.qdot, *graph.inputs.values()])
        self.size = self.state.numel()
        n = len(self.names)
        #: The parts of a state.
        self.q, self.qdot = slice(1, 1 + n), slice(1 + n, 1 + 2 * n)
        self.moving, self.inputs = slice(1, 1 + 2 * n), slice(1 + 2 * n, None)
        #: Where each coordinate and each rate is in a state, by name.
        self.places = {name: i for i, name in enumerate(self.names, self.q.start)}
        self.places |= {f"{name}_dot": i for i, name in enumerate(self.names, self.qdot.start)}
        self._built: dict[Hashable, object] = {}

    @property
    def equations(self) -> Equations:
        """What the model was built from."""
        return cast("Equations", self._equations())

    def built(self, build: Callable[..., Built], *arguments: Hashable) -> Built:
        """Return ``build(model, *arguments)``, which is called only the first time."""
        key = build, arguments
        if key not in self._built:
            self._built[key] = build(self, *arguments)
        return cast(Built, self._built[key])

    def routine(
        self, outputs: Sequence[ca.SX], *more_inputs: ca.SX, matrices: Sequence[int] = ()
    ) -> Routine:
        """Make a function of the state and the packed mode."""
        return Routine([self.state, self.setting.symbols, *more_inputs], outputs, matrices)

    def snapshot(self, y: np.ndarray, setting: np.ndarray, accuracy: Accuracy) -> Snapshot:
        """Evaluate everything at one state, whose inputs have been filled in."""
        now = Snapshot(*self._snapshot(y, setting, accuracy.unit, accuracy.touch))
        if sum(now.noise.tolist()) < MUCH_NOISE:
            return now
        now, beside = Snapshot(*(part.copy() for part in now)), y.copy()
        beside[: self.moving.stop] += BESIDE * (np.abs(y[: self.moving.stop]) + accuracy.unit)
        usual = Snapshot(*self._snapshot(beside, setting, accuracy.unit, accuracy.touch)).noise
        is_steep = now.noise > 2 * usual + MUCH_NOISE
        return self._without_slopes(now, is_steep | ~np.isfinite(now.noise))

    def _without_slopes(self, now: Snapshot, has_none: np.ndarray) -> Snapshot:
        """Judge a row by its value alone where it has no slope, as a root has none at zero.

        Otherwise its rounding error would seem infinite, and its guard could never fire.
        """
        sizes = np.nan_to_num(np.abs(now.value[has_none]), posinf=0)
        now.noise[has_none] = ROUNDING * sizes + TINY
        now.thickness[has_none] = THICKNESS_IN_ROUNDINGS * now.noise[has_none]
        has_none[: self.rows.switches.start] = False  # a force along the others needs the slope
        now.gradient[has_none] = now.rate[has_none] = now.bias[has_none] = 0
        return now

    def noise_and_thickness(self, unit: ca.SX, touch: ca.SX) -> tuple[ca.SX, ca.SX]:
        """Return each row's rounding error, and how near zero it must be to touch.

        ``unit`` and ``touch`` are symbols for the arrays of those names in an ``Accuracy``.
        """
        rows, n = self.rows, len(self.names)
        size = ca.fabs(self.state[: 1 + 2 * n]) + unit
        slope = ca.fabs(rows.gradient)
        operands = rows.choose(
            slope @ size[self.qdot], slope @ size[self.q] + ca.fabs(rows.rate) * size[0]
        )
        noise = ROUNDING * (operands + ca.fabs(rows.value)) + TINY
        reach = ca.sqrt(rows.choose(slope**2 @ touch[n:] ** 2, slope**2 @ touch[:n] ** 2))
        return noise, reach + THICKNESS_IN_ROUNDINGS * noise

    @cached_property
    def _snapshot(self) -> Routine:
        rows, n = self.rows, len(self.names)
        unit, touch = ca.SX.sym("unit", 1 + 2 * n), ca.SX.sym("touch", 2 * n)
        noise, thickness = self.noise_and_thickness(unit, touch)
        outputs = [self.mass, self.force, rows.value, rows.rate, rows.gradient, rows.bias]
        return self.routine([*outputs, noise, thickness, self.grip], unit, touch, matrices=(0, 4))

    @cached_property
    def switch_arguments(self) -> Routine:
        """Their values alone, which are far quicker to find than a snapshot."""
        return self.routine([self.rows.value[span(self.rows.switches), :]])

    @cached_property
    def grip(self) -> ca.SX:
        """For each switch, how hard its level opposes its own argument, as friction does."""
        grips = []
        for row, switch in zip(self.rows.switches, self.graph.switches, strict=True):
            if row not in self.rows.closable:
                grips.append(-1)
                continue
            push = friction_of(self.force, self.graph, switch)
            normal = self.rows.gradient[row, :].T
            along = ca.dot(push, normal) / (ca.sumsqr(normal) + TINY)
            askew = ca.sumsqr(push - along * normal) / (ca.sumsqr(push) + TINY)
            grips.append(-along - ca.fabs(along) * askew / ALIGNMENT**2)
        return column(grips)

    @cached_property
    def changes_with_time(self) -> bool:
        """Whether time, or a Python function, is anywhere in the equations or the guards."""
        everything = ca.vertcat(ca.vec(self.mass), self.force, self.rows.value)
        return bool(self.graph.inputs) or ca.depends_on(everything, self.graph.t)

    @cached_property
    def switch_names(self) -> list[str]:
        """What events and errors call each switch."""
        known = {}
        for i, load in enumerate(self.equations.loads):
            if isinstance(load, SoftContact):
                is_named = load.a.name and load.b.name
                owner = f"{load.a.name} and {load.b.name}" if is_named else f"load {i}"
                known[load.overlap] = f"the soft contact of {owner}"
        return [known.get(x.source) or brief(x.source) for x in self.graph.switches]

    @cached_property
    def body_masses(self) -> Routine:
        """The mass of each body."""
        return self.routine([self.masses])

    @cached_property
    def shape(self) -> ca.SX:
        """A column of all that sets the bodies' velocities. A switch in it is a kink."""
        balance, held = self.balance, span(self.rows.constraints)
        parts = [balance.lagrangian, balance.V, balance.M, self.rows.value[held, :]]
        return column([self.stepped_poses, *(ca.vec(part) for part in parts if part is not None)])

    def _kinked_splines(self) -> set[int]:
        """Find the splines that make a velocity jump, as a curvature in a position does."""
        if not (splines := self.graph.switches.splines):
            return set()
        velocities = column([self.shape, self.rows.rate[: self.rows.gaps.stop, :]])
        return {i for i, spline in splines.items() if spline.jumps_in(velocities)}

    def _known_mass(self, mass: sp.Expr) -> sp.Expr:
        """A body that is only there to be drawn, such as a wall, needs no value for its mass."""
        is_used = {*map(name_of, symbols_in(mass))} <= self.graph.parameters.keys()
        return mass if is_used else sp.S.One

    def _faults(self) -> Iterator[str]:
        graph, rows = self.graph, self.rows
        everything = ca.vertcat(ca.vec(self.mass), self.force, rows.value, *self.resets)
        for i in np.flatnonzero(ca.which_depends(everything, graph.qddot, 1, False)):
            place = "a force, a reset or a formula in params"
            if ca.depends_on(rows.value[: rows.switches.start, :], graph.qddot[int(i)]):
                place = "a constraint or a contact"
            yield (
                f"the acceleration of {self.names[i]} appears in {place}. Write that in terms of "
                "time and the state"
            )
        for i in np.flatnonzero(depends(self.conditions, graph.qddot)):
            yield (
                f'the condition of "{self.triggers[i].name}" holds an acceleration; write that in '
                "terms of time and the state"
            )
        geometry = ca.vertcat(ca.vec(self.mass), rows.value[: rows.switches.start, :])
        for name, symbol in graph.inputs.items():
            if ca.depends_on(geometry, symbol):
                yield f"{name} is not in q, and an unknown function may only be in a force"
        for name in set(graph.parameters) & set(self.names):
            yield f"{name} is both a coordinate and a plain symbol; use the coordinate"


def _ends_of_dampers(loads: Sequence[Load]) -> list[Frame]:
    dampers = [
        x for x in loads if isinstance(x, SpringDamper | TorsionSpringDamper) and x.damping != 0
    ]
    return [x for load in dampers for x in vars(load).values() if isinstance(x, Frame)]


def _entries_with_steps(frames: Sequence[Frame], inputs: Sequence[sp.Expr]) -> list[sp.Expr]:
    def is_step(node: sp.Basic) -> bool:
        return isinstance(node, STEPS) or (isinstance(node, Spline) and node.args[1] == DEGREE)

    def has_step(expressions: sp.Expr | list[sp.ImmutableMatrix]) -> bool:
        return any(map(is_step, nodes(expressions)))

    poses = [part for frame in frames for part in (frame.position, frame.rotation)]
    poses += [sp.ImmutableMatrix([x]) for x in inputs]
    return [x for part in poses for x in part if has_step(x)] if has_step(poses) else []


_MODELS: weakref.WeakKeyDictionary[Equations, dict[Hashable, Model]] = weakref.WeakKeyDictionary()


def compile_model(
    equations: Equations,
    surfaces: Sequence[Surface] = (),
    triggers: Sequence[Trigger] = (),
    formulas: Formulas = (),
    contact_names: Sequence[str] = (),
) -> Model:
    """Return the model of some equations and contacts, building it only the first time.

    The names are only for errors, so other names build nothing new.
    """
    models = _MODELS.setdefault(equations, {})
    key = tuple(surfaces), tuple(triggers), formulas
    model = models.pop(key, None) or Model(equations, *key, contact_names)
    models[key] = model  # the latest comes last
    for oldest in list(models)[:-MODELS_KEPT]:
        models.pop(oldest, None)
    return model


def switches_in_gaps(model: Model) -> list[int]:
    """List the switches that the gaps use, other than those that choose among parts of shapes."""
    gaps, levels = model.rows.value[span(model.rows.gaps), :], model.graph.switches.levels
    if not (gaps.numel() and levels.numel()):
        return []
    is_used = ca.which_depends(gaps, levels, 1, False)
    return [i for i in np.flatnonzero(is_used).tolist() if i not in model.shape_switches]
