"""Small source notebooks for the tests."""

import nbformat

SETUP = """\
import sympy as sp
import me314 as md
from me314 import t
(x,) = q = md.coordinates("x")
m, k = sp.symbols("m k", positive=True)
offset = 2  # vary: 3, 5, 7, 11"""

LAGRANGIAN = """\
### BEGIN SOLUTION
T, V = m * x.diff(t) ** 2 / 2, k * (x - offset) ** 2 / 2
L = T - V
### QUESTION
from autograde.authoring import mistake, question
wrong = [mistake(T + V, "That is the <total> energy.", credit=0.25)]
question("energy", answer="L", kind="lagrangian", points=2, q=q, mistakes=wrong)
### END SOLUTION"""

EQUATION = """\
### BEGIN SOLUTION
equation = L.diff(x.diff(t)).diff(t) - L.diff(x)
### QUESTION
question("motion", answer="equation", kind="equations", points=3, q=q,
         forbid="md.euler_lagrange", follows="energy", follow="md.euler_lagrange(L, q)")
### END SOLUTION"""

FUNCTION = """\
def double(z):
    ### BEGIN SOLUTION
    return 2 * z
### QUESTION
question("double", answer="double", kind="function", points=1,
         mistakes=[mistake(lambda z: double(z) + 1, "Nothing is added.", credit=0.5)])
### END SOLUTION"""

NUMBER = """\
### BEGIN SOLUTION
rest = 1234.5 * offset
### QUESTION
from autograde.authoring import question
question("rest", answer="rest", kind="number", points=1, between=(0, 1e5))
### END SOLUTION"""

WRITTEN = """\
md:### BEGIN SOLUTION
Because the spring is conservative.
### RUBRIC why
- 1.5: names the spring,
  on two lines
- 0.5: is brief
### END SOLUTION"""


def notebook(*cells):
    """Make a notebook of code cells, and of Markdown where the text starts with md:."""
    v4 = nbformat.v4
    made = [v4.new_markdown_cell(c[3:]) if c[:3] == "md:" else v4.new_code_cell(c) for c in cells]
    return v4.new_notebook(cells=made)


def spring():
    return notebook("md:# A spring", SETUP, LAGRANGIAN, EQUATION, FUNCTION, NUMBER, WRITTEN, "")
