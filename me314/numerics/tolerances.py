"""Every threshold of the simulator, with its reason and what it scales with."""

import sys

# ---- Rounding

#: The rounding error of a few operations. Scales with the size of their operands.
ROUNDING = 8 * sys.float_info.epsilon
#: Added to a divisor that may be zero. Far below any number that a model uses.
TINY = 1e-300
#: The tightest ``rtol``. Below it, rounding errors take over.
TIGHTEST = 3e-14
#: Unless it is given, ``atol`` is this fraction of ``rtol``, times the size of the coordinate.
ATOL_PER_RTOL = 0.01
#: A coordinate or a rate that stays below this share of its assumed size needs a finer ``atol``.
SMALL = 1e-4
#: A rate within this many tolerances of its faster neighbours' may be only their error.
LEAKED = 100
#: A value that is off by this many times the integrator's error has jumped, not drifted.
JUMP = 1e4

# ---- Rank

#: Rows of unit length are dependent if a singular value is below this. It is about the root of
#: rounding, because that is how near Newton's method gets to a singular pose.
DEPENDENT = 1e-7
#: A row this much shorter than the longest is rounding error on a row of zeros.
ZERO_ROW = 1e-13
#: Some coordinates are undetermined if their columns have a singular value below this. It is above
#: ``DEPENDENT``, so that a start which passes can also be stepped from.
UNDETERMINED = 1e-6
#: An inertia this small, relative to the largest, is the square of rounding error on a true zero.
NO_INERTIA = 1e-24
#: With its diagonal scaled to ones, a mass matrix is singular if an eigenvalue is below this ...
SINGULAR_MASS = 1e-13
#: ... and below this it is near enough to singular to explain why no step is accurate.
NEARLY_SINGULAR_MASS = 1e-7
#: The constraints have lost rank if their least singular value has fallen by this factor.
RANK_LOST = 1e-4
#: Where that value has fallen by this factor, a run tries to bridge the singular pose ahead.
NEARLY_SINGULAR = 4e-3
#: No bridge ends where it has fallen by more than this, because rounding has spoilt the rates.
SHORTEST_BRIDGE = 1e-5
#: Where it has fallen by this factor, no step can be taken, even away from the pose.
AT_THE_POSE = 1e-6
#: The motion before the pose is smooth if a polynomial fits it within this many tolerances.
BRIDGE_FIT = 100
#: The constraints' rounding excuses a misfit of at most this share, as the usual ``rtol`` does.
MOST_BRIDGE_ROUNDING = 1e-8
#: SciPy's solvers drift from the constraints, and are less accurate between their steps.
ROUGH_BRIDGE_FIT = 1e4
#: Two branches cross if they miss each other by less than this. Scales with the coordinates.
TRULY_SINGULAR = 1e-12
#: A step went straight through a singular pose if it turned the rates by less than this angle.
SAME_BRANCH = 0.2
#: In choosing among redundant constraints, those on rates count for this much. Positions are
#: preferred, because only they can correct drift.
RATE_CONSTRAINT_WEIGHT = 0.01

# ---- The start, and equilibria

#: A start that is off by less than this was only rounded. Scales with its coordinates.
ROUNDED = 1e-8
#: A gap that starts negative was only typed with too few digits, if by less than this distance
#: and by less than this share of its terms. The start is then moved out, with a note.
TYPED_DEPTH, TYPED_SHARE = 1e-6, 1e-2
#: A constraint is met if it is within this many times its rounding error.
MET = 1e4
#: Newton's step is taken if it misses its linear prediction by less than this share of its length.
NEWTON_SURPRISE = 0.25
#: A pose is the nearest to its guess if it could come nearer by less than this share of the way.
NEAREST = 1e-9
#: How far to probe for the rank near a pose. Scales with the size of the coordinates.
NEARBY = 1e-3
#: Forces balance if what is left is this small. Scales with their slopes and their parts.
BALANCED = 1e-9
#: A stiffness this far below the greatest, once rows and columns are scaled alike, is zero.
NEUTRAL = 1e-12
#: For ``impact_update``, a pose typed to six places or so touches. Scales with the gap's gradient.
TYPED_TOUCH = 1e-5

# ---- Contact

#: Gaps below this distance touch: they strike together, and a lower bounce is the last. It is
#: never more than ``atol / ATOL_PER_RTOL``, so it shrinks with the coordinates and the tolerance.
TOUCH = 1e-10
#: Gaps that close within this of one another may strike together, as the search cannot tell their
#: order. Scales with the time and the longest step.
SIMULTANEOUS = 1e-11
#: A contact is at least this many rounding errors thick.
THICKNESS_IN_ROUNDINGS = 16
#: A penetration deeper than this share of the thickness is undone, down to the second share.
SUNK, LIFTED_TO = 1 / 2, 1 / 8
#: A resting gap's guard lets it drift by this many of the integrator's errors. Up to the second
#: number it still touches, so a guard that fires always finds its contact touching.
RESTING_DRIFT, RESTING_REACH = 3, 10
#: The weight of other bodies presses a contact at most this much harder than the quickest fall.
MOST_PRESSING = 2500
#: Rates at an impact that differ by less than this are equal. Scales with the fastest.
SAME_RATE = 1e-11
#: Forces, or accelerations, that differ by less than this are equal. Scales with their terms.
SAME_FORCE = 1e-10
#: A force's guard lets it pass its limit by this much, so that it is clearly past when it fires.
FORCE_MARGIN = 10 * SAME_FORCE
#: The rounding error of a force that was solved for. Scales with the terms of its equation.
FORCE_ROUNDING = 16 * ROUNDING
#: Rounding can make opposed inequalities inconsistent. They are eased by these fractions in turn.
EASINGS = (1e-14, 1e-10, 1e-6)
#: Inequalities are inconsistent if meeting them takes a change this many times their demand.
CRUSHED = 1e5
#: A pull this small, relative to the greatest push, is rounding error.
SLACK = 1e-13

# ---- Friction

#: Coulomb's law is solved when its error is this small. Scales with the contacts' motion.
COULOMB_SOLVED = 1e-13
#: Newton's method for that law is damped by this share of its error.
COULOMB_DAMPING = 1e-3
#: It crawls where a light body carries a far heavier one, so in the end it tries these shares.
LIGHT_DAMPINGS = (1e-6, 1e-9)
#: A slip within this many of the integrator's errors of zero has stopped.
STICKING_DRIFTS = 100
#: A contact that has just stopped starts to slide if its slip grows at this share of the
#: accelerations. It is far below ``FORCE_MARGIN``, so one that passes its limit always does.
STARTS_TO_SLIDE = 1e-11
#: A contact that sticks is at its limit if it has less than this share of its grip to spare.
AT_LIMIT = 1e-3
#: A row is worth solving for if this share of it is independent of those chosen before it.
INDEPENDENT = 1e-5
#: Sharing a load in another way changes the motion if it changes friction by this share.
CHANGES_MOTION = 1e-6
#: In time-stepping, whose slips are less exact, it must change friction by this share.
STEPPED_CHANGES_MOTION = 1e-2
#: In space, a slide that starts from rest has its direction set by this much slip along its
#: heading. Less would make the equations stiff. Scales with the size of the rates.
SLIP_LEAD = 1e-6
#: The step that ends a slide in space may slow it by this factor. Its error is then below the
#: slip that counts as rest.
LAST_SLOWING = 4
#: At a contact's last bounce, a slip within this many times the bounce's speed stops with it.
LAST_SLIP = 10
#: In time-stepping, Coulomb's law is solved to this error. Scales with the contacts' motion.
STEPPED_SOLVED = 1e-7
#: There, a contact that slips by less than this has stuck. Scales in the same way.
STEPPED_STUCK = 10 * STEPPED_SOLVED
#: Time-stepping gives up if a step ends this far inside a gap. Scales with the coordinates.
STEPPED_CRUSH = 1e-3
#: A run has a note if it ends this far inside, with no impulses found. Scales in the same way.
STEPPED_SINKING = STEPPED_CRUSH / 100

# ---- Switches

#: Within this many rounding errors of an edge, a switch's argument does not tell its side.
ON_EDGE = 64
#: An argument that jumps over its edge has done so within this share of a step from its root.
LEAP = 1e-11
#: The search gives up before an argument's pole, within this share of the longest step.
NEAR_POLE = 1e-3
#: A switch acts as friction if its force is along its gradient to within this angle.
ALIGNMENT = 1e-6
#: A stuck switch is put back on its edge only if its slope changes by less than this share.
STRAIGHT = 1e-4
#: Within this distance of its edge, a formula is continued where it has no value. It covers the
#: rounding by which a root's argument and the switch's can differ. Scales with that argument.
NEAR_EDGE = 1e-12
#: A rounding error this large may come from an infinite slope. It does if it is far less ...
MUCH_NOISE = 1e-10
#: ... this far away. Scales with the state.
BESIDE = 1e-11

# ---- The search for events

#: A series whose last terms are this small, relative to all, can rule a crossing out ...
CONVERGED = 1e-9
#: ... and this small, can locate one.
CONVERGED_FOR_ROOT = 1e-12
#: Last terms within this many rounding errors of the guard are rounding error too.
NOISE_IN_SERIES = 8
#: The terms that a converged series leaves out add up to at most this many times its last two.
TRUNCATION = 4
#: Last terms this small, relative to the guard's operands, are noise if splitting keeps them.
NOISE_CEILING = 1e-7
#: Above this, they may instead come from a sharp bend, as in the distance from a tiny peg.
SURE_NOISE = 1e-13
#: A root is found to this share of the interval, which is as near as rounding allows.
ROOT_PRECISION = 1e-16

# ---- Steps

#: A step that would end within this share of its length from the end goes on to the end.
LAST_STEP_STRETCH = 0.01
#: A time within this share of a fixed step from a multiple of the step is on that multiple.
ON_GRID = 1e-6
#: After an event a step is at least this share of the longest, or bounces would stall the run.
SHORTEST_RESTART = 1e-6
#: A SciPy solver must restart to be put back on the constraints, so wait for this many tolerances.
DRIFT_ALLOWED = 3
#: The implicit midpoint rule is solved to this relative change, which is near rounding.
MIDPOINT_TOLERANCE = 1e-14

# ---- Explaining a failure

#: A coordinate or a rate beyond this has blown up, whatever else is wrong there.
HUGE = 1e12
#: A rate that has grown by this factor since the start is blowing up.
BLOW_UP = 1e3
#: Rounding a time can defeat the tolerance once the time is this many times the run's length.
LATE_START = 1e6
#: The product of the solver's pivots may be zero if it is this far below its best.
VANISHING_PIVOTS = 1e-8
#: The lowest point of that product is found to this share of two steps.
DIP_PRECISION = 1e-10
#: A coordinate takes part in a motion if it moves by this share of the one that moves most.
TAKES_PART = 0.1

# ---- The audit

#: A step shorter than this is part of an event. Scales with the run's largest time.
INSTANTANEOUS = 1e-13
#: The audit doubts the side of a switch that stays within this many tolerances of its edge.
DOUBTFUL_EDGE = 100
#: A push is rounding error if it is this small. Scales with the greatest, over the inertia.
NO_PUSH = 1e-10
