"""Machine dynamics."""

from me314.errors import Error, ModelError, SimulationError
from me314.symbolic import t, coordinates
from me314.frames import Frame, world
from me314.rotations import hat, unhat
from me314.bodies import Body, kinetic_energy, gravity_potential
from me314.loads import *
