"""One person's bones: their kinematics, their URDF and their shapes."""
