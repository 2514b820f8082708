"""A real Chromium and a real JupyterLab, for tests that must see what a student sees.

Import the fixtures that a test needs, and those they rest on, into its conftest.py::

    from tests.browser import browser, lab, page  # noqa: F401

Set ME314_CHROMIUM to choose the browser. Without one these tests skip, unless CI is set.
"""

import atexit
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from functools import cache
from pathlib import Path

import nbformat
import pytest

from me314.viz.widgets import prompt_server

PATIENCE = 120_000  # milliseconds; only a failing test waits this long
NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome", "msedge"]
INSTALLED = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
]
#: With no graphics card Chromium would imitate one, which takes several times the CPU.
FLAGS = ["--disable-gpu"]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def find_chromium():
    """Return the browser's path. Without one, skip the test; or in CI, fail it."""
    chosen = os.environ.get("ME314_CHROMIUM")
    for name in [chosen] if chosen else [*NAMES, *INSTALLED]:
        if path := shutil.which(name):
            return path
    reason = f"no browser at {chosen}" if chosen else "no Chromium on PATH; set ME314_CHROMIUM"
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (browser tests may not skip in CI)")
    pytest.skip(reason)


def write_notebook(path, *sources):
    """Write a notebook with one code cell for each source."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


class Lab:
    """A JupyterLab server on the loopback address. It serves ``root`` and has its own settings."""

    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="me314-lab-"))
        self.root, self.token = self.home / "root", secrets.token_hex(16)
        self.root.mkdir()
        for plugin, values in SETTINGS.items():
            path = self.home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values), encoding="utf-8")
        folders = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
            "IPYTHONDIR": "ipython",
        }
        environment = {**os.environ, **{key: str(self.home / x) for key, x in folders.items()}}
        environment["JUPYTER_TOKEN"] = self.token
        environment.pop("MPLBACKEND", None)
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
        options += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
        options += prompt_server.OPTIONS  # as `me314 lab` does
        with open(self.home / "log", "wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                cwd=self.root,
                env=environment,
                stdout=log,
                stderr=log,
            )
        atexit.register(self.stop)
        self.url = self._wait_for_address()

    def _wait_for_address(self):
        deadline = time.monotonic() + PATIENCE / 1000
        while time.monotonic() < deadline and self.process.poll() is None:
            for path in self.home.glob("runtime/jpserver-*.json"):
                if (text := path.read_text(encoding="utf-8")).rstrip().endswith("}"):
                    return json.loads(text)["url"]
            time.sleep(0.1)
        raise RuntimeError((self.home / "log").read_text(encoding="utf-8", errors="replace"))

    def stop(self):
        """Shut the server down, and its kernels with it."""
        if self.process.poll() is None:
            try:
                address = f"{self.url}api/shutdown?token={self.token}"
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                direct.open(address, data=b"", timeout=10).close()
                self.process.wait(20)
            except (OSError, AttributeError, subprocess.TimeoutExpired):
                self.process.kill()
        shutil.rmtree(self.home, ignore_errors=True)

    def open(self, page, name, kernel=True):
        """Open a notebook that lies under ``root``, alone in a fresh workspace."""
        page.goto(f"{self.url}lab/workspaces/{secrets.token_hex(4)}?token={self.token}")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("async () => { await jupyterapp.restored; }")
        options = {"kernelPreference": {} if kernel else {"shouldStart": False, "canStart": False}}
        self.command(page, "docmanager:open", path=str(name), **options)
        page.wait_for_selector(".jp-NotebookPanel .jp-Cell")

    def command(self, page, name, **arguments):
        """Carry out one of JupyterLab's commands, and wait for it."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        page.evaluate(script, [name, arguments])

    def run_all(self, page):
        """Run every cell of the open notebook, and fail on any traceback."""
        context = "jupyterapp.shell.currentWidget?.sessionContext"
        page.wait_for_function(f"{context}?.session?.kernel?.status === 'idle'")
        self.command(page, "notebook:run-all-cells")
        errors = page.locator(".jp-OutputArea-output:has-text('Traceback')").all_inner_texts()
        assert not errors, errors[0]


@cache
def shared_lab():
    """Start one server for the whole test process, however many folders import the fixture."""
    return Lab()


@pytest.fixture(scope="session")
def lab():
    find_chromium()
    return shared_lab()


@pytest.fixture(scope="module")
def browser():
    """Chromium, for one module: Playwright holds an event loop that other tests must not meet."""
    path = find_chromium()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh page. ``page.errors`` collects what its scripts throw."""
    context = browser.new_context(viewport={"width": 1300, "height": 1000})
    context.set_default_timeout(PATIENCE)
    tab = context.new_page()
    tab.errors = []
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))
    yield tab
    context.close()


def moves(element, tries=20):
    """Tell whether an element's pixels change while it is watched."""
    element.scroll_into_view_if_needed()
    element.page.wait_for_timeout(100)
    first = element.screenshot()
    for _ in range(tries):
        element.page.wait_for_timeout(100)
        if element.screenshot() != first:
            return True
    return False
