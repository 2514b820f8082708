"""`me314 lab` opens real JupyterLab on the contents page."""

import os
import re
import socket
import subprocess
import sys

from tests.browser import browser, page  # noqa: F401


def test_it_opens_on_the_contents_page_whose_links_work(page, tmp_path):  # noqa: F811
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
    ) as server:
        try:
            found = (re.search(r"http://127\S+token=\w+", line) for line in server.stderr)
            page.goto(next(filter(None, found))[0])
            page.locator("a[href*='09_jack_in_a_box.ipynb']").first.click()
            page.wait_for_selector("h1:has-text('jack in a box')")
        finally:
            server.terminate()
            server.communicate()
    assert (tmp_path / "me314-course" / "lessons" / "contents.ipynb").is_file()
