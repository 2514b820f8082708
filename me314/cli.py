"""The ``me314`` command."""

from __future__ import annotations

import functools
import importlib.util
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import me314 as md
from me314.adm.command import run
from me314.files import print_any_letter
from me314.handout import CONTENTS_PAGE, PACKAGE, copy_course
from me314.viz.widgets import prompt_server

app = typer.Typer(
    help="Machine dynamics: open the course, run a model, check an assignment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Command = Callable[..., None]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where your copy of the course lives.")]


def command(**settings: Any) -> Callable[[Command], Command]:
    """Register a command whose expected errors are a message and status 1, not a traceback."""

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def polite(*args: object, **kwargs: object) -> None:
            print_any_letter()
            try:
                function(*args, **kwargs)
            except (md.Error, OSError) as error:
                typer.echo(f"error: {error}", err=True)
                raise typer.Exit(1) from None

        return app.command(**settings)(polite)

    return register


@command()
def start(folder: Folder) -> None:
    """Copy the course to DIR, or update it there. Your own work is never overwritten."""
    if (folder / "me314").resolve() == PACKAGE.resolve():
        raise md.Error("that is me314's own folder; name another for your copy of the course")
    copied = copy_course(folder)
    typer.echo(f"The course is in {folder.resolve()} (files written: {len(copied.new)}).")
    for place in copied.updated:
        typer.echo(f"Updated {place}, which you had not changed.")
    for place in copied.beside:
        typer.echo(f"There is a new version of a file that you have changed: see {place}")
    if copied.kept:
        files = "1 file" if len(copied.kept) == 1 else f"{len(copied.kept)} files"
        typer.echo(f"Your own version of {files} was kept. Rename a file to get a fresh copy.")


@command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context, folder: Folder = Path("me314-course")) -> None:
    """Copy the course to DIR and open JupyterLab there. Other options go to JupyterLab."""
    options = context.args
    if str(folder).startswith("-"):  # an option for JupyterLab, with no DIR before it
        folder, options = Path("me314-course"), [str(folder), *options]
    if importlib.util.find_spec("jupyterlab") is None:
        raise md.Error("JupyterLab is not installed. Install me314 again with its extra [course]")
    start(folder)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        options = ["--allow-root", *options]
    page = f"--LabApp.default_url=/lab/tree/{CONTENTS_PAGE.as_posix()}"
    arguments = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--ServerApp.root_dir={folder.resolve()}",
        page,
        *prompt_server.OPTIONS,
        *options,
    ]
    os.chdir(folder)
    if os.name == "posix":  # become JupyterLab, so that Ctrl-C and signals reach it directly
        sys.stdout.flush()
        os.execv(sys.executable, arguments)
    raise typer.Exit(_wait_for(arguments))


def _wait_for(arguments: list[str]) -> int:
    """Run a program that gets Ctrl-C too. Were it killed instead, its kernels would stay behind."""
    signal.signal(signal.SIGINT, lambda *_: None)  # The program would inherit SIG_IGN.
    return subprocess.call(arguments)


@command()
def demo(
    out: Annotated[
        Path, typer.Option(help="The animation: .html, .svg, .gif, .png or .mp4.")
    ] = Path("jack.html"),
) -> None:
    """Simulate the jack in a box, print its impacts, and write the animation."""
    from me314.examples import jack_in_a_box

    jack = jack_in_a_box()
    motion = jack.simulate()
    typer.echo(f"The jack in a box: {len(motion.impacts)} impacts in {jack.t_end} s")
    for impact in motion.impacts:
        where = ", ".join(contact.name for contact in impact.contacts)
        typer.echo(f"  t = {impact.time:9.6f} s  {where}  impulse {impact.impulses.sum():7.3f} N s")
    jack.animate(motion).save(out)
    typer.echo(f"Wrote {out}")


command(name="run")(run)


@command()
def check(notebook: Annotated[Path, typer.Argument(help="Your assignment.")]) -> None:
    """Run a notebook afresh as the grader will, and show the visible score and any damage."""
    from me314.notebook.checking import check_notebook

    report = check_notebook(notebook)
    typer.echo(str(report))
    raise typer.Exit(0 if report.ok else 1)
