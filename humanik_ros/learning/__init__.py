"""Training and scoring the tracker and the editor."""
