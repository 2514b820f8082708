"""The roads from a description of a system to its :class:`~me314.equations.Equations`."""
