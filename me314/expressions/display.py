"""LaTeX for expressions, with dots for rates, and abbreviations for what is too big to read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.alphabets import greeks
from sympy.printing.latex import LatexPrinter

from me314.expressions.symbolic import Term, is_variable, name_of, tree_size
from me314.expressions.types import Expressions, MatrixLike

#: An expression with more nodes than this fills a page.
READABLE_SIZE = 600
#: One with more than this does not fit in a line of an error message.
BRIEF_SIZE = 40


class _DotPrinter(LatexPrinter):
    """Prints ``x(t)`` as x and its derivatives with dots."""

    def _print_Function(self, expr: sp.Expr, exp: str | None = None) -> str:
        if not is_variable(expr):
            return super()._print_Function(expr, exp)
        name = self._print(sp.Symbol(expr.name))
        return name if exp is None else f"{{{name}}}^{{{exp}}}"

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        if not is_variable(expr) or expr.derivative_count > 2:
            return super()._print_Derivative(expr)
        letter, underscore, index = self._print(expr.expr).partition("_")
        return f"\\{'d' * int(expr.derivative_count)}ot{{{letter}}}{underscore}{index}"

    def parenthesize(self, item: sp.Basic, level: int, *args: Any, **kwargs: Any) -> str:
        if is_variable(item):
            return self._print(item)
        return super().parenthesize(item, level, *args, **kwargs)

    def _print_Pow(self, expr: sp.Pow) -> str:
        if isinstance(expr.base, sp.Derivative) and expr.exp.is_Integer and expr.exp > 0:
            return f"{{{self._print(expr.base)}}}^{{{expr.exp}}}"
        return super()._print_Pow(expr)


class _LinePrinter(_DotPrinter):
    """Keeps to one line, for a picture's label. A step is H, since SymPy's theta is an angle."""

    def _call(self, name: str, arguments: Iterable[sp.Basic], exp: str | None = None) -> str:
        call = rf"\mathrm{{{name}}}({', '.join(map(self._print, arguments))})"
        return call if exp is None else f"{call}^{{{exp}}}"

    def _print_Heaviside(self, expr: sp.Heaviside, exp: str | None = None) -> str:
        return self._call("H", expr.args[:1], exp)

    def _print_Mod(self, expr: sp.Mod, exp: str | None = None) -> str:
        return self._call("mod", expr.args, exp)

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        if (phase := _phase_of_square_wave(expr)) is not None:
            return self._call("square", [phase])
        cases = []
        for value, condition in (case.args for case in expr.args):
            if condition is sp.true:
                cases.append(rf"\mathrm{{else}}\ {self._print(value)}")
            else:
                cases.append(rf"{self._print(value)}\ \mathrm{{if}}\ {self._print(condition)}")
        return r",\ ".join(cases)

    def _print_MatrixBase(self, expr: sp.MatrixBase) -> str:
        if 1 in expr.shape:
            return "(" + r",\ ".join(map(self._print, expr)) + ")"
        rows = [r",\ ".join(map(self._print, row)) for row in expr.tolist()]
        return "[" + r";\ ".join(rows) + "]"

    def _needs_add_brackets(self, expr: sp.Expr) -> bool:
        return isinstance(expr, sp.Piecewise) or super()._needs_add_brackets(expr)


def _phase_of_square_wave(cases: sp.Piecewise) -> sp.Basic | None:
    """Return the phase in periods, if the cases are 1 in the first part of each and then -1."""
    values, (first, *others) = zip(*(case.args for case in cases.args), strict=True)
    if values == (1, -1) and others == [sp.true] and isinstance(first, sp.StrictLessThan):
        for whole in first.lhs.atoms(sp.floor):
            if first.lhs == whole.args[0] - whole:
                return whole.args[0]
    return None


def inline_latex(expression: sp.Basic | sp.MatrixBase) -> str:
    r"""Return LaTeX that needs only one line and no TeX engine.

    >>> from me314 import square_wave
    >>> print(inline_latex(square_wave(5)))
    \mathrm{square}(5 t)
    """
    return _LinePrinter().doprint(expression)


def latex(expression: Term | sp.MatrixBase) -> str:
    r"""Return LaTeX in a mechanics book's notation. An entry too big to read shows its size.

    >>> from me314 import coordinates, t
    >>> (theta,) = coordinates("theta_1")
    >>> print(latex(theta.diff(t) * sp.sin(theta)))
    \sin{\left(\theta_{1} \right)} \dot{\theta}_{1}
    """

    def shorten(entry: Term) -> Term:
        size = tree_size(entry)
        if size <= READABLE_SIZE:
            return entry
        return sp.Symbol(f"\\langle\\text{{{size:,} operations}}\\rangle")

    if isinstance(expression, sp.MatrixBase):
        return _DotPrinter().doprint(expression.applyfunc(shorten))
    return _DotPrinter().doprint(shorten(expression))


def brief(expression: sp.Basic) -> str:
    """Return a few characters that name an expression in a message."""
    if tree_size(expression) > BRIEF_SIZE:
        return "a long expression"
    variables = [node for node in sp.preorder_traversal(expression) if is_variable(node)]
    return str(expression.xreplace({node: sp.Symbol(name_of(node)) for node in variables}))


def _name(name: str) -> str:
    """Set an index that is a word as text. SymPy would read "local" as a calligraphic "lo"."""
    letter, _, index = name.partition("_")
    if len(index) > 2 and index.isalpha() and index.lower() not in greeks:
        return rf"{{{latex(sp.Symbol(letter))}}}_\mathrm{{{index}}}"
    return latex(sp.Symbol(name))


@dataclass(frozen=True, repr=False)
class Shown:
    """Displays in a notebook as one equation to a line."""

    lines: tuple[tuple[str, sp.Expr | sp.MatrixBase], ...]

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value}" if name else str(value) for name, value in self.lines)

    def _repr_latex_(self) -> str:
        rows = [
            f"{_name(name)} &= {latex(value)}" if name else f"& {latex(value)}"
            for name, value in self.lines
        ]
        return "$\\displaystyle \\begin{aligned}" + " \\\\[1ex] ".join(rows) + "\\end{aligned}$"


def show(*expressions: Expressions | MatrixLike, **named: Expressions | MatrixLike) -> Shown:
    """Display expressions with dots for rates, each keyword as ``name = value``.

    Make it the last line of a notebook's cell, or pass it to ``display``.

    >>> show(T=sp.Symbol("m") / 2)
    T = m/2
    """
    lines = [*(("", value) for value in expressions), *named.items()]
    return Shown(tuple((name, _as_sympy(value)) for name, value in lines))


def _as_sympy(value: Expressions | MatrixLike) -> sp.Expr | sp.MatrixBase:
    if isinstance(value, list | tuple):
        return sp.Matrix(value)
    is_array = hasattr(value, "shape")
    return sp.sympify(value, strict=not is_array)
