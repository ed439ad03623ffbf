"""Controller files, the mock hardware, and a trajectory follower for the preview."""
