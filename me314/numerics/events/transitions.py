"""How the motion goes on from an event. Every guard's transition ends with :func:`go_on`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from me314.numerics.contact.friction import has_friction
from me314.numerics.contact.islands import Island, islands
from me314.numerics.contact.rest import Support, support
from me314.numerics.contact.rubbing import rubbing_support
from me314.numerics.contact.striking import jam, meet, touching_rows
from me314.numerics.events.kinks import carry_momentum, reshaping
from me314.numerics.events.switching import (
    changes,
    chatter,
    corrections,
    follow_rates,
    is_passing,
    on_edge,
    read_levels,
    releases,
)
from me314.numerics.model.instant import Instant
from me314.numerics.model.kernel import kernel_for, projected
from me314.numerics.model.mode import Mode
from me314.numerics.stop import NoFiniteForce

#: A body may be turned back this often at one corner, before it counts as caught there.
MOST_CORNERS = 64


def begin(start: Instant) -> Instant:
    """Return the first instant of a run. What already rests or sticks there is no event."""
    if not start.model.rows.count:
        return start
    first = go_on(start, start.mode)
    return replace(
        first, events=tuple(event for event in first.events if event.strike or event.kind == "note")
    )


def go_on(
    instant: Instant, before: Mode, striking: int | None = None, lifting: int | None = None
) -> Instant:
    """Apply any impact, and then find the mode in which the motion can go on.

    The guard of contact ``striking`` has found it touching; that of ``lifting``, pulling.
    """
    shape = before  # the mode whose inertia and constraints the rates agree with
    instant = as_read = follow_rates(read_levels(instant))
    forces = _forces_until_now(instant, before)
    has_jammed = False
    for _ in range(MOST_CORNERS):
        instant = carry_momentum(instant, shape)
        shape = instant.mode
        instant, still = meet(instant, touching_rows(instant, striking))
        if lifting is not None:
            still = [row for row in still if row != instant.model.rows.gaps[lifting]]
        if instant is not as_read:
            instant = read_levels(instant, still)
        try:
            instant = settle(instant, still, forces)
        except NoFiniteForce as paradox:
            jammed = None if has_jammed else jam(instant, paradox.rows)
            if jammed is None:
                raise
            instant, has_jammed = jammed, True
            continue
        turned_back = reshaping(instant, shape)
        if not turned_back:
            if instant.mode.rubs or {*instant.mode.stuck} - {*before.stuck}:
                instant = projected(instant)  # so that what sticks is exactly still
            return with_changes_as_events(instant, before)
    raise chatter(instant, turned_back[0])


def _forces_until_now(instant: Instant, before: Mode) -> np.ndarray:
    """With friction, redundant contacts go on sharing their load as they did, if they can."""
    if not before.rubs:
        return np.zeros(instant.model.rows.count)
    setting = instant.model.setting.pack(before)
    forces = np.nan_to_num(kernel_for(instant.model, before).response(instant.y, setting)[1])
    for rub in before.rubs:
        if not rub.is_stuck:  # once a slide ends, none of its friction is left over
            forces[instant.model.rows.slips_of[rub.contact]] = 0
    return forces


def settle(instant: Instant, still: list[int], forces: np.ndarray) -> Instant:
    """Find which of the still gaps push, and the level of each switch that is on an edge.

    Each depends on the others, so levels are mended one at a time until none is contradicted.
    """
    if not (still or instant.mode.resting or instant.mode.levels):
        return instant
    decided = {switch for switch, crossing in instant.crossings.items() if crossing.is_leaving}
    tried: set[Mode] = set()
    while True:
        solved = list(_solve_islands(instant, still, forces))
        wrong = (fix for part in solved for fix in corrections(instant, *part, decided))
        switch, mended = next(wrong, (None, instant))
        if switch is None:
            break
        tried.add(instant.mode)
        instant = read_levels(mended, still)
        decided.add(switch)
        if instant.mode in tried:
            freed = (x for x in releases(instant, switch) if x[1].mode not in tried)
            outer, instant = next(freed, (None, instant))
            if outer is None:
                raise chatter(instant, switch)
            decided.discard(outer)
    first_gap = instant.model.rows.gaps.start
    closed = sorted(row - first_gap for _, part in solved for row in part.closed)
    resting = sorted(row - first_gap for _, part in solved for row in part.resting)
    if not (closed or instant.mode.resting):
        return instant
    rubs = tuple(sorted(rub for _, part in solved for rub in part.rubs))
    carried = tuple(sorted(load for _, part in solved for load in part.carried))
    mode = replace(
        instant.mode, closed=tuple(closed), resting=tuple(resting), rubs=rubs, carried=carried
    )
    return instant.with_mode(mode)


def _solve_islands(
    instant: Instant, still: list[int], forces: np.ndarray
) -> Iterator[tuple[Island, Support]]:
    rows = instant.model.rows
    stuck = [rows.switches[i] for i in instant.mode.stuck]
    edges = []
    if rows.switches:
        found = on_edge(instant, [*still, *stuck]).nonzero()[0].tolist()
        edges = [rows.switches[i] for i in found if not is_passing(instant, i)]
    for island in islands(instant, sorted({*still, *stuck, *edges})):
        own_still = [row for row in island.rows if row in rows.gaps]
        own_stuck = [row for row in island.rows if row in stuck]
        if has_friction(instant, own_still):
            yield island, rubbing_support(instant, island, own_still, own_stuck, forces)
        else:
            yield island, support(island, own_still, own_stuck)


def with_changes_as_events(instant: Instant, before: Mode) -> Instant:
    """Add an event for each way in which the mode has changed."""
    resting = instant.mode.resting
    for i in sorted({*resting} ^ {*before.resting}):
        kind = "rest" if i in resting else "liftoff"
        instant = instant.with_event(kind, instant.system.contacts[i].name)
    was_stuck = {rub.contact for rub in before.rubs if rub.is_stuck}
    for rub in instant.mode.rubs:
        if rub.is_stuck != (rub.contact in was_stuck):
            kind = "stick" if rub.is_stuck else "slip"
            instant = instant.with_event(kind, instant.system.contacts[rub.contact].name)
    if instant.mode.levels and (names := changes(instant, before)):
        instant = instant.with_event("switch", names)
    return instant
