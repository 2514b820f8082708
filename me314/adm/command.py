"""The ``me314 run`` command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import me314 as md


def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL.adm", help="The model file.")],
    t_end: Annotated[float | None, typer.Option(help="How long to simulate, in seconds.")] = None,
    acf: Annotated[Path | None, typer.Option(help="The analysis settings.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the motion and reactions here.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write the animation here.")] = None,
) -> None:
    """Simulate an ADM model file and print a summary."""
    motion = md.read_adm(model).simulate(t_end, acf=acf)
    typer.echo(motion.summary())
    if csv:
        motion.to_csv(csv)
    if html:
        motion.animate().save(html)
