"""The input pipeline: from a device's poses, by source profile and calibration, to the joints'."""
