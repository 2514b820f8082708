"""Published benchmark mechanisms: our error and time on each, and the N four-bars beside Exudyn."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import exudyn
import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import me314 as md
from benchmarks import with_exudyn
from benchmarks.measure import Measurement, Solver, in_fresh_process, measure, table
from benchmarks.with_exudyn import GRAVITY, TIMES
from tests.systems import parallelograms
from tests.test_control import bicycle

#: Both programs take the loosest of their settings that keeps every crank this near its angle.
ACCURACY = 1e-3
TOLERANCES = [10.0**-digits for digits in range(3, 12)]
STEP_COUNTS = [(len(TIMES) - 1) * round(2 ** (half / 2)) for half in range(2, 16)]
COUNTS = 1, 2, 40

#: From the Test Set for IVP Solvers (Mazzia and Magherini): the start, and the pose at 0.03 s.
ANDREWS_START = [-0.06171389001427645, 0, 0.45527981916307038, 0.22266839016588588]
ANDREWS_START += [0.48736497954384255, -0.22266839016588588, 1.2305474445498212]
ANDREWS_END = [15.81077119629904, -15.75637105984298, 0.04082224013073101, -0.5347301163226948]
ANDREWS_END += [0.5244099658805304, 0.5347301163226948, 1.048080741042263]


def four_bars(count: int, rtol: float = 1e-10) -> Solver:
    """IFToMM's chain of parallelograms. It gives the cranks' angles."""
    equations, cranks = parallelograms(count, GRAVITY)
    q0 = [np.pi / 2] * (count + 1) + [0] * count

    def solve(factor: float) -> np.ndarray:
        start = q0, {cranks[0]: -factor}
        run = md.simulate(equations, *start, TIMES[-1], t_eval=TIMES, rtol=rtol, progress=False)
        return run.q[:, : count + 1]

    return solve


def crank_angle(count: int) -> np.ndarray:
    """Solve the one equation that every crank obeys, with SciPy alone."""
    pull = GRAVITY * ((count + 1) / 2 + count) / ((count + 1) / 3 + count)

    def slope(t: float, y: np.ndarray) -> list[float]:
        return [y[1], -pull * np.cos(y[0])]

    span = TIMES[[0, -1]]
    return solve_ivp(slope, span, [np.pi / 2, -1], "DOP853", TIMES, rtol=1e-13, atol=1e-13).y[:1].T


def andrews() -> Solver:
    """Andrews' squeezer: seven bodies in three loops, a stiff spring and a motor."""
    beta, theta, gamma, phi, delta, omega, epsilon = q = md.coordinates("q1:8")
    ground = md.world.translate(-0.06934, -0.00227)
    crank = md.world.rotate(beta)
    rod = crank.translate(0.007, 0).rotate(theta)
    rocker = md.world.translate(-0.03635, 0.03273).rotate(gamma)
    upper, lower = ground.rotate(delta), ground.rotate(epsilon)
    upper_link = upper.translate(0.04, 0).rotate(phi)
    lower_link = lower.translate(0, -0.04).rotate(omega)
    bodies = [
        md.Body(crank.translate(0.00092, 0), 0.04325, 2.194e-6),
        md.Body(rod.translate(-0.0115, 0), 0.00365, 4.410e-7),
        md.Body(rocker.translate(0.01043, -0.01874), 0.02373, 5.255e-6),
        md.Body(upper_link.translate(0, -0.00579), 0.00706, 5.667e-7),
        md.Body(upper.translate(0.02308, 0.00916), 0.07050, 1.169e-5),
        md.Body(lower_link.translate(0.00579, 0), 0.00706, 5.667e-7),
        md.Body(lower.translate(0.00449, -0.01228), 0.05498, 1.912e-5),
    ]
    ends = (
        rocker.translate(0, -0.035),
        upper_link.translate(0, -0.02),
        lower_link.translate(0.02, 0),
    )
    pins = [md.Pin(rod.translate(-0.028, 0), end) for end in ends]
    anchors = rocker.translate(0.02, -0.018), md.world.translate(0.014, 0.072)
    spring = md.SpringDamper(*anchors, stiffness=4530, rest_length=0.07785)
    equations = md.virtual_work(bodies, q, [spring, md.Torque(crank, 0.033)], pins)
    return lambda _: md.simulate(equations, ANDREWS_START, t_end=0.03, progress=False).q[-1]


def bricard() -> Solver:
    """Five rods of 1 m and 1 kg on six hinges, with a redundant constraint. It gives the energy."""
    q = md.coordinates("q1:6")
    spans = np.array([(1, 0, 0), (0, -1, 0), (0, 0, -1), (-1, 0, 0), (0, 1, 0)])
    end, rods = md.world.translate(0, 0, 1), []
    for angle, axis, span in zip(q, "yzxyz", spans, strict=True):
        rod = end.rotate(angle, axis)
        rods.append(md.Body(rod.translate(*span / 2), 1, tuple((1 - span**2) / 12)))
        end = rod.translate(*span)
    last_hinge = [*end.position, *end.rotation[1:, 0]]
    equations = md.virtual_work(rods, q, [md.Gravity((0, -GRAVITY, 0))], last_hinge)
    return lambda _: md.simulate(equations, [0] * 5, t_end=10, progress=False).energy


def walker() -> Solver:
    """It gives the stance leg's angle and its rate, just after a strike."""
    model = md.examples.walker()

    def solve(_: float) -> np.ndarray:
        cycle = md.limit_cycle(
            model.equations, model.q0, model.qdot0, model.params, model.events[0]
        )
        return np.array([cycle.q0[0], cycle.qdot0[0]])

    return solve


def whipple() -> Solver:
    """It gives the speeds between which the bicycle balances itself."""
    equations = bicycle()

    def growth(speed: float) -> float:
        rates = [speed, 0, 0, 0, 0, 0, -speed / 0.3, -speed / 0.35]
        A = md.linearize(equations, [0] * 8, qdot=rates).A
        return np.roots(np.poly(A)[:5]).real.max()  # the other six exponents are always zero

    return lambda _: np.array([brentq(growth, *span, xtol=1e-12) for span in ((4, 5), (5, 7))])


def _times(found: Measurement | None) -> list[str]:
    return [f"{found.cold:.3g}", f"{1000 * found.warm:.1f}"] if found else ["", ""]


def _published() -> Iterator[list[str]]:
    cases = [(f"N four-bars, N = {n}", (four_bars, n), crank_angle(n)) for n in COUNTS]
    cases += [
        ("Andrews' squeezer", (andrews,), ANDREWS_END),
        ("Bricard's mechanism", (bricard,), -3 * GRAVITY),
        ("The simplest walker", (walker,), [0.2003109005, -0.1998324730]),
        ("The Whipple bicycle", (whipple,), [4.29238253634111, 6.02426201538837]),
    ]
    for name, contender, right in cases:
        found = measure(*contender)
        yield [name, f"{np.abs(found.q - right).max():.0e}" if found else "", *_times(found)]


def _loosest(contender: Callable[..., Solver], count: int, settings: Sequence[float]) -> float:
    right = crank_angle(count)
    for setting in settings:
        try:
            if np.abs(contender(count, setting)(1.0) - right).max() <= ACCURACY:
                return setting
        except (md.SimulationError, exudyn.SolverError):  # too loose to get through the flat pose
            continue
    raise RuntimeError("no setting is accurate enough")


def _side_by_side() -> Iterator[list[object]]:
    programs = ("me314", four_bars, TOLERANCES), ("Exudyn", with_exudyn.four_bars, STEP_COUNTS)
    for count in COUNTS:
        ours = None
        for name, contender, settings in programs:
            setting = in_fresh_process(_loosest, contender, count, settings)
            found = measure(contender, count, setting) if setting else None
            if not found:
                yield [count, name, "too slow", *[""] * 5]
                continue
            ours = found if contender is four_bars else ours
            error = np.abs(found.q - crank_angle(count)).max()
            ratios = ["", ""]
            if ours and found is not ours:
                ratios = [f"{found.cold / ours.cold:.2g}", f"{found.warm / ours.warm:.2g}"]
            yield [count, name, f"{setting:g}", f"{error:.0e}", *_times(found), *ratios]


if __name__ == "__main__":
    table(["Mechanism", "Error", "Cold (s)", "Warm (ms)"], _published())
    heading = ["N", "Program", "`rtol`, or steps", "Error", "Cold (s)", "Warm (ms)"]
    table([*heading, "Cold ratio", "Warm ratio"], _side_by_side())
