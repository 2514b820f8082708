"""Say what a motion does, when no cycle is found near it. It is given return by return."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise

import numpy as np

from me314.errors import ModelError
from me314.numerics.cycles.points import flags_of
from me314.numerics.cycles.return_map import ReturnMap
from me314.numerics.cycles.section import NoCycle
from me314.numerics.model.instant import Instant
from me314.numerics.model.model import Model
from me314.numerics.stop import Stop

#: A multiplier is measured to about this. Nearer than that to 0 or to 1, it is taken to be so.
BLUR = 1e-5
#: Two laps are the same if their ends differ by this share of the motion's size.
SAME_LAP = 1e-4
#: A motion that has settled is tried for a period of up to this many returns.
MOST_RETURNS = 8
#: A motion is followed no further once it is this many times its first size.
RUNAWAY = 1e12
#: The motion is cut into this many parts. It keeps growing if each has changes this many times
#: those of the last, and it ramps if the changes in the last part are the same to this share.
PARTS, GROWING, STEADY = 5, 1.1, 1e-3

NO_REPEAT = "the motion comes back to the section, but never to the same state"
GROWS = "the motion keeps growing, with no sign of a bound"
RAMPS = (
    "the motion ramps steadily, changing by the same amount in each period. Nothing holds it "
    "back, or so little that a multiplier is too near 1 to be told from it"
)
NEAR_ONE = (
    "the motion has not settled, and a multiplier is too near 1 for the search to tell where it "
    "would. It may be very slow, or drift without end"
)


def check_growth(returns: ReturnMap, motion: list[Instant]) -> None:
    """Raise if the motion has run away, before its size makes the simulation fail."""
    if np.linalg.norm(returns.misfit(motion[0], motion[-1])) > RUNAWAY:
        raise NoCycle(GROWS)


def why_no_cycle(returns: ReturnMap, motion: list[Instant]) -> NoCycle:
    """Return the reason why a motion has not settled. Raise if it has, with a longer period."""
    _check_longer_period(returns, motion[-1 - MOST_RETURNS :])
    parts = np.array_split([returns.misfit(*pair) for pair in pairwise(motion)], PARTS)
    sizes = [np.linalg.norm(part, axis=1).max() for part in parts]
    if all(later > GROWING * earlier for earlier, later in pairwise(sizes)):
        return NoCycle(GROWS)
    if np.linalg.norm(np.ptp(parts[-1], axis=0)) < STEADY * sizes[-1]:
        return NoCycle(RAMPS + _advice_to_wrap(motion[-1].model, parts[-1][-1]))
    with suppress(Stop):
        if (np.abs(np.linalg.eigvals(returns.slope(motion[-1])) - 1) < BLUR).any():
            return NoCycle(NEAR_ONE)
    return NoCycle(NO_REPEAT)


def _advice_to_wrap(model: Model, misfit: np.ndarray) -> str:
    """Return what to try if one coordinate advances in each period, and all else repeats."""
    advancing = np.flatnonzero(np.abs(misfit) > STEADY * np.abs(misfit).max()) - model.q.start
    if len(advancing) != 1 or not 0 <= advancing[0] < len(model.names):
        return ""
    name = model.names[advancing[0]]
    return (
        f". Only {name} advances. If the machine is the same after some length of {name}, wrap "
        f'it at the section: md.When("lap", {name} > length, reset={{{name}: {name} - length}})'
    )


def _check_longer_period(returns: ReturnMap, motion: list[Instant]) -> None:
    """Raise if the motion does repeat, but only after several returns."""

    def misfit(later: Instant) -> float:
        has_other_flags = flags_of(later) != flags_of(motion[0])
        return max(float(np.linalg.norm(returns.misfit(motion[0], later))), has_other_flags)

    for count, later in enumerate(motion[2:], 2):
        if misfit(later) < SAME_LAP * misfit(motion[1]):
            cure = "Choose a section that it meets only once in each period"
            if returns.period:
                cure = f"Pass period={count * returns.period:.12g}"
            raise ModelError(
                f"the motion repeats only after {count} returns to the section. {cure}"
            )
