"""ADM model files: planar mechanisms in Cartesian coordinates, with Haug's conventions.

``source`` decodes a file, ``dialects`` splits it into blocks, ``values`` and ``expressions`` read
what ``keys`` lists, and ``reading`` builds the ``elements`` of a ``model``. The model turns them
into the library's frames, loads and constraints, so the library's simulator runs it.

>>> run = read_adm(EXAMPLES["slider_crank"]).simulate(t_end=1)
>>> run.degrees_of_freedom
0
"""

from pathlib import Path as _Path

from me314.adm.expressions import Formula
from me314.adm.model import Model
from me314.adm.reading import parse_adm, read_adm
from me314.adm.run import Run
from me314.adm.settings import Settings, read_acf

#: The path of each model that comes with the library, by its name.
EXAMPLES = {path.stem: path for path in sorted(_Path(__file__).parent.glob("models/*.adm"))}

__all__ = ["EXAMPLES", "Formula", "Model", "Run", "Settings", "parse_adm", "read_acf", "read_adm"]
