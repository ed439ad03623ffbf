"""Publishing bodies, robots and their markers."""
