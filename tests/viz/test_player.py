"""The player and the moving image, in a real browser."""

import copy
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect

import me314 as md
from me314.viz.render import player
from tests.browser import PATIENCE, moves
from tests.viz.systems import conveyor, example, on_screen, pendulum, red_centre

expect.set_options(timeout=PATIENCE)
COUNT_FRAMES = """<script>
const ask = requestAnimationFrame;
window.asked = 0;
window.requestAnimationFrame = (work) => { asked++; return ask(work); };
</script>"""


def swing(**options):
    p = pendulum()
    return md.animate(p.run, p.shapes, **options)


def show(page, html, paused=True):
    page.emulate_media(reduced_motion="reduce" if paused else "no-preference")
    page.set_content(html)
    return page.locator("canvas").first


def now(page, index=0):
    return float(page.locator(".clock").nth(index).inner_text().split()[2])


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def bob(element):
    return red_centre(Image.open(io.BytesIO(element.screenshot())))


@pytest.mark.parametrize("options", [{}, {"follow": (pendulum().theta / 3, 0)}])
def test_the_player_and_the_image_both_show_the_bob_where_it_is(page, tmp_path, options):
    p, animation = pendulum(), swing(**options)
    rows = [0, 57, 120]
    times = animation.scene.times[rows]
    places = [
        on_screen(animation, p.run.at(t)[p.bob.position], i)
        for i, t in zip(rows, times, strict=True)
    ]
    canvas = show(page, animation.to_html())
    for t, place in zip(times, places, strict=True):
        page.evaluate("share => document.querySelector('.me314 > *').seek(share)", t / 4)
        assert_allclose(bob(canvas), place, atol=2)
    page.emulate_media(reduced_motion="no-preference")
    page.goto(animation.save(tmp_path / "swing.svg").as_uri())
    image = page.locator("svg")
    for t, place in zip(times, places, strict=True):
        image.evaluate("(svg, t) => { svg.pauseAnimations(); svg.setCurrentTime(t); }", t)
        assert_allclose(bob(image), place, atol=2)


def test_the_keyboard_does_everything(page):
    impacts = [impact.time for impact in pendulum().run.impacts]
    canvas = show(page, swing().to_html())
    page.keyboard.press("Tab")
    expect(canvas).to_be_focused()
    for key, time in [
        ("ArrowRight", 0.02),
        ("Shift+ArrowRight", 0.22),
        ("ArrowLeft", 0.2),
        ("End", 4),
        ("Home", 0),
        ("n", impacts[0]),
        ("n", impacts[1]),
        ("p", impacts[0]),
    ]:
        page.keyboard.press(key)
        assert now(page) == pytest.approx(time, abs=6e-4), key
    expect(page.get_by_role("status")).to_contain_text("Impact 1")
    page.keyboard.press("Space")
    assert moves(canvas)
    page.keyboard.press("Space")
    assert not moves(canvas, tries=2) and not page.errors


def test_the_buttons_the_bar_and_the_plots_set_the_time(page):
    animation = swing(plots=["energy"])
    canvas = show(page, animation.to_html())
    page.get_by_role("button", name="Next impact").click()
    assert now(page) == pytest.approx(pendulum().run.impacts[0].time, abs=6e-4)
    page.get_by_role("slider", name="Time").fill("750")
    assert now(page) == 3
    page.get_by_role("button", name="Step back").click()
    assert now(page) == 2.98
    left, top, width, height = animation.scene.time_axes[0]
    canvas.click(position={"x": left + width / 4, "y": top + height / 2})
    assert now(page) == pytest.approx(1, abs=0.03)


def test_the_speed_sets_how_fast_time_passes(page):
    page.clock.install(time=0)
    show(page, swing().to_html())
    page.clock.pause_at(3600)
    page.get_by_role("combobox", name="Speed").select_option(label="0.25×")
    page.get_by_role("button", name="Play").dispatch_event("click")
    while now(page) == 0:  # until it has noticed that it is in sight
        page.clock.run_for(50)
    painted = "document.querySelector('.me314 > *').painter.time"  # the clock is written less often
    start = page.evaluate(painted)
    page.clock.run_for(1000)
    assert page.evaluate(painted) - start == pytest.approx(0.25, abs=0.01)
    page.get_by_role("button", name="Pause").dispatch_event("click")
    assert now(page) == round(page.evaluate(painted), 3)


def test_a_scene_in_space_orbits_zooms_and_resets(page):
    system, run = example("spatial_pendulum")
    canvas = show(page, system.animate(run).to_html())
    canvas.click()
    views = [pixels(canvas)]
    for key in "dw+":
        page.keyboard.press(key)
        views.append(pixels(canvas))
    canvas.drag_to(canvas, source_position={"x": 50, "y": 50}, target_position={"x": 150, "y": 60})
    views.append(pixels(canvas))
    canvas.dispatch_event("wheel", {"deltaY": 40})
    assert len({*views, pixels(canvas)}) == 6
    page.get_by_role("button", name="Reset the view").click()
    assert pixels(canvas) == views[0] and not page.errors


def test_reduced_motion_stills_the_player_and_the_image(page):
    animation = swing()
    canvas = show(page, animation.to_html())
    assert not moves(canvas, tries=3) and now(page) == 0
    page.set_content(animation.to_svg())
    assert not moves(page.locator("svg"), tries=3)
    p = pendulum()
    start = on_screen(animation, p.run.at(0)[p.bob.position])
    assert_allclose(bob(page.locator("svg")), start, atol=2)


def test_a_player_out_of_sight_asks_for_no_frames(page):
    html = f'{COUNT_FRAMES}{swing()._repr_html_()}<p style="margin-top:5000px">end</p>'
    canvas = show(page, html, paused=False)
    assert moves(canvas)
    page.get_by_text("end", exact=True).scroll_into_view_if_needed()
    page.wait_for_function("!document.querySelector('.me314 > *').waiting", polling=50)
    asked = page.evaluate("asked")
    page.wait_for_timeout(300)
    assert page.evaluate("asked") == asked > 0
    assert moves(canvas)


def test_a_player_that_waits_for_a_slider_in_vain_plays_on(page):
    show(page, swing().to_html(), paused=False)
    page.wait_for_function("document.querySelector('.me314 > *').state?.time > 0")
    is_still = page.evaluate("""async () => {
        const player = document.querySelector(".me314 > *");
        const before = player.painter.time;
        player.expectUpdate();
        const now = await new Promise(requestAnimationFrame);
        window.stoodAt = player.painter.time;
        return stoodAt === before || now >= player.waitsUntil;
    }""")
    assert is_still
    page.wait_for_function("document.querySelector('.me314 > *').painter.time !== stoodAt")


def test_many_players_share_a_page_offline_without_clashing(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(page, "<button>mine</button>" + swing(size=(480, 120))._repr_html_() * 30)
    expect(page.locator("canvas")).to_have_count(30)
    page.locator("canvas").nth(2).press("End")
    assert [now(page, i) for i in (1, 2, 3)] == [0, 4, 0]
    assert page.get_by_text("mine").evaluate("button => button.offsetWidth") > 30  # not restyled
    assert not page.errors and all(url.startswith("data:") for url in requests)


@pytest.mark.parametrize(("scheme", "paper"), [("light", 255), ("dark", 22)])
def test_the_picture_follows_the_theme(page, scheme, paper):
    page.emulate_media(color_scheme=scheme)
    canvas = show(page, swing(grid=False).to_html())
    assert Image.open(io.BytesIO(canvas.screenshot())).getpixel((20, 20))[0] == paper


def test_a_label_cannot_run_a_script(page):
    p = pendulum()
    nasty = "</script><img src=x onerror='window.ran=1'><script>window.ran=1</script>"
    run = md.simulate(p.eom, **p.start, contacts=[md.Contact(nasty, p.wall.gap)])
    show(page, md.animate(run, md.Disc(p.bob, label=nasty), title=nasty).to_html()).press("n")
    expect(page.get_by_role("status")).to_contain_text(nasty)
    assert page.evaluate("window.ran") is None and not page.errors


def test_stepping_onto_an_impact_names_it_and_every_step_moves(page):
    canvas = show(page, swing().to_html())
    status = page.get_by_role("status")
    for number in range(1, len(pendulum().run.impacts) + 1):
        canvas.press("n")
        at_impact = now(page)
        for away, back in (("ArrowRight", "ArrowLeft"), ("ArrowLeft", "ArrowRight")):
            canvas.press(away)
            assert now(page) != at_impact and status.inner_text() == ""
            canvas.press(back)
            assert re.fullmatch(f"Impact {number} at .*: wall", status.inner_text())


@pytest.mark.parametrize("as_array", [False, True])
def test_a_plots_dot_is_never_halfway_up_a_jump(page, as_array):
    p = pendulum()
    rate = p.theta.diff(md.t)
    animation = swing(plots=[p.run[rate] if as_array else rate])
    show(page, animation.to_html())
    impact = p.run.impacts[0]
    heights = page.evaluate(
        """times => times.map(time => {
            const player = document.querySelector('.me314 > *');
            let height;
            player.painter.draw = (mark, points) => {
                if (mark.kind === 'dot' && points[0].length === 2) height = points[0][1];
            };
            player.refresh();
            time === null ? player.jump(1) : player.set({ time });
            return height;
        })""",
        [impact.time - 0.03, impact.time - 1e-4, None, impact.time + 0.03],
    )
    long_before, before, at, after = heights
    assert abs(after - long_before) > 100
    assert abs(before - long_before) < 8 and abs(at - after) < 8


def test_an_impact_with_no_contact_is_drawn_and_counted(page):
    run = copy.copy(pendulum().run)
    run.impacts = [replace(x, contacts=(), impulses=np.zeros(0)) for x in run.impacts]
    md.plot(run), md.plot_phase(run)
    show(page, md.animate(run, plots=["phase", "energy"]).to_html()).press("n")
    expect(page.get_by_role("status")).to_contain_text("Impact 1 at")
    assert not page.errors


def test_in_a_narrow_window_the_plots_go_below_at_full_size_and_still_set_the_time(page):
    page.set_viewport_size({"width": 480, "height": 900})
    animation = swing(plots=["energy"])
    scene = animation.scene
    canvas = show(page, animation.to_html())
    page.wait_for_function("document.querySelector('.me314 > *').parts")
    box = canvas.bounding_box()
    assert box["x"] + box["width"] <= 480 and box["height"] > 1.9 * scene.height
    left, top, width, _ = scene.time_axes[0]
    plots_top = box["height"] - scene.height
    canvas.click(position={"x": left - scene.camera.width + width / 4, "y": plots_top + top + 9})
    assert now(page) == pytest.approx(1, abs=0.03)


def test_events_and_corners_are_found_and_named_and_a_reset_does_not_glide(page):
    c = conveyor()
    animation = md.animate(c.run, md.Disc(c.bead, 0.1, color="#ff0000"), plots=[c.x], frames=8)
    (flash,) = [mark for mark in animation.scene.marks if mark.kind == "flash"]
    assert_allclose(flash.placed, 0, atol=1e-9)
    canvas = show(page, animation.to_html())
    for news in [
        "Impact 1 at t = 0.50000 s: the corner at ",
        "Event at t = 1.30000 s: sent back",
        "Event at t = 2.00000 s: sent back",
        "Event at t = 2.20000 s: halt",
    ]:
        page.get_by_role("button", name="Next impact or event").click()
        assert page.get_by_role("status").inner_text().startswith(news)
    for time, x in [(1.29, 0.79), (1.31, 0.11)]:
        page.evaluate("time => document.querySelector('.me314 > *').set({ time })", time)
        assert_allclose(bob(canvas), on_screen(animation, (x, x)), atol=2)
    for key in ("p", "ArrowLeft"):
        canvas.press(key)
    assert now(page) < 1.29 and not page.errors


def test_an_update_changes_the_player_in_place_unless_it_is_stale(page):
    p = pendulum()
    explorer = md.explore(p.eom, **p.start, contacts=[p.wall], sliders={p.l: (0.1, 2)})
    canvas = show(page, explorer.to_html())
    editions = [explorer._payload()]
    for length in (1.5, 0.4):  # The short one misses the wall.
        explorer.sliders["l"].value = length
        editions.append(explorer._payload())

    def send(new, since):
        html = player.to_update("", editions[new], editions[since], f"<p>{new}</p>")
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", html)
        return page.locator("p").all_inner_texts()

    expect(page.get_by_role("button", name="Next impact")).to_have_count(1)
    assert send(2, since=1) == []
    assert send(2, since=0) == ["2"]
    assert send(1, since=0) == ["2"]
    expect(page.get_by_role("button", name="Next impact")).to_have_count(0)
    updated = pixels(canvas)
    show(page, explorer.to_html())
    page.wait_for_function("document.querySelector('.me314 > *').painter?.theme")
    assert pixels(canvas) == updated and not page.errors


@pytest.mark.parametrize(("theme", "paper"), [("light", "white"), ("dark", "#111")])
def test_a_still_sphere_is_brightest_at_its_highlight_in_either_theme(page, theme, paper):
    figure = md.diagram(md.Sphere(md.world, 1), size=(200, 200)).figure
    html = figure._repr_html_()
    page.set_content(f'<body data-theme="{theme}" style="background:{paper}">{html}</body>')
    image = Image.open(io.BytesIO(page.locator("img").screenshot())).convert("L")
    highlight, shadow = (image.getpixel((s * image.width, s * image.height)) for s in (0.38, 0.68))
    assert highlight > shadow + 30
    assert figure._repr_html_() == html  # Drawing it for the dark has left it as it was.
