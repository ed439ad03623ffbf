"""The ways that commands reach a robot."""
