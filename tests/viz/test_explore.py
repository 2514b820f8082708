"""Sliders, as the kernel sees them. test_jupyterlab.py moves a real one."""

import asyncio
import re
import sys
from types import ModuleType

import ipywidgets
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

import me314 as md
from me314.numerics.model.graph import Graph
from me314.viz.widgets import explorer as explorer_module
from me314.viz.widgets.sliders import make_slider
from tests.viz.systems import example, marks, pendulum


def explorer_of(spans, **options):
    p = pendulum()
    return md.explore(p.eom, **p.start | options, contacts=[p.wall], sliders=spans)


@pytest.fixture
def outputs(monkeypatch):
    """The HTML that is sent to the notebook, in order."""
    sent = []

    def record(bundle, **_):
        sent.extend([bundle["text/html"]] if "text/html" in bundle else [])

    monkeypatch.setattr(explorer_module, "display", record)
    monkeypatch.setattr(explorer_module, "update_display", record)
    return sent


def test_sliders_set_parameters_the_start_the_restitution_and_the_end():
    p = pendulum()
    rate = p.theta.diff(md.t)
    spans = {p.l: (0.6, 2), p.theta: (-2, 0), rate: (-1, 1), p.wall: (0, 1), "t_end": (1, 5)}
    explorer = explorer_of(spans)
    assert list(explorer.values.values()) == [1, -1.2, 0, 0.8, 4]
    assert_allclose(explorer.run.q, p.run.q)
    for slider, value in zip(explorer.sliders.values(), (1.5, -1, 0.5, 0.3, 3), strict=True):
        slider.value = value
    wall = md.Contact("wall", p.wall.gap, 0.3)
    expected = md.simulate(p.eom, [-1], [0.5], 3, params={p.l: 1.5}, contacts=[wall])
    assert expected.impacts
    assert_allclose(explorer.run.q, expected.q)


def test_a_start_given_as_a_dict_can_be_moved():
    p = pendulum()
    explorer = explorer_of({"theta": (-2, 0)}, q0={p.theta: -1}, qdot0={p.theta: 0.25})
    explorer.sliders["theta"].value = -0.5
    assert (explorer.run.q[0, 0], explorer.run.qdot[0, 0]) == (-0.5, 0.25)


def test_a_list_of_independent_rates_is_matched_to_the_right_slider():
    x, y = md.coordinates("x y")
    bead = md.Body(md.world.translate(x, y), 1)
    eom = md.project([bead], [x, y], [], constraints=[x - 2 * y], independent=[y])
    explorer = md.explore(eom, [0, 0], [1], 1, sliders={y.diff(md.t): (0, 5)})
    (slider,) = explorer.sliders.values()
    assert slider.value == 1
    slider.value = 3
    assert_allclose(explorer.run.qdot[0], (6, 3))
    with pytest.raises(md.ModelError, match="would change nothing"):
        md.explore(eom, [0, 0], [1], 1, sliders={x.diff(md.t): (0, 5)})


def test_kanes_speeds_can_be_moved():
    p, (u,) = pendulum(), md.coordinates("u")
    eom = md.kane([md.Body(p.bob, 1)], p.q, [], speeds={u: 2 * p.theta.diff(md.t)})
    explorer = md.explore(eom, [0], {u: 1}, 1, params={"l": 1}, sliders={u: (0, 5)})
    explorer.sliders["u"].value = 3
    assert explorer.run.qdot[0, 0] == pytest.approx(1.5)


def test_with_no_sliders_the_parameters_and_the_restitution_get_them():
    spans = {name: (x.min, x.value, x.max) for name, x in explorer_of(None).sliders.items()}
    assert spans == {"l": (0.5, 1, 2), "restitution": (0, 0.8, 1)}
    (x,) = md.coordinates("x")
    assert md.explore(md.euler_lagrange(x.diff(md.t) ** 2 - x**2, [x]), [3]).values == {"x": 3}


def test_moving_a_slider_never_derives_or_compiles_again(monkeypatch):
    jack, _ = example("jack_in_a_box")
    model = jack.equations, jack.q0, jack.qdot0, 3
    spans = {"m_jack": (1, 9), "side": (4, 6), "restitution": (0, 1)}
    options = {"params": jack.params, "contacts": jack.contacts, "shapes": jack.shapes}
    explorer = md.explore(*model, sliders=spans, plots=["energy"], **options)
    assert explorer.values["restitution"] == 1
    monkeypatch.setattr(Graph, "__init__", lambda *_: pytest.fail("compiled again"))
    monkeypatch.setattr(sp.Expr, "diff", lambda *_: pytest.fail("differentiated again"))
    for name, value in {"m_jack": 7, "side": 4.5, "restitution": 0.9}.items():
        before = explorer.to_html()
        explorer.sliders[name].value = value
        assert explorer.error is None and explorer.to_html() != before


def test_stale_values_are_dropped_and_the_last_output_plays_without_scripts(outputs, monkeypatch):
    monkeypatch.setattr(explorer_module, "REST", 0.01)
    p, seen = pendulum(), []

    def swing(l=1):
        seen.append(l)
        return md.simulate(p.eom, [1], [0], 1, params={"l": l})

    async def drag():
        for value in (2, 3, 4, 5):
            explorer.sliders["l"].value = value
        while len(outputs) < 4:
            await asyncio.sleep(0.005)

    explorer = md.explore(swing, sliders={"l": (1, 5, 1)})
    explorer._courier.observe(lambda change: outputs.append(change.new), "value")
    explorer._ipython_display_()
    asyncio.run(asyncio.wait_for(drag(), 60))
    assert seen == [1, 5]
    assert ["<img" in html for html in outputs] == [True, False, True, False]
    assert [re.search(r"l</i> = (\d)", html)[1] for html in outputs] == ["1", "5", "5", "5"]
    assert "customElements" not in outputs[1] and '"description"' not in outputs[1]


def test_the_output_is_replaced_at_once_when_a_player_goes_or_comes(outputs):
    explorer = explorer_of({"l": (0, 1, 0.5)})
    explorer._ipython_display_()

    async def move(value):
        outputs.clear()
        explorer.sliders["l"].value = value
        while not outputs:
            await asyncio.sleep(0.005)

    for value, shown in [(0, 'role="alert"'), (0.5, "<img")]:
        asyncio.run(asyncio.wait_for(move(value), 60))
        assert shown in outputs[0] and '"whole":true' in explorer._courier.value


def test_an_error_shows_in_place_as_text_and_the_next_value_works(outputs):
    def fussy(n=1):
        if n == 2:
            raise ValueError("<b>two</b>")
        return f"{n} is fine"

    explorer = md.explore(fussy, sliders={"n": (1, 3, 1)})
    explorer._ipython_display_()
    explorer.sliders["n"].value = 2
    assert 'role="alert"' in outputs[-1] and "ValueError: &lt;b&gt;two" in outputs[-1]
    explorer.sliders["n"].value = 3
    assert "3 is fine" in outputs[-1] and "alert" not in outputs[-1] and explorer.error is None


def test_a_run_that_blows_up_plays_as_far_as_it_got():
    (x,) = md.coordinates("x")
    eom = md.euler_lagrange(x.diff(md.t) ** 2 / 2 + sp.Symbol("k") * x**4, [x])
    explorer = md.explore(eom, [1], [0], 5, params={"k": -1}, sliders={"k": (-1, 1)})
    explorer.sliders["k"].value = 1
    assert isinstance(explorer.error, md.SimulationError) and 0 < explorer.run.t[-1] < 1
    assert 'role="alert"' in explorer.to_html() and "<img" in explorer.to_html()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("growth", "stops"), [(40, False), (200, True)])
def test_a_motion_is_drawn_until_it_is_too_large(growth, stops):
    (x,) = md.coordinates("x")
    v, mass = x.diff(md.t), md.world.translate(x, 0)
    eom = md.euler_lagrange(v**2 / 2, [x], forces=[sp.Symbol("c") * v])
    shapes = [md.Spring((-1, 0), mass), md.Arrow(mass, mass.velocity), md.Trace(mass)]
    look = {"shapes": shapes, "plots": [x, "energies", "phase"]}
    explorer = md.explore(eom, [0], [1], 10, params={"c": 0}, sliders={"c": (0, 200)}, **look)
    explorer.sliders["c"].value = growth
    assert "<img" in explorer.to_html()
    assert isinstance(explorer.error, md.SimulationError) if stops else explorer.error is None
    scene = md.animate(explorer.run, **look).scene
    assert 1e25 < np.exp(growth * scene.times[-1]) < 1e30
    assert any("too large to draw" in mark.text for mark in scene.overlay if mark.kind == "text")
    calm = md.simulate(eom, [0], [1], 10, {"c": 0})
    assert md.animate(calm, reference=explorer.run, **look).scene.times[-1] < 2


def test_the_note_on_a_blow_up_is_clear_of_plots_that_stand_alone():
    (x,) = md.coordinates("runaway")  # With a usual name, another test's bodies may be sketched.
    v = x.diff(md.t)
    scene = md.animate(md.simulate(md.euler_lagrange(v**2 / 2, [x], [20 * v]), [0], [1], 5)).scene
    note, *others = [mark for mark in scene.overlay if mark.kind == "text"]
    assert "too large" in note.text
    assert all(mark.points[0, 0, 1] > note.points[0, 0, 1] + note.size for mark in others)


def test_what_a_function_prints_goes_with_its_picture(capsys):
    def report(a=1.0):
        print(f"\rworking\r<square> {a**2:g}")
        return f"{1 / a}"

    explorer = md.explore(report, sliders={"a": (0, 4)})
    assert "&lt;square&gt; 1<" in explorer.to_html()
    for a in (3, 0):  # The second fails.
        explorer.sliders["a"].value = a
        assert re.findall(r">&lt;square&gt; (\d+)<", explorer.to_html()) == [str(a**2)]
    assert not capsys.readouterr().out
    with pytest.raises(ZeroDivisionError):
        md.explore(report, sliders={"a": (0, 4)}, params={"a": 0})
    assert "<square> 0" in capsys.readouterr().out


def test_the_notes_under_a_picture_are_those_of_its_own_run():
    (x,) = md.coordinates("x")
    held = md.euler_lagrange(x.diff(md.t) ** 2 / 2, [x], constraints=[x - sp.Symbol("a")])
    explorer = md.explore(held, [1], [0], 1, params={"a": 1}, sliders={"a": (0, 2)})
    explorer.sliders["a"].value = 1.5
    assert "moved by 0.5 " in explorer.to_html()
    explorer.sliders["a"].value = 1
    assert "moved by" not in explorer.to_html()


def test_a_function_may_return_a_plot_and_take_any_widget():
    p = pendulum()
    choice = ipywidgets.Dropdown(options=["energy", "rates"])
    explorer = md.explore(lambda what: md.plot(p.run, what), sliders={"what": choice})
    first = explorer.to_html()
    choice.value = "rates"
    assert "image/png" in first and explorer.to_html()[:-60] != first[:-60]


@pytest.mark.parametrize(
    ("span", "start"), [((-np.pi, np.pi), 0), ((0, 20), 9.81), ((0, 1, 0.25), 0.6), ((1, 2), 7)]
)
def test_a_slider_starts_on_one_of_its_own_steps(span, start):
    slider = md.explore(lambda a=start: "", sliders={"a": span}).sliders["a"]
    steps = (slider.value - slider.min) / slider.step
    assert slider.value == start and steps == pytest.approx(round(steps), abs=1e-9)
    assert span[0] <= slider.min < span[0] + slider.step


@pytest.mark.parametrize(
    ("spans", "options", "reason"),
    [
        ({}, {}, "must be a dict"),
        ({"thta": (0, 1)}, {}, "theta"),
        ({"l": (2, 1)}, {}, "low below high"),
        ({"l": 3}, {}, "low below high"),
        ({"theta": (-2, 0)}, {"params": {}}, "no value for l"),
        ({"l": (1, 2)}, {"q0": None}, "q0"),
        ({"l": (1, 2)}, {"colour": "red"}, "colour"),
    ],
)
def test_a_fault_in_the_call_is_raised_at_once(spans, options, reason):
    with pytest.raises(md.ModelError, match=reason):
        explorer_of(spans, **options)


def test_the_frame_explorer_gives_each_gap_its_sign_and_holds_the_camera_still():
    p = pendulum()
    frames = {"W": md.world, "<B>": p.bob}
    explorer = md.explore_frames(frames, {p.theta: (-2, 2)}, {p.l: 1}, contacts=[p.wall])
    cameras = set()
    for angle, cells in [
        (0, "+0.500</td><td>apart"),
        (np.pi / 6, "0.000</td><td>touching"),
        (np.pi / 2, "-0.500</td><td>overlapping"),
    ]:
        explorer.sliders["theta"].value = angle
        html = explorer.to_html()
        assert cells in html and "<B>" not in html
        cameras.add(round(float(re.search(r'"scale":([\d.]+)', html)[1])))
    assert len(cameras) == 1


def test_in_colab_the_whole_picture_is_sent_before_the_kernel_goes_idle(outputs, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", ModuleType("google.colab"))
    explorer = explorer_of({"l": (1, 2)})
    explorer._ipython_display_()

    async def move():
        explorer.sliders["l"].value = 1.5
        assert "<img" in outputs[-1] and "= 1.5" in outputs[-1]

    asyncio.run(move())


@pytest.mark.parametrize("name", ["jack_in_a_box", "spatial_pendulum"])
def test_after_a_move_the_shapes_are_where_a_fresh_animation_has_them(name):
    system, _ = example(name)
    key, value = {"jack_in_a_box": ("side", 5.2), "spatial_pendulum": ("r", 1.4)}[name]
    model = {"params": system.params, "contacts": system.contacts, "shapes": system.shapes}
    start = system.equations, system.q0, system.qdot0, 1
    explorer = md.explore(*start, sliders={key: (1, 9)}, **model, **system.look)
    explorer.sliders[key].value = value
    fresh = system.animate(explorer.run, size=(640, 400)).scene
    moved = explorer._view.animation.scene
    pixel = 1 / fresh.camera.scale
    pairs = list(zip(moved.marks, fresh.marks, strict=True))
    for mark, expected in [pair for pair in pairs if pair[0].layer == 0]:
        assert_allclose(mark.placed, expected.placed, atol=2 * pixel)
        assert mark.radius == pytest.approx(expected.radius, abs=pixel)


def test_details_are_sized_again_when_the_scale_changes_much():
    explorer = explorer_of({"l": (0.6, 50)})
    explorer.sliders["l"].value = 40
    animation = explorer._current().animation
    (bob,) = marks(animation, "disc")
    assert bob.size * animation.scene.camera.scale == pytest.approx(10, rel=0.2)


def test_labels_have_real_indices():
    spans = dict.fromkeys(["m_jack", "theta_0", "drive_speed"], (0, 1))
    sliders = md.explore(lambda **_: "", sliders=spans).sliders.values()
    lowered = [re.sub("<span[^>]*:sub[^>]*>", "↓", slider.description) for slider in sliders]
    assert [re.sub("<.*?>", "", label) for label in lowered] == ["m↓jack", "θ↓0", "drive speed"]


@pytest.mark.parametrize(
    ("span", "start", "shown"), [((0.15, 0.55, 0.1), 0.25, "0.25"), ((0, 1, 0.125), 0.375, "0.375")]
)
def test_a_slider_shows_its_value_in_full(span, start, shown):
    slider = make_slider("w", "w", span, start)
    assert format(slider.value, slider.readout_format) == shown


def test_a_move_from_the_page_is_answered_before_the_kernel_goes_idle(outputs):
    explorer = explorer_of({"l": (1, 2)})
    explorer._ipython_display_()

    async def move():
        explorer.sliders["l"].set_state({"value": 1.5})
        assert "= 1.5" in explorer._courier.value and len(outputs) == 1

    asyncio.run(move())
