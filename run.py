"""Run a command in the project's own environment, setting that up first if need be.

    python run.py --extra course me314 lab

This is ``uv run`` for a machine that has only Python and pip. If uv is missing, it is put in the
folder ``.uv`` here, so nothing is installed into your own Python.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def find_uv() -> str:
    """Return the path of uv, installing it if there is none."""
    own = HERE / ".uv"
    if not (shutil.which("uv") or shutil.which("uv", path=own / "bin")):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--upgrade", "--no-user", "--target", str(own), "uv"], check=False)
    if uv := shutil.which("uv") or shutil.which("uv", path=own / "bin"):
        return uv
    sys.exit("uv could not be installed; pip's message above says why")


if __name__ == "__main__":
    if sys.version_info >= (3, 11):  # noqa: UP036 (given an older Python, uv finds a newer one)
        os.environ.setdefault("UV_PYTHON", sys.executable)
    command = [find_uv(), "run", "--project", str(HERE), *sys.argv[1:]]
    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command gets Ctrl-C too, and decides
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    sys.exit(process.returncode)
