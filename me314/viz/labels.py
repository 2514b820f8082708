"""Labels: LaTeX for SymPy's expressions, and a reading of simple LaTeX where no TeX engine is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from itertools import groupby
from typing import NamedTuple

import sympy as sp

from me314.expressions.display import inline_latex
from me314.expressions.symbolic import entries, tree_size

LONGEST_FORMULA = 24  # nodes; a bigger expression cannot be read in a legend
LONGEST_LABEL = 200  # characters
LABELS_KEPT = 256  # once read: a slider shows the same ones at every move

_SIGNS = {
    "cdot": "·", "times": "×", "ell": "ℓ", "infty": "∞", "circ": "°", "pm": "±", "partial": "∂",
    "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "approx": "≈", "to": "→", "prime": "′",
    "sqrt": "√", "quad": "  ", ",": " ", ";": " ", " ": " ", "!": "", "left": "", "right": "",
    "lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "langle": "⟨", "rangle": "⟩",
    "neq": "≠", "wedge": " ∧ ", "vee": " ∨ ", "neg": "¬",
}  # fmt: skip
_ACCENTS = {"dot": "\u0307", "ddot": "\u0308", "hat": "\u0302", "bar": "\u0304", "vec": "\u20d7"}
_UPRIGHT = {"mathrm", "text", "operatorname", "mathbf", "textrm"}
_PLAIN_GROUPS = {"mathit", "mathcal", "boldsymbol", "mathbb"}


class Piece(NamedTuple):
    """Letters that are set alike."""

    text: str
    level: int  # -1 for a subscript, 1 for a superscript
    font: str  # "plain", or "italic" or "roman" in a formula


def label_of(thing: object, otherwise: str = "") -> str:
    r"""Return text as it is, and an expression as LaTeX, unless it is too big to read.

    >>> from me314 import coordinates, t
    >>> theta, x = coordinates("theta_1 x")
    >>> print(label_of(x * theta.diff(t)))
    $x \dot{\theta}_{1}$
    """
    if isinstance(thing, sp.Basic | sp.MatrixBase):
        small = all(tree_size(entry) <= LONGEST_FORMULA for entry in entries(thing))
        return f"${inline_latex(thing)}$" if small else otherwise
    if thing is None:
        return otherwise
    # Control characters and lone surrogates are not allowed in XML.
    text = str(thing)[: LONGEST_LABEL + 1]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def pieces(label: str) -> list[Piece]:
    r"""Split a label into pieces. Between dollar signs, Greek letters and indices are set as such.

    >>> [piece.text for piece in pieces(r"angle $\theta_{12}$")]
    ['angle ', 'θ', '12']
    """
    letters: list[Piece] = []
    for index, part in enumerate(re.split(r"(?<!\\)\$(.+?)(?<!\\)\$", label)):
        is_formula = index % 2 == 1
        if is_formula:
            tokens = iter(re.findall(r"\\[a-zA-Z]+|\\.|.", part))
            letters += _group(tokens, 0, "italic")
        elif part:
            letters.append(Piece(part.replace(r"\$", "$"), 0, "plain"))
    letters = [piece for piece in letters if piece.text]
    alike = groupby(letters, key=lambda piece: (piece.level, piece.font))
    return [Piece("".join(piece.text for piece in run), *style) for style, run in alike]


@lru_cache(maxsize=LABELS_KEPT)
def plain(label: str) -> str:
    r"""Return a label as bare Unicode.

    >>> plain(r"$\omega_1^2 / \ell$")
    'ω₁²/ℓ'
    """
    digits = {-1: "₀₁₂₃₄₅₆₇₈₉", 1: "⁰¹²³⁴⁵⁶⁷⁸⁹"}

    def flatten(text: str, level: int) -> str:
        if level and text.isascii() and text.isdigit():
            return "".join(digits[level][int(digit)] for digit in text)
        return {-1: "_", 0: "", 1: "^"}[level] + text

    return "".join(flatten(piece.text, piece.level) for piece in pieces(label))


def html_label(label: object) -> str:
    r"""Set a label as HTML.

    >>> html_label(r"$x_1$ < 2")
    '<i>x</i><sub>1</sub> &lt; 2'
    """
    parts = []
    for text, level, font in pieces(label_of(label)):
        # A dollar in a span of its own cannot pair up with another as TeX.
        part = escape(text).replace("$", "<span>$</span>")
        if font == "italic":
            part = f"<i>{part}</i>"
        if level:
            tag = "sub" if level < 0 else "sup"
            part = f"<{tag}>{part}</{tag}>"
        parts.append(part)
    return "".join(parts)


@lru_cache(maxsize=LABELS_KEPT)
def text_width(label: str, size: float) -> float:
    """Estimate a label's width in pixels."""
    return sum(len(text) * size * (0.42 if level else 0.56) for text, level, _ in pieces(label))


def _group(tokens: Iterator[str], level: int, font: str) -> list[Piece]:
    letters = []
    for token in tokens:
        if token == "}":
            break
        letters += _atom(token, tokens, level, font)
    return letters


def _atom(token: str, tokens: Iterator[str], level: int, font: str) -> list[Piece]:
    def argument(level: int = level, font: str = font) -> list[Piece]:
        return _atom(next((token for token in tokens if token != " "), ""), tokens, level, font)

    def upright(text: str) -> list[Piece]:
        return [Piece(text, level, "roman")]

    def bracketed(part: list[Piece]) -> list[Piece]:
        is_sum = any(piece.text.strip() in ("+", "−") for piece in part)
        return [*upright("("), *part, *upright(")")] if is_sum else part

    name = token[1:] if token.startswith("\\") else None
    if token == "{":
        return _group(tokens, level, font)
    if token in ("_", "^"):
        return argument(level or (-1 if token == "_" else 1))
    if name in _ACCENTS:
        first, *rest = argument() or upright("")
        return [first._replace(text=first.text + _ACCENTS[name]), *rest]
    if name in _UPRIGHT or name in _PLAIN_GROUPS:
        return argument(font="roman" if name in _UPRIGHT else font)
    if name in ("frac", "tfrac", "dfrac"):
        return [*bracketed(argument()), *upright("/"), *bracketed(argument())]
    if name == "sqrt":
        return [*upright("√"), *bracketed(argument())]
    if name is not None:
        if letter := _greek(name):
            return [Piece(letter, level, font if letter.islower() else "roman")]
        return upright(_SIGNS.get(name, f"\u2009{name}\u2009" if name.isalpha() else name))
    if token == " ":
        return upright(" ") if font == "roman" else []
    if token.isalpha():
        return [Piece(token, level, font)]
    sign = token.replace("-", "−")
    return upright(f"\u2009{sign}\u2009" if sign in ("+", "−", "=") and not level else sign)


def _greek(name: str) -> str:
    if name == "phi":
        return "ϕ"
    case = "CAPITAL" if name[:1].isupper() else "SMALL"
    spelling = name.removeprefix("var").upper().replace("LAMBDA", "LAMDA")
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {spelling}")
    except KeyError:
        return ""
