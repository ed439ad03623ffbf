"""Teleoperation: the operator's poses in, supervised joint commands out. It reads no clock."""
