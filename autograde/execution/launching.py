"""Give a job a fresh process: forked from a nursery on Linux, and newly started elsewhere."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from autograde.execution import sandbox
from me314.errors import Error

FORKS = sys.platform == "linux"  # macOS has fork too, but its libraries do not survive it
START_SECONDS = 300.0  # for Python and the libraries to load, on a busy machine
INHERITED = (
    *("PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "ME314_FAST", "PYTHONDONTWRITEBYTECODE"),
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "COMSPEC", "PATHEXT"),
)
SETTINGS = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "NBGRADER_EXECUTION": "autograde",
    "LOKY_MAX_CPU_COUNT": "1",  # or a sweep would start a process for each of the grader's cores
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # For an installer that a cell starts by itself, where there is no sandbox.
    **dict.fromkeys(("PIP_DRY_RUN", "PIP_NO_INDEX", "UV_OFFLINE", "CONDA_DRY_RUN"), "1"),
}


class StartError(Error):
    """No process could be started. That is the grader's trouble, and never the student's."""


class Line(NamedTuple):
    """The pipes to a student's process, and the ``root`` of the processes that belong to it."""

    orders: IO[bytes]
    replies: IO[bytes]
    root: psutil.Process
    own: int  # how many processes, from the root down, are ours and not the student's

    def processes(self) -> list[psutil.Process]:
        try:
            return [self.root, *self.root.children(recursive=True)][self.own :]
        except psutil.Error:
            return []


def _environment(scratch: str, sealed: bool = False) -> dict[str, str]:
    """Pass on no variable that might hold a password."""
    folders = [*(path.parent for path in sandbox.packages()), *sandbox.libraries()]
    found = {name: os.environ[name] for name in INHERITED if name in os.environ}
    found["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(map(str, folders)))
    own = ("TMPDIR", "TEMP", "TMP", "IPYTHONDIR", *(["HOME"] if sealed else []))
    return found | SETTINGS | dict.fromkeys(own, scratch)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a process that we started, and all that it started."""
    if process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
    process.kill()
    process.wait()


@contextlib.contextmanager
def spawned(modules: list[str]) -> Iterator[Line]:
    """Start a new Python in an empty folder."""
    with tempfile.TemporaryDirectory(prefix="me314-", ignore_cleanup_errors=True) as scratch:
        (Path(scratch) / "work").mkdir()
        process = subprocess.Popen(
            [sys.executable, "-m", "autograde.execution.shell", str(os.getpid()), *modules],
            cwd=Path(scratch) / "work",
            env=_environment(scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        try:
            yield Line(process.stdin, process.stdout, psutil.Process(process.pid), own=0)
        finally:
            _end(process)
            if sys.platform != "win32":  # its group holds even those whose parent has died
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)


class Nursery:
    """The grader's end of one nursery, which serves one notebook at a time."""

    def __init__(self, modules: list[str], wrapper: list[str]) -> None:
        self.modules, self.wrapper = modules, wrapper
        self._start()

    def _start(self) -> None:
        scratch = "" if self.wrapper else tempfile.mkdtemp(prefix="me314-")
        self.control, theirs = socket.socketpair()
        program = [sys.executable, "-m", "autograde.execution.nursery", str(theirs.fileno())]
        with theirs, tempfile.TemporaryFile() as complaints:
            self.process = subprocess.Popen(
                [*self.wrapper, *program, *self.modules],
                cwd=scratch or "/",
                env=_environment(scratch or sandbox.WRITABLE[0], sealed=not scratch),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=complaints,
                start_new_session=True,
            )
            theirs.close()
            self.close = weakref.finalize(self, self._dismiss, self.control, self.process, scratch)
            self.control.settimeout(START_SECONDS)
            if not self._is_ready():
                self.close()
                complaints.seek(0)
                why = complaints.read().decode(errors="replace")[-500:]
                raise StartError(f"a Python process could not be started: {why}")

    @staticmethod
    def _dismiss(control: socket.socket, process: subprocess.Popen[bytes], scratch: str) -> None:
        control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        _end(process)
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)

    def _is_ready(self) -> bool:
        try:
            return self.control.recv(1) == b"r"
        except OSError:
            return False

    @contextlib.contextmanager
    def forked(self) -> Iterator[Line]:
        """Fork a process. Afterwards it is ended, with everything that it started or wrote."""
        if self.process.poll() is not None:
            self.close()
            self._start()
        (their_orders, orders), (replies, their_replies) = os.pipe(), os.pipe()
        try:
            try:
                socket.send_fds(self.control, [b"f"], [their_orders, their_replies])
            finally:
                os.close(their_orders)
                os.close(their_replies)
            root = psutil.Process(self.process.pid)
            own = 2 if self.wrapper else 1
            yield Line(os.fdopen(orders, "wb"), os.fdopen(replies, "rb"), root, own)
        finally:
            with contextlib.suppress(OSError):
                self.control.sendall(b"e")
            if not self._is_ready():
                self.close()
