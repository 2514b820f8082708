"""The student's process: an IPython shell that takes one line of JSON, and answers with another.

It is told one cell at a time. For a check it gets the inputs to try, and never the results.
"""

from __future__ import annotations

import base64
import builtins
import contextlib
import getpass
import importlib
import io
import json
import os
import pkgutil
import random
import re
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any, NoReturn

import psutil
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from autograde.execution import colab

Json = dict[str, Any]

KEPT_TEXT = 20_000  # characters of what a cell prints to one stream
KEPT_DISPLAYS = 3_000_000  # characters of a cell's pictures and tables
MOST_OUTPUTS = 200
MOST_PRINTED = 10_000_000  # characters, after which the cell is stopped
MOST_PROMPTS = 100  # after which a loop round input() is given an end of file
INSTALLER = re.compile(r"\b(pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get|brew)\b.*install\b")


class Recorder:
    """The outputs of the cell that is running, in the form that a notebook stores."""

    def __init__(self) -> None:
        self.replies: IO[bytes] = io.BytesIO()
        self.process = os.getpid()
        self.source = ""
        self.reset()

    def reset(self) -> None:
        self.outputs: list[Json] = []
        self.printed = {"stdout": 0, "stderr": 0}
        self.displayed = self.prompts = 0

    def reply(self, message: Json) -> None:
        if os.getpid() != self.process:  # a copy, made by a cell that called fork()
            os._exit(0)
        self.replies.write(json.dumps(message, default=str).encode() + b"\n")
        self.replies.flush()

    def stop(self, limit: str) -> NoReturn:
        self.reply({"limit": limit})
        os._exit(0)

    def write(self, name: str, text: str) -> None:
        room = KEPT_TEXT - self.printed[name]
        self.printed[name] += len(text)
        if self.printed[name] > MOST_PRINTED:
            self.stop("output")
        if room < 0 or not text:
            return
        text = text if len(text) <= room else text[:room] + "\n[the rest is left out]\n"
        last = [output for output in self.outputs[-MOST_OUTPUTS:] if output.get("name") == name]
        if last and (last[-1] is self.outputs[-1] or len(self.outputs) >= MOST_OUTPUTS):
            last[-1]["text"] += text
        else:
            self.outputs.append({"output_type": "stream", "name": name, "text": text})

    def show(self, kind: str, data: Json) -> None:
        kept = {}
        for mime, value in data.items():
            value = base64.b64encode(value).decode() if isinstance(value, bytes) else value
            value = value[:KEPT_TEXT] if mime == "text/plain" else value
            if isinstance(value, str) and self.displayed + len(value) <= KEPT_DISPLAYS:
                kept[mime] = value
                self.displayed += len(value)
        if kind == "execute_result":  # a test's last value is its score, so it is always kept
            kept["text/plain"] = str(data.get("text/plain", ""))[:KEPT_TEXT]
        elif not kept or len(self.outputs) >= MOST_OUTPUTS:
            return
        self.outputs.append({"output_type": kind, "data": kept})

    def prompt(self, prompt: object = "", stream: object = None) -> str:
        self.prompts += 1
        if self.prompts > MOST_PROMPTS:
            raise EOFError("input() is waiting, but nobody types during grading")
        return ""


recorder = Recorder()


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str) -> None:
        self.name = name

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        recorder.write(self.name, text)
        return len(text)

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def close(self) -> None:
        pass


class Results(DisplayHook):
    def quiet(self) -> bool:
        """Look at this cell. IPython looks at the last in the history, which a test never is."""
        return bool(self.semicolon_at_end_of_expression(recorder.source))

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Json, md_dict: Any = None) -> None:
        recorder.show("execute_result", format_dict)


class Displays(DisplayPublisher):
    def publish(self, data: Json, *arguments: Any, **options: Any) -> None:
        recorder.show("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        recorder.outputs.clear()


class Shell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """Leave errors to :func:`_run`, whose account of them quotes no test."""

    showsyntaxerror = showindentationerror = showtraceback

    def system(self, command: str) -> None:
        if not INSTALLER.search(command):
            print(*self.getoutput(command), sep="\n")


def prepare(modules: list[str]) -> Any:
    """Make the shell, and import what the assignment uses. No student's data is here yet."""
    config = Config(HistoryManager={"enabled": False}, InteractiveShell={"colors": "nocolor"})
    shell: Any = Shell.instance(
        config=config, displayhook_class=Results, display_pub_class=Displays
    )
    shell.separate_out = shell.separate_out2 = ""
    for magic in ("pip", "conda", "mamba", "micromamba", "uv", "matplotlib"):
        shell.register_magic_function(lambda line: None, magic_name=magic)
    sys.meta_path.append(colab.StandIn())
    for name in modules:
        with contextlib.suppress(Exception):  # the cell that needs it will say what is wrong
            importlib.import_module(name)
    return shell


def warm_up() -> None:
    """Load what the libraries would only load on first use, so that forks need not."""
    if sp := sys.modules.get("sympy"):
        x = sp.Symbol("x")
        formula = sp.simplify((sp.sin(x) ** 2 + sp.Function("f")(x).diff(x)).diff(x))
        sp.latex(formula), sp.lambdify(x, sp.Matrix([x]))
    if "me314" in sys.modules:
        numerics = importlib.import_module("me314.numerics")
        for module in pkgutil.iter_modules(numerics.__path__, "me314.numerics."):
            with contextlib.suppress(ImportError):
                importlib.import_module(module.name)
    if plt := sys.modules.get("matplotlib.pyplot"):
        figure = plt.figure()
        figure.gca().set_title("$x$")
        figure.savefig(io.BytesIO(), format="png")
        plt.close(figure)


def serve(shell: Any, orders: IO[bytes], replies: IO[bytes]) -> NoReturn:
    """Carry out orders until there are no more."""
    recorder.replies, recorder.process = replies, os.getpid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.stdout, sys.stderr = Stream("stdout"), Stream("stderr")
    builtins.input = getpass.getpass = recorder.prompt
    cells: list[str] = []
    given: Json = {}
    try:
        _move_in(json.loads(orders.readline()))
        recorder.reply({"ready": True})
        for line in orders:
            order = json.loads(line)
            recorder.reset()
            if "inputs" in order:
                take = sys.modules["me314.checks"].take
                recorder.reply({"seen": take(order["inputs"], shell.user_ns, cells)})
            elif "uses" in order:
                recorder.reply(_test(shell, order, given))
            else:
                cells.append(order["source"])
                reply = _run(shell, order["source"], remember=True)
                values = {name: shell.user_ns.get(name) for name in order.get("tools", [])}
                given |= {n: x for n, x in values.items() if callable(x) or type(x) is type(os)}
                recorder.reply(reply)
    finally:
        os._exit(0)  # without waiting for any thread that a cell has left running


def _move_in(setup: Json) -> None:
    for name, data in setup["files"].items():
        with contextlib.suppress(OSError):  # a name that this system cannot hold
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(base64.b64decode(data))
    sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    random.seed(0)  # so that grading twice gives the same score
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
    if sys.platform == "linux":
        import resource

        # The grader watches memory from outside. These stop what would outrun it.
        limits = {resource.RLIMIT_DATA: 2 * setup["bytes"] + 2**30, resource.RLIMIT_CORE: 0}
        for kind, most in (limits | {resource.RLIMIT_FSIZE: setup["bytes"]}).items():
            with contextlib.suppress(ValueError):  # it is lower already
                resource.setrlimit(kind, (most, most))
        os.nice(5)


def _run(shell: Any, source: str, remember: bool) -> Json:
    with contextlib.suppress(Exception):  # run_cell will report it
        recorder.source = shell.transform_cell(source)
    outcome = shell.run_cell(source, store_history=remember)
    error = outcome.error_before_exec or outcome.error_in_exec
    if isinstance(error, MemoryError):  # what it has filled would starve the later cells
        recorder.stop("memory")
    if error is not None:
        try:
            words = str(error)[:1000]
        except Exception:
            words = ""
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals is not shell.user_ns:
            frames = frames.tb_next
        failure = {"output_type": "error", "ename": type(error).__name__, "evalue": words}
        recorder.outputs.append(failure | {"line": frames.tb_lineno if frames else 0})
    return {"outputs": recorder.outputs, "prompted": recorder.prompts > 0}


def _test(shell: Any, order: Json, given: Json) -> Json:
    """Run a test cell with the functions and modules that it was given, whatever came since."""
    variables = shell.user_ns
    tools = {name: given[name] for name in order["uses"] if name in given}
    theirs = {n: variables[n] for n in tools if variables.get(n, tools[n]) is not tools[n]}
    variables.update(tools)
    shell.ast_node_interactivity = "last_expr"
    reply = _run(shell, order["source"], remember=False)
    variables.update({name: x for name, x in theirs.items() if variables.get(name) is tools[name]})
    return reply


def _end_with(grader: psutil.Process) -> None:
    while grader.is_running():
        time.sleep(0.5)
    os._exit(0)


if __name__ == "__main__":  # where there is no fork, each notebook starts a Python of its own
    threading.Thread(target=_end_with, args=[psutil.Process(int(sys.argv[1]))], daemon=True).start()
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    serve(prepare(sys.argv[2:]), *pipes)
