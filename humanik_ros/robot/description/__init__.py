"""A robot's URDF, and what follows from it alone."""
