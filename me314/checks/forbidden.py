"""Find out whether an answer was got from a library call that the question rules out.

Only the statements that the answer rests on are read, so a student may still use the library in
another cell to test their own work. This guards against a short cut, not against a disguise.
"""

from __future__ import annotations

import ast
import importlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from me314.checks.verdict import CheckError

SHORT_NAMES = {"md": "me314", "sp": "sympy", "np": "numpy"}


def parsed(source: str) -> list[ast.stmt]:
    """Parse a cell, passing over IPython's own syntax. One that cannot run has no statements."""
    for text in (source, re.sub(r"(?m)^(\s*)[%!].*$", r"\1pass", source)):
        try:
            return ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError):
            continue
    return []


def full_name(name: str) -> str:
    """Spell out a short name.

    >>> full_name("md.euler_lagrange")
    'me314.euler_lagrange'
    """
    first, dot, rest = name.partition(".")
    return SHORT_NAMES.get(first, first) + dot + rest


def resolved(name: str) -> Any:
    """Import what a dotted name stands for."""
    path, *parts = full_name(name).split(".")
    try:
        thing = importlib.import_module(path)
        for part in parts:
            path += f".{part}"
            thing = getattr(thing, part) if hasattr(thing, part) else importlib.import_module(path)
    except ImportError:
        raise CheckError(f"cannot forbid {name}: there is no such module or function") from None
    return thing


def bound(statement: ast.stmt) -> set[str]:
    """List the names that a statement assigns to, or changes in place."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    names, waiting = set(), list[ast.AST]([statement])
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            waiting += ast.iter_child_nodes(node)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            method = node.value.func
            if getattr(method, "attr", "") in ("append", "extend", "update", "insert", "add"):
                names.update(_chain(method)[:1])
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript):
                node = node.value
            names.update(_chain(node)[:1])
    return names


def defined(source: str) -> set[str]:
    """List the names that a cell defines or imports."""
    names: set[str] = set()
    for statement in parsed(source):
        names |= bound(statement)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            names |= {(alias.asname or alias.name).split(".")[0] for alias in statement.names}
    return names


def _replaced(statement: ast.stmt) -> set[str]:
    """List the names whose earlier values a statement throws away."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    return {part.id for part in parts if isinstance(part, ast.Name)}


def loaded(statement: ast.stmt) -> set[str]:
    """List the notebook's names that a statement reads."""
    nodes = list(ast.walk(statement))
    names = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    if isinstance(statement, ast.FunctionDef):
        names -= {n.arg for n in nodes if isinstance(n, ast.arg)}
        names -= {name for inner in statement.body for name in bound(inner)}
    return names


def _chain(node: ast.AST) -> list[str]:
    """Turn ``a.b.c`` into its three names, and anything else into none."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute):
        parts, node = [node.attr, *parts], node.value
    return [node.id, *parts] if isinstance(node, ast.Name) else []


def behind(names: Iterable[str], cells: Sequence[str], given: Iterable[str]) -> Iterator[ast.stmt]:
    """Yield the statements on which the names' values rest, back to what the question gave."""
    history = [(i, statement) for i, cell in enumerate(cells) for statement in parsed(cell)]
    given, waiting = set(given), [(name, len(history)) for name in names]
    wanted = {name for name, _ in waiting}
    own = max((i for i, statement in history if bound(statement) & wanted), default=0)
    changes = [bound(statement) for _, statement in history]
    seen = set()
    while waiting:
        name, end = waiting.pop()
        for place in reversed(range(end)):
            cell, statement = history[place]
            if name in given and cell < own:
                break
            if name in changes[place]:
                if place not in seen:
                    seen.add(place)
                    yield statement
                    # A function looks its names up when it is called, not when it is written.
                    start = len(history) if isinstance(statement, ast.FunctionDef) else place
                    waiting += [(other, start) for other in loaded(statement)]
                if name in _replaced(statement):
                    break


def used(
    banned: Sequence[str],
    names: Iterable[str],
    namespace: Mapping[str, Any],
    cells: Sequence[str],
    given: Iterable[str] = (),
) -> str | None:
    """Return the first banned name that the answer relies on, however it was imported."""
    names = list(names)
    things = [namespace.get(name) for name in names]
    paths: list[str] = []
    for statement in behind(names, cells, given):
        for node in ast.walk(statement):
            if isinstance(node, ast.ImportFrom):
                paths += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                paths += [alias.name for alias in node.names]
            elif isinstance(node, ast.Attribute):
                paths.append(f".{node.attr}")
            if chain := _chain(node):
                thing = namespace.get(chain[0])
                for part in chain[1:]:  # only through modules, since a property could run anything
                    thing = getattr(thing, part, None) if inspect.ismodule(thing) else None
                things.append(thing)
    for name in banned:
        full = full_name(name)
        if any(path == full or path.startswith(f"{full}.") for path in paths):
            return name
        if not name.startswith(".") and _is_loaded(full):
            target = resolved(name)
            if any(thing is target or _inside(thing, target) for thing in things):
                return name
    return None


def _is_loaded(name: str) -> bool:
    """What was never imported cannot have been used, and is not worth importing now."""
    parent, _, last = name.rpartition(".")
    return name in sys.modules or hasattr(sys.modules.get(parent), last)


def _inside(thing: Any, module: Any) -> bool:
    if not inspect.ismodule(module) or not (inspect.isroutine(thing) or inspect.isclass(thing)):
        return False
    return f"{getattr(thing, '__module__', '')}.".startswith(f"{module.__name__}.")
