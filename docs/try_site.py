"""Use the built site in Chromium, offline. After build.py, run ``pytest docs/try_site.py``."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import PATIENCE, browser, page  # noqa: F401

SITE = Path(__file__).parents[1] / "site"
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def visit(page):  # noqa: F811
    """Open a page of the site. Nothing that it asks for may fail."""
    failures = []
    page.route("http*://**", lambda route: route.abort())
    page.on("requestfailed", lambda request: failures.append(request.url))

    def go(address):
        page.goto(f"{SITE.as_uri()}/{address}")
        return page

    yield go
    assert not [url for url in failures if not url.endswith(".html")]  # A search previews pages.


def test_mathematics_is_set(visit):
    lesson = visit("lessons/01_euler_lagrange.html")
    expect(lesson.locator("mjx-container").first).to_be_visible()
    lesson.evaluate("async () => { await MathJax.startup.promise; await document.fonts.ready; }")
    assert lesson.locator("mjx-merror").count() == 0


def test_a_practice_problem_shows_its_drawing_and_its_mathematics(visit):
    lesson = visit("lessons/08_impacts.html")
    problem = lesson.locator(".cell_output", has_text="Question.").first
    expect(problem.locator("mjx-container").first).to_be_visible()
    assert problem.locator("img").first.evaluate("image => image.naturalWidth") > 0
    assert "$" not in problem.inner_text() and "base64" not in problem.inner_text()


def test_checks_are_folded(visit):
    assignment = visit("assignments/01_euler_lagrange/01_euler_lagrange.html")
    assert "me314key" in assignment.content()
    assert "me314key" not in assignment.locator("article").inner_text()


def test_no_page_asks_to_have_a_cell_run():
    for path in [*SITE.glob("lessons/*.html"), *SITE.glob("assignments/*/*.html")]:
        html = path.read_text(encoding="utf-8")
        assert ": run this cell" not in html and ">Run this cell" not in html, path.name
        assert "Not answered yet.<" not in html, path.name


@pytest.mark.parametrize(
    ("words", "name"), [("add a contact", "simulation"), ("write an assignment", "authoring")]
)
def test_a_search_finds_the_page_first(visit, words, name):
    first = visit(f"search.html?q={words}").locator("ul.search li a").first
    assert f"docs/{name}.html" in first.get_attribute("href")
