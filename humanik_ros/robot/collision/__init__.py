"""Self-collision: a robot's convex parts, and the distances between them."""
