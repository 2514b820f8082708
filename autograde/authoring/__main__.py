"""``python -m autograde.authoring [NAME...]``: bring assignments and their copies up to date."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from autograde.authoring.building import build
from autograde.authoring.copies import student_copy
from autograde.authoring.labelling import is_current
from autograde.authoring.proving import prove
from autograde.authoring.source import AuthoringError, read, text_of, write
from me314.errors import Error, suggestion

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def refresh(source: Path, copy: Path, check: bool, force: bool = False) -> str:
    """Build and prove one assignment, and report on it. With ``check``, write nothing."""
    stale = force or not is_current(source)
    if check and stale:
        raise AuthoringError("it has changed since its keys were made")
    notebook = build(source) if stale else read(source)
    proof = prove(notebook)
    if not proof.ok and not stale and not check:  # the library may have changed under its keys
        return refresh(source, copy, check, force=True)
    if not proof.ok:
        raise AuthoringError("\n  - ".join(["it is not proven:", *proof.faults]))
    if stale:
        write(notebook, source)
    wanted = student_copy(notebook)
    if not copy.is_file() or copy.read_text(encoding="utf-8", errors="replace") != text_of(wanted):
        if check:
            raise AuthoringError(f"the student copy {copy} is out of date")
        write(wanted, copy)
    return str(proof)


@app.command()
def main(
    names: Annotated[list[str] | None, typer.Argument(help="Assignments; all by default.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail if stale.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Make the keys again anyway.")] = False,
    sources: Annotated[Path, typer.Option(help="Holds NAME/NAME.ipynb.")] = Path("assignments"),
    copies: Annotated[Path, typer.Option(help="Takes the student copies.")] = Path(
        "me314/course/assignments"
    ),
) -> None:
    """Write the keys into each source notebook, prove it, and write the student's copy."""
    present = sorted(p.parent.name for p in sources.glob("*/*.ipynb") if p.stem == p.parent.name)
    faults = [] if present else [f"there is no NAME/NAME.ipynb in {sources}; use --sources"]
    if not names and present:
        orphans = {p.parent.name for p in copies.glob("*/*.ipynb")} - set(present)
        faults += [f"{copies / name} has no source; delete it" for name in sorted(orphans)]
    for name in [Path(name).stem for name in names] if names else present:
        if name not in present:
            faults.append(f"there is no assignment {name} in {sources}{suggestion(name, present)}")
            continue
        file = Path(name, f"{name}.ipynb")
        try:
            typer.echo(refresh(sources / file, copies / file, check, force and not check))
        except (Error, OSError) as error:
            faults.append(f"{name}: {error}")
    for fault in faults:
        typer.echo(fault, err=True)
    if faults and check:
        typer.echo("To bring things up to date: python -m autograde.authoring", err=True)
    raise typer.Exit(bool(faults))


if __name__ == "__main__":
    app()
