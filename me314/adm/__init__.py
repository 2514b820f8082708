"""ADM model files: planar mechanisms in Cartesian coordinates."""
