"""Pictures in space: which way is up, what the floor covers, and what is painted over what."""

import io
from itertools import product

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from PIL import Image

import me314 as md
from me314.viz.marks import GRID
from me314.viz.render import raster
from tests.viz.systems import marks, on_screen

x, y, z = q = md.coordinates("x y z")
ball = md.Body(md.world.translate(x, y, z), 1)
g = sp.Symbol("g")

#: A cup of five plates, and a die in its corner: the centre and the sides of each.
CUP = [((0, -1.05, 0), (2.2, 0.1, 2.2))]
CUP += [((side, 0, 0), (0.1, 2, 2.2)) for side in (-1.05, 1.05)]
CUP += [((0, 0, side), (2, 2, 0.1)) for side in (-1.05, 1.05)]
DIE = (0.7, -0.75, 0.7), (0.5, 0.5, 0.5)
VIEWS = list(product(range(20, 360, 60), (-50, 15, 55, 80)))


def thrown(equations, **options):
    return md.simulate(equations, [0, 0, 0], [1, 2, 3], 1, params={g: 9.81}, **options)


@pytest.mark.parametrize("down", [*np.eye(3, dtype=int), *-np.eye(3, dtype=int)], ids=str)
def test_things_fall_down_the_screen(down):
    gravity = tuple(g * part for part in down)
    L = md.kinetic_energy([ball]) - md.gravity_potential([ball], gravity)
    for equations in (md.virtual_work([ball], q, [md.Gravity(gravity)]), md.euler_lagrange(L, q)):
        axes = md.animate(thrown(equations)).scene.camera.axes
        assert axes[1] @ down < -0.9
        assert np.linalg.det(axes) == pytest.approx(1)  # It is no mirror image.


@pytest.mark.parametrize("weight", ["beside a spring", "as a force"])
def test_z_points_down_when_no_load_is_called_gravity(weight):
    cart = md.world.translate(x, 0, 0)
    bodies = [md.Body(cart, 2), md.Body(cart.rotate(y, "y").translate(0, 0, 1), 1)]
    L = md.kinetic_energy(bodies) - md.gravity_potential(bodies, (0, 0, g)) - 5 * (x - 1) ** 2
    equations = {
        "beside a spring": md.euler_lagrange(L, [x, y]),
        "as a force": md.virtual_work(bodies, [x, y], [md.Force(bodies[1].frame, (0, 0, g))]),
    }[weight]
    wall = md.Contact("stop", y + 0.3, restitution=0.5)
    run = md.simulate(equations, [0, 0.7], [0, 0], 2, {g: 9.81}, [wall])
    assert run.impacts and md.animate(run).scene.camera.up == "-z"


def test_up_may_be_a_negative_axis_also_in_the_plane():
    def axes(shape, up):
        return md.animate(np.zeros(2), shape, q=[x], t=1, up=up).scene.camera.axes

    assert axes(md.Sphere(md.world), "-z")[1, 2] < -0.9
    assert_allclose(axes(md.Disc(md.world), "-y"), [(-1, 0, 0), (0, -1, 0), (0, 0, 1)])
    with pytest.raises(md.ModelError, match="up must be"):
        axes(md.Disc(md.world), "down")


def test_an_endless_wall_covers_its_grid_and_lies_under_the_whole_motion():
    run = thrown(md.virtual_work([ball], q, [md.Gravity((0, 0, -g))]))
    animation = md.animate(run, [md.Sphere(ball, 0.1), md.Wall((0, 0, -3), normal=(0, 0, 1))])
    floor, grid = (marks(animation, kind)[-1].placed[0] for kind in ("area", "strokes"))
    assert_allclose(np.ptp(floor, axis=0), np.ptp(grid, axis=0), atol=1e-12)
    assert_allclose(grid[:, 2], -3)
    assert (floor.min(axis=0) < run.q.min(axis=0) - 0.1)[:2].all()
    assert (floor.max(axis=0) > run.q.max(axis=0) + 0.1)[:2].all()


def test_the_grid_lies_under_a_machine_and_not_under_what_it_throws():
    (angle,) = md.coordinates("angle")
    arm = md.Body(md.world.rotate(angle, "y").translate(-1, 0), 1)
    equations = md.virtual_work([arm, ball], [angle, *q], [md.Gravity((0, 0, 9.81))])
    animation = md.animate(md.simulate(equations, [0, -1, 0, 0], [0, 20, 5, -10], 4))
    (grid,) = (mark for mark in animation.scene.marks if mark.layer == GRID)
    camera = animation.scene.camera
    pixels = camera.project(grid.placed)[0, :, :2]
    assert ((pixels > 0) & (pixels < (camera.width, camera.height))).all()
    assert_allclose(grid.placed[0, :, 2], 1, atol=0.2)  # where the arm hangs lowest


@pytest.mark.parametrize(("depth", "view"), [(0.5, None), (0, (30, 20))])
def test_a_wall_has_its_size_when_only_a_later_shape_or_the_view_puts_it_in_space(depth, view):
    shapes = [md.Wall((0, -1)), md.Rod((x, 0), (x, 1, depth))]
    animation = md.animate(np.array([0, 1, 2]), shapes, q=[x], t=1, view=view)
    floor = marks(animation, "area")[-1].placed[0]
    assert (floor.min(axis=0) < (0, 0, 0)).all() and (floor.max(axis=0) > (2, -2, depth)).all()


def die_in_a_cup(view):
    die = md.Box(DIE[0], *DIE[1], color="#ff0000")
    cup = [md.Box(centre, *sides, color="#0000ff") for centre, sides in CUP]
    look = {"view": view, "grid": False, "size": (300, 300)}
    return md.animate(np.zeros(2), [die, cup], q=[x], t=1, **look)


def is_hidden(point, towards):
    """Follow a ray from a point of the die to the viewer, and tell whether it meets the cup."""
    ray = point + np.linspace(0, 4, 2000)[:, None] * towards
    return any((2 * abs(ray - centre) < sides).all(axis=1).any() for centre, sides in CUP)


def wrong_pixels(animation, image):
    """Compare points of the die, away from the cup's edges, with what a ray from each meets."""
    right, up, towards = animation.scene.camera.axes
    wrong = []
    for step in product((-0.15, 0.15), repeat=3):
        point = np.add(DIE[0], step)
        around = {is_hidden(point + 0.05 * aside, towards) for aside in (right, -right, up, -up)}
        red, _, blue = image.convert("RGB").getpixel(tuple(on_screen(animation, point).astype(int)))
        if around == {red > blue}:
            wrong.append(point)
    return wrong


def test_a_die_in_a_cup_is_painted_in_order_from_every_side():
    shown = 0
    for view in VIEWS:
        animation = die_in_a_cup(view)
        assert not wrong_pixels(animation, next(raster.images(animation.scene, [0]))), view
        shown += not is_hidden(np.array(DIE[0]), animation.scene.camera.axes[2])
    assert 4 < shown < len(VIEWS) - 4


def test_so_it_is_in_the_player(page):
    page.emulate_media(reduced_motion="reduce")
    for view in VIEWS[::3]:
        animation = die_in_a_cup(view)
        page.set_content(animation.to_html())
        pixels = page.locator("canvas").evaluate(
            """async canvas => {
                canvas.getRootNode().host.refresh();
                return [...await (await fetch(canvas.toDataURL())).bytes()];
            }"""
        )
        assert not wrong_pixels(animation, Image.open(io.BytesIO(bytes(pixels)))), view
    assert not page.errors
