"""Machine dynamics."""
from me314.errors import Error, ModelError, SimulationError
