"""`me314 lab` opens real JupyterLab on the contents page."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest

from me314.notebook.launching import end
from me314.viz.widgets import prompt_server
from tests.browser import browser, page  # noqa: F401


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def address(tmp_path):
    """Where `me314 lab` serves the course, with its token."""
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(tmp_path / name) for name in homes}
    options = ["--no-browser", "--ip=127.0.0.1", "--LabApp.extension_manager=readonly"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        options.append(f"--port={free.getsockname()[1]}")
    with subprocess.Popen(
        [sys.executable, "-m", "me314", "lab", *options],
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as server:
        try:
            log = ""
            for line in server.stderr:
                log += line
                if found := re.search(r"http://127\S+token=\w+", line):
                    break
            assert "prompt_server | extension was successfully loaded" in log
            url = found[0]
            while server.poll() is None and not is_listening(urlsplit(url).port):
                time.sleep(0.1)  # It prints its address before it listens there.
            yield url
        finally:
            end(server)


def test_it_opens_on_the_contents_page_whose_links_work(page, address):  # noqa: F811
    page.goto(address)
    page.locator("a[href*='09_jack_in_a_box.ipynb']").first.click()
    page.wait_for_selector("h1:has-text('jack in a box')")


def test_it_serves_the_course_and_starts_a_kernel(address, tmp_path):
    def ask(path, data=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urlsplit(address)._replace(path=path).geturl(), data) as reply:
            return reply.read().decode()

    assert "jupyter-config-data" in ask("/lab")
    assert "09_jack_in_a_box" in ask("/api/contents/lessons/contents.ipynb")
    assert "python3" in ask("/api/kernels", data=b"{}")
    assert (tmp_path / "me314-course" / "lessons" / "contents.ipynb").is_file()


def test_its_kernels_messages_are_not_held_back():
    class Usual:
        websocket_handler = Mock()

        def connect(self):
            return "connected"

    settings = {"kernel_websocket_connection_class": Usual}
    server = SimpleNamespace(web_app=SimpleNamespace(settings=settings))
    prompt_server._load_jupyter_server_extension(server)
    assert settings["kernel_websocket_connection_class"]().connect() == "connected"
    Usual.websocket_handler.set_nodelay.assert_called_once_with(True)


@pytest.mark.skipif(os.name != "posix", reason="only there can a test send itself Ctrl-C")
def test_the_wait_that_windows_uses_lets_jupyterlab_shut_down_after_ctrl_c():
    slow_to_end = "import os, time; os.kill(os.getppid(), 2); time.sleep(0.5)"
    parent = "import sys; from me314.cli import _wait_for; sys.exit(_wait_for(sys.argv[1:]))"
    child = [sys.executable, "-c", f"{slow_to_end}; raise SystemExit(7)"]
    assert subprocess.call([sys.executable, "-c", parent, *child]) == 7
