"""Poses, rotations and the swivel angle."""
