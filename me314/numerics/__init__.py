"""From SymPy to numbers. Only this package knows CasADi.

``graph`` translates expressions, ``model`` holds one system's functions, ``kernel`` solves for
its accelerations, ``dormand_prince`` and ``solvers`` step it, ``search`` finds where a step
crosses a guard, ``events`` decides what happens there, and ``integrate`` is the loop.
"""
