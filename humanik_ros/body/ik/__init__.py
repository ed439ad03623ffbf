"""The swivel solver, from IK targets to joint angles."""
