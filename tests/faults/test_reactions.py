"""A reaction is that of the simulated machine, or it is refused."""

import numpy as np
import pytest
import sympy as sp

import me314 as md
from tests.reference import close

t, W = md.t, md.world
a, b, x, y = md.coordinates("a b x y")
GRAVITY = md.Gravity((0, -10))


def held(bodies, q, q0, loads=(), contacts=()):
    equations = md.virtual_work(bodies, q, [GRAVITY, *loads])
    state = md.simulate(equations, q0, None, 0.01, contacts=contacts).at(0.005)
    close(state.qddot, 0, 1e-8)
    return state


@pytest.mark.parametrize("as_angle", [True, False])
def test_an_elbow_stop_is_inside_the_arm_but_outside_the_forearm(as_angle):
    upper = W.rotate(a)
    elbow = upper.translate(2, 0).rotate(b)
    hand = elbow.translate(1, 0)
    gap = b + 0.3 if as_angle else hand.relative_to(upper).position[1] + sp.sin(0.3)
    bodies = [md.Body(upper.translate(1, 0), 2, 1), md.Body(hand, 3)]
    motor = md.Torque(upper, 20 + 30 * (2 + np.cos(0.3)))
    state = held(bodies, [a, b], [0, -0.3], [motor], md.Contact("stop", gap, 0, at=hand))
    close(state.reaction(upper).force, [0, 50, 0], 1e-8)
    with pytest.raises(md.ModelError, match="direction"):
        state.reaction(elbow)


@pytest.mark.parametrize("touching", [0, 1])
def test_a_slider_carries_what_rests_on_it(touching):
    (z,) = md.coordinates("z")
    lift = W.translate(0, z)
    frames = [lift, W.translate(x, y)]
    bodies = [md.Body(lift, 1), md.Body(frames[1], 2)]
    contact = md.Contact("top", y - z, 0, at=frames[touching])
    state = held(bodies, [z, x, y], [0, 0, 0], [md.Force(lift, (0, 30))], contact)
    close([state.reaction(frame).force for frame in frames], 0, 1e-8)


def test_a_floor_and_a_stop_on_a_cart_are_told_apart():
    cart = W.translate(x, 0)
    tip = cart.rotate(a).translate(2, 0)
    bodies = [md.Body(cart, 1), md.Body(tip, 3)]

    def support(gap, **more):
        contact = md.Contact("rest", gap, 0, at=tip, **more)
        return held(bodies, [x, a], [0, -0.5], [], contact).reaction(cart).force[1]

    close(support(tip.position[1] + 2 * sp.sin(0.5)), 10, 1e-8)
    close(support(a + 0.5, against=cart), 40, 1e-8)
    with pytest.raises(md.ModelError, match="against="):
        support(a + 0.5)


def test_the_floor_under_an_arm_on_a_turntable_is_the_ground():
    table = W.rotate(b, "y")
    tip = table.translate(x, 0).rotate(a).translate(2, 0)
    bodies = [md.Body(table, 1, (1, 1, 1)), md.Body(tip.parent, 1), md.Body(tip, 3)]
    floor = md.Contact("floor", tip.position[1] + 2 * sp.sin(0.5), 0, at=tip)
    state = held(bodies, [b, x, a], [0.4, 1, -0.5], [], floor)
    close(state.reaction(table).force, [0, 20, 0], 1e-8)


def test_a_frame_built_twice_is_one_frame():
    bodies = [md.Body(W.rotate(a).translate(0, -length), 2) for length in (1, 2, 3)]
    close(held(bodies, [a], [0]).reaction(W.rotate(a)).force, [0, 60, 0], 1e-9)


def test_a_body_placed_by_formula_is_not_left_out():
    rod = W.rotate(a)
    bodies = [md.Body(rod.translate(0, -1), 1), md.Body(W.translate(sp.sin(a), -sp.cos(a)), 1)]
    with pytest.raises(md.ModelError, match="body 1 moves with a"):
        held(bodies, [a], [0]).reaction(rod)


def test_one_link_used_in_two_places_makes_two_frames():
    link = W.rotate(a)
    first, second = W.translate(x, 0) @ link, W.translate(y, 0) @ link
    assert not first.is_fixed_to(second) and not first.descends_from(link)
    Q = md.generalized_forces([md.Force(second, (1, 0))], [x, y, a], [md.Body(first, 1)])
    assert list(Q) == [0, 1, 0]


def swing(gravity):
    arm = W.rotate(a)
    bob = md.Body(arm.translate(0, -3), 5)
    T = md.kinetic_energy(bob)
    md.kinetic_energy(md.Body(arm.translate(3, 0), 5))  # the same energy, from another body
    equations = md.euler_lagrange(T - md.gravity_potential(bob, (0, -gravity)), [a])
    return arm, bob, md.simulate(equations, [0], [2], 0.1).at(0)


def test_a_guess_that_does_not_explain_the_equations_is_passed_over(capsys):
    arm, _, state = swing(10)
    close(state.reaction(arm, loads=[GRAVITY]).force, [0, 50 + 60, 0], 1e-9)
    assert "an earlier kinetic_energy call, with mass 5" in capsys.readouterr().out


def test_two_guesses_that_both_fit_give_no_number():
    arm, bob, state = swing(0)
    with pytest.raises(md.ModelError, match="say which with bodies="):
        state.reaction(arm, loads=[])
    close(state.reaction(arm, [bob], []).force, [0, 60, 0], 1e-9)


def test_a_missing_load_is_noticed_where_it_does_no_work():
    arm, bob, state = swing(10)
    with pytest.raises(md.ModelError, match="do not give the simulated equation for a"):
        state.reaction(arm, [bob], [])


def test_a_carts_spring_may_be_left_out_but_not_a_thruster_on_its_pendulum():
    rod = W.translate(x, 0).rotate(a)
    bodies = [md.Body(rod.parent, 1), md.Body(rod.translate(0, -1), 2)]
    L = md.kinetic_energy(bodies) - md.gravity_potential(bodies, (0, -10)) - 3 * x**2

    def start(forces):
        equations = md.euler_lagrange(L, [x, a], forces, bodies=bodies)
        return md.simulate(equations, [1, 0], None, 0.1).at(0)

    close(start(None).reaction(rod, loads=[GRAVITY]).force, [0, 20, 0], 1e-9)
    with pytest.raises(md.ModelError, match="equation for x"):
        start(None).reaction(rod.parent, loads=[GRAVITY])
    with pytest.raises(md.ModelError, match="equation for x"):
        start([md.Force(bodies[1].frame, (0, 5), "body")]).reaction(rod, loads=[GRAVITY])


def test_static_friction_is_not_taken_for_zero():
    block = W.translate(x, 0)
    loads = [md.Force(block, (1 - 2 * sp.sign(x.diff(t)), 0)), GRAVITY]
    run = md.simulate(md.virtual_work(md.Body(block, 1), [x], loads), [0], [3], 2)
    close(run.at(0.5).reaction(block).force, [0, 10, 0], 1e-9)
    stopped = md.simulate(run.equations, [0], [0], 1)
    with pytest.raises(md.ModelError, match="friction holds x"):
        stopped.at(0.5).reaction(block)


@pytest.mark.parametrize("on_rate", [False, True])
def test_a_constraint_that_drives_a_crank_acts_at_its_joint(on_rate):
    crank = W.rotate(a)
    drive = {"velocity_constraints": [a.diff(t) - 3]} if on_rate else {"constraints": [a - 3 * t]}
    equations = md.virtual_work([md.Body(crank.translate(0.5, 0), 2, 1)], [a], [GRAVITY], **drive)
    reaction = md.simulate(equations, [0], [3], 1).at(0.4).reaction(crank)
    close(reaction.force, [-9 * np.cos(1.2), 20 - 9 * np.sin(1.2), 0], 1e-8)
    close(reaction.moment, [0, 0, 10 * np.cos(1.2)], 1e-8)


def test_a_driven_elbow_puts_no_moment_on_a_free_shoulder():
    upper = W.rotate(a)
    elbow = upper.translate(1, 0).rotate(b)
    bodies = [md.Body(upper.translate(0.5, 0), 2, 1), md.Body(elbow.translate(1, 0), 3)]
    equations = md.virtual_work(bodies, [a, b], [GRAVITY], [b - 2 * t])
    state = md.simulate(equations, [0, 0], [0, 2], 0.5).at(0.4)
    close(state.reaction(upper).moment, 0, 1e-8)
    close(state.reaction(elbow).moment[2], state.constraint_forces[1], 1e-8)


@pytest.mark.parametrize("in_one_turn", [True, False])
def test_a_driven_absolute_angle_has_no_joint_to_act_at(in_one_turn):
    upper = W.rotate(a)
    end = upper.translate(1, 0)
    elbow = end.rotate(b - a) if in_one_turn else end.rotate(-a).rotate(b)
    bodies = [md.Body(end, 2), md.Body(elbow.translate(1, 0), 3)]
    run = md.simulate(md.virtual_work(bodies, [a, b], [GRAVITY], [b - 2 * t]), [0, 0], [0, 2], 0.1)
    with pytest.raises(md.ModelError, match="does not say where"):
        run.reaction(upper)


def test_a_clutch_between_two_joints_does_not_say_where_it_acts():
    first = W.rotate(a)
    wheels = [md.Body(first, 1, 1), md.Body(W.translate(1, 0).rotate(b), 1, 1)]
    equations = md.virtual_work(wheels, [a, b], [md.Torque(first, 1)])
    clutch = md.When("clutch", t > 1, engage=[a.diff(t) - b.diff(t)])
    with pytest.raises(md.ModelError, match="an event engages"):
        md.simulate(equations, [0, 0], None, 2, events=[clutch]).reaction(first)


@pytest.mark.parametrize("derive", [md.virtual_work, md.kane])
@pytest.mark.parametrize("reading", [1 - a, 3.7 * a.diff(t) - 1.3 * y], ids=["pose", "rate"])
def test_a_controllers_equation_pushes_on_nothing(derive, reading):
    arm = W.rotate(a)
    end = arm.translate(0.7, 0)
    loads = [GRAVITY, md.Torque(arm, y)]
    equations = derive([md.Body(end, 2)], [a, y], loads, velocity_constraints=[y.diff(t) - reading])
    run = md.simulate(equations, [0, 0], None, 0.5)
    close(run.reaction(arm).force, 2 * run[end.velocity.diff(t)] + [0, 20, 0], 1e-8)
