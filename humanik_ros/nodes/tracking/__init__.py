"""The parts of the tracker's node that talk to its user."""
