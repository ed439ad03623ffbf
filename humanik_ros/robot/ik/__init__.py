"""An arm's Jacobian, its inverse kinematics, and its ready posture."""
